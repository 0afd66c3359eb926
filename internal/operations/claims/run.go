package claims

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"tenon.dev/tenon/internal/utilities/foreground"
)

// Run writes the tenant's kubeconfig into a folder, runs a command with KUBECONFIG set to that file, and forwards signals to it.
// It returns a foreground.ExitError if the command fails.
func (c *Claim) Run(ctx context.Context, command *exec.Cmd, folder string) error {
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if err := os.WriteFile(kubeconfig, c.Kubeconfig, 0o600); err != nil {
		return err
	}

	command.Env = append(command.Environ(), clientcmd.RecommendedConfigPathEnvVar+"="+kubeconfig)
	return foreground.Run(command, func(command *exec.Cmd) error {
		// A signal that came before now would never reach the command.
		if err := ctx.Err(); err != nil {
			return err
		}
		return command.Start()
	})
}
