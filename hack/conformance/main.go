// Command conformance fetches or builds the programs that `make conformance` needs besides those of the sandbox.
// The tests can't do that themselves, because nothing can be downloaded from inside the sandbox.
package main

import (
	"context"
	"log"
	"os"
	"os/signal"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := fetch(ctx)
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
}

func fetch(ctx context.Context) error {
	if _, err := binaries.NetworkTools.Install(ctx, os.Stdout); err != nil {
		return err
	}
	_, err := binaries.Conformance(ctx, binaries.DefaultKubernetes, os.Stdout)
	return err
}
