// Package podprograms builds the programs that tenants' pods run from Tenon's image.
// It is separate from package binaries, because the tests of those programs import that.
package podprograms

import (
	"context"
	"io"

	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/supervisor"
)

// Build returns the paths of the supervisor and of the storage proxy.
func Build(ctx context.Context, progress io.Writer) ([]string, error) {
	supervisorPath, err := binaries.OwnProgram(ctx, supervisor.Name, "supervisor", supervisor.Source, progress)
	if err != nil {
		return nil, err
	}
	proxyPath, err := binaries.OwnProgram(ctx, storageproxy.Name, "storageproxy", storageproxy.Source, progress)
	return []string{supervisorPath, proxyPath}, err
}
