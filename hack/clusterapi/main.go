// Command clusterapi builds Cluster API's programs for the end-to-end tests, which can't download modules from inside the sandbox.
// It prints their folder.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"

	// The build takes its libraries' versions from this program, so that Go need not compile those libraries again.
	_ "tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/sandbox/binaries"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	dir, err := binaries.ClusterAPI(ctx, os.Stderr)
	stop()
	if err != nil {
		log.Fatal("error: ", err)
	}
	fmt.Println(dir)
}
