package claims

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
)

// ExitStatus is the error of a command that has failed. The command has printed its own message.
type ExitStatus int

func (e ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// ExitCode returns the status that this process should exit with.
func (e ExitStatus) ExitCode() int { return int(e) }

// Run runs a command with KUBECONFIG set to the claimed tenant, and returns an ExitStatus if the command fails.
// When the context ends, it sends the command SIGTERM, and goes on waiting for it.
func (c *Claim) Run(ctx context.Context, command *exec.Cmd) error {
	folder, err := os.MkdirTemp("", "tenon-claim-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }() // A file that stays has the keys of a tenant that is about to be deleted.
	kubeconfig := filepath.Join(folder, "kubeconfig")
	if err := os.WriteFile(kubeconfig, c.Kubeconfig, 0o600); err != nil {
		return err
	}

	command.Env = append(command.Environ(), clientcmd.RecommendedConfigPathEnvVar+"="+kubeconfig)
	if err := command.Start(); err != nil {
		return fmt.Errorf("starting %s: %w", command.Args[0], err)
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Signal(syscall.SIGTERM) })() // It fails only if the command has ended.
	err = command.Wait()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		// A shell reports a command that a signal has ended in the same way.
		if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
			return ExitStatus(128 + status.Signal())
		}
		return ExitStatus(exit.ExitCode())
	}
	return err
}
