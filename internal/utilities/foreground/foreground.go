// Package foreground runs a user's command as a shell would: with signals forwarded, and with its exit status passed on.
package foreground

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// An ExitError means that the user's command failed. The command has printed its own error, so the caller needn't print one.
type ExitError int

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// ExitCode returns the status that this process should exit with.
func (e ExitError) ExitCode() int { return int(e) }

// Run starts a command with the given function, forwards signals to it, and waits for it to exit.
// It returns an ExitError if the command fails.
func Run(cmd *exec.Cmd, start func(*exec.Cmd) error) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)

	if err := start(cmd); err != nil {
		return err
	}
	go forwardSignals(signals, cmd.Process)

	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return ExitError(ExitCode(exit.Sys().(syscall.WaitStatus)))
	}
	return err
}

// forwardSignals sends signals on to a process. It skips those that a terminal has already sent to that process,
// because many programs abandon their clean-up on a second interrupt.
func forwardSignals(signals <-chan os.Signal, process *os.Process) {
	interactive := term.IsTerminal(syscall.Stdin) || term.IsTerminal(syscall.Stderr)
	for sig := range signals {
		sentByTerminal := interactive && (sig == syscall.SIGINT || sig == syscall.SIGQUIT)
		if !sentByTerminal {
			_ = process.Signal(sig)
		}
	}
}

// ExitCode returns the status that a shell would report. For a process killed by a signal, that is 128 plus the signal's number.
func ExitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
