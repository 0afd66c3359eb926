// Command tenon runs Kubernetes control planes as pods. It is both the operator and its command line.
package main

import (
	"os"

	"tenon.dev/tenon/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
