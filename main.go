// Command tenon runs Kubernetes control planes as pods. It is both the operator and its command line.
package main

import (
	"os"

	// The image has no CA bundle, and a scheduled backup calls S3.
	_ "golang.org/x/crypto/x509roots/fallback"

	"tenon.dev/tenon/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
