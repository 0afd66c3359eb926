package cli

import "github.com/spf13/cobra"

func newSandboxCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sandbox",
		Short: "Run a local cluster with Tenon installed (Linux, root)",
		Long: `Run a real one-node Kubernetes cluster with Tenon installed, with no Docker and no registry.

It needs Linux and root. It lives in namespaces of its own, has no uplink, and leaves the
host's network as it is. Set TENON_SANDBOX to a name to have several, independent of each other.`,
		Example: `  tenon sandbox up
  tenon sandbox exec -- tenon create demo
  tenon sandbox shell
  tenon sandbox down`,
	}
	addSandboxCommands(cmd)
	return cmd
}
