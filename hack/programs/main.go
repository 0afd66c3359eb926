// Command programs finds or fetches every program that `make test` runs, and prints the path of each one.
// The tests would fetch the programs themselves, but they would show no progress while they do.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"

	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/sandbox/podprograms"
)

// A source returns the path of a program, and fetches the program first if necessary.
type source func(ctx context.Context, progress io.Writer) (path string, _ error)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := locateAll(ctx)
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func locateAll(ctx context.Context) error {
	// Try all the servers before anything else, so that one run reports every server that the user must install by hand.
	err := errors.Join(
		locate(ctx, "PostgreSQL", programOf(binaries.PostgreSQL.Install, "postgres")),
		locate(ctx, "a recent PostgreSQL", programOf(binaries.RecentPostgreSQL, "postgres")),
		locate(ctx, "PgBouncer", programOf(binaries.PgBouncer.Install, "pgbouncer")),
		locate(ctx, "MariaDB", programOf(binaries.MariaDB.Install, "mariadbd")),
		locate(ctx, "Prometheus", programOf(binaries.Prometheus.Install, "promtool")),
	)
	if err != nil {
		return err
	}
	return errors.Join(
		locate(ctx, "Kubernetes", kubernetes),
		locate(ctx, "etcd", binaries.Etcd),
		locate(ctx, "kine", binaries.Kine),
		locate(ctx, "Cluster API's manifests", binaries.ClusterAPIManifests),
		locate(ctx, "the supervisor and the storage proxy", ownPrograms),
	)
}

func locate(ctx context.Context, name string, fetch source) error {
	path, err := fetch(ctx, os.Stdout)
	if err == nil {
		fmt.Printf("Using %s at %s\n", name, path)
	}
	return err
}

func programOf(install binaries.Installer, program string) source {
	return func(ctx context.Context, progress io.Writer) (string, error) {
		installation, err := install(ctx, progress)
		if err != nil {
			return "", err
		}
		return installation.Program(program)
	}
}

func kubernetes(ctx context.Context, progress io.Writer) (string, error) {
	return binaries.Kubernetes(ctx, binaries.DefaultKubernetes, progress)
}

// ownPrograms builds Tenon's own programs ahead of the end-to-end tests, which can't download modules from inside the sandbox.
func ownPrograms(ctx context.Context, progress io.Writer) (string, error) {
	paths, err := podprograms.Build(ctx, progress)
	return strings.Join(paths, " and "), err
}
