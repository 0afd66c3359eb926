// Package cli is the tenon command, with a file for each subcommand. It holds flags, prompts and output.
// The work itself is done by other packages, such as operations, plan, diagnosis and backup.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"tenon.dev/tenon/internal/fleet/chart"
)

// Main runs the command line of this process and returns its exit status.
func Main() int {
	chart.RenderIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal asks the command to finish; a second one kills it.
	context.AfterFunc(ctx, stop)

	return exitStatus(asCalled(newRootCommand(), os.Args).ExecuteContext(ctx), os.Stderr)
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "tenon",
		Short: "Run Kubernetes control planes as pods",
		Example: `  # Install the operator, make a control plane, and use it
  tenon install --image registry.example.com/tenon:v0.1.0 | kubectl apply -f -
  tenon create demo
  tenon kubeconfig demo > demo.kubeconfig`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		newInstallCommand(),
		newUninstallCommand(),
		newCreateCommand(),
		newStatusCommand(),
		newPlanCommand(),
		newKubeconfigCommand(),
		newClaimCommand(),
		newReleaseCommand(),
		newJoinCommandCommand(),
		newRotateCommand(),
		newRefreshCommandCommand(),
		newRolloutCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newAdoptCommand(),
		newDataStoreCommand(),
		newImagesCommand(),
		newClusterCommand(),
		newManagerCommand(),
		newAgentCommand(),
		newRelayCommand(),
		newSandboxCommand(),
		newVersionCommand(),
	)
	return root
}

// withUsage adds a command's usage line to any error about its arguments.
func withUsage(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return fmt.Errorf("%s %w; usage: %s", cmd.Name(), err, cmd.UseLine())
		}
		return nil
	}
}

// exitStatus prints an error and returns 1. For an error that has its own exit code, it prints nothing and returns that code.
func exitStatus(err error, stderr io.Writer) int {
	if err == nil {
		return 0
	}
	// Only the outermost error counts. A wrapped *exec.ExitError has the same method,
	// but it means that one step of the command failed, and the user needs to read which.
	if exit, ok := err.(interface{ ExitCode() int }); ok {
		return exit.ExitCode()
	}
	if errors.Is(err, context.Canceled) {
		err = errors.New("interrupted")
	}
	fmt.Fprintln(stderr, "error:", err)
	return 1
}
