// Command programs finds or fetches every program that `make test` runs, and says where each one is.
// The tests would fetch them too, but in silence.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

// A source returns the path of a program, which it fetches if need be.
type source func(ctx context.Context, progress io.Writer) (path string, _ error)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := provide(ctx)
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func provide(ctx context.Context) error {
	// The servers come first and are all tried, so that one run names all that must be installed by hand.
	err := errors.Join(
		locate(ctx, "PostgreSQL", programOf(binaries.PostgreSQL, "postgres")),
		locate(ctx, "MariaDB", programOf(binaries.MariaDB, "mariadbd")),
		locate(ctx, "Prometheus", programOf(binaries.Prometheus, "promtool")),
	)
	if err != nil {
		return err
	}
	return errors.Join(locate(ctx, "Kubernetes", kubernetes), locate(ctx, "etcd", binaries.Etcd), locate(ctx, "kine", binaries.Kine))
}

func locate(ctx context.Context, name string, fetch source) error {
	path, err := fetch(ctx, os.Stdout)
	if err == nil {
		fmt.Printf("Using %s at %s\n", name, path)
	}
	return err
}

func programOf(server binaries.Server, program string) source {
	return func(ctx context.Context, progress io.Writer) (string, error) {
		installation, err := server.Install(ctx, progress)
		if err != nil {
			return "", err
		}
		return installation.Program(program)
	}
}

func kubernetes(ctx context.Context, progress io.Writer) (string, error) {
	return binaries.Kubernetes(ctx, binaries.DefaultKubernetes, progress)
}
