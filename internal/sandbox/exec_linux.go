package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/term"

	"tenon.dev/tenon/internal/sandbox/node"
)

// The sandbox runs this program again, as these hidden subcommands of `tenon sandbox`.
const (
	// InitCommand takes a folder, and must call Init.
	InitCommand = "init"
	// EnterCommand takes a command line, and must call Enter.
	EnterCommand = "enter"
)

// Init is the first process of the node whose state is in dir.
func Init(dir string) error {
	return node.Node{Dir: dir}.Init()
}

// An ExitError is the failure of a user's command, which has already spoken for itself.
type ExitError struct {
	status int
}

func (e ExitError) Error() string { return fmt.Sprintf("exit status %d", e.status) }

// ExitCode is the status to pass on.
func (e ExitError) ExitCode() int { return e.status }

// Exec runs a command on the sandbox's network, with this process's files, folder,
// environment and standard streams. It returns an ExitError if the command fails.
func (s *Sandbox) Exec(command []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append([]string{"sandbox", EnterCommand}, command...)...)
	cmd.Env = s.environment(os.Environ())
	err = attend(cmd, s.node.Spawn)
	if errors.Is(err, node.ErrNotRunning) {
		return fmt.Errorf("sandbox %q is not running: start it with `tenon sandbox up`", s.name)
	}
	return err
}

// attend has a command stand in for this process, with its streams, signals and exit status.
func attend(cmd *exec.Cmd, start func(*exec.Cmd) error) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	defer close(signals)
	defer signal.Stop(signals)

	if err := start(cmd); err != nil {
		return fmt.Errorf("entering the sandbox: %w", err)
	}
	go relay(signals, cmd.Process)

	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return ExitError{node.ExitCode(exit.Sys().(syscall.WaitStatus))}
	}
	return err
}

// relay leaves out what a terminal has already sent to the command as well: many
// programs take a second interrupt as an order to skip their clean-up.
func relay(signals <-chan os.Signal, process *os.Process) {
	interactive := term.IsTerminal(syscall.Stdin) || term.IsTerminal(syscall.Stderr)
	for sig := range signals {
		if typed := sig == syscall.SIGINT || sig == syscall.SIGQUIT; !typed || !interactive {
			_ = process.Signal(sig)
		}
	}
}

// environment appends to the caller's, since os/exec keeps the last of several values.
func (s *Sandbox) environment(caller []string) []string {
	return slices.Concat(caller, []string{
		// Inside, the first process is the node's.
		"CONTAINERD_ADDRESS=/proc/1/root" + containerdSocket,
		EnvName + "=" + s.name,
		EnvAuditLog + "=" + s.auditLog(),
		"KUBECONFIG=" + s.kubeconfig(),
		"KUBECACHEDIR=" + s.path("kubectl-cache"),
		"PATH=" + s.bin("") + ":" + os.Getenv("PATH"),
		// No proxy of the host can be reached from inside.
		"NO_PROXY=*", "no_proxy=*",
	})
}

// Enter is the second half of Exec. It runs inside, where it puts the cluster's DNS in
// place and then becomes the user's command.
func Enter(command []string) error {
	s, inside := Current()
	if !inside {
		return errors.New("this command is internal: use `tenon sandbox exec`")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = node.Settle(map[string]string{
		"/etc/resolv.conf":   s.etc("resolv.conf"),
		"/etc/nsswitch.conf": s.etc("nsswitch.conf"),
		s.bin("tenon"):       self,
	})
	if err != nil {
		return fmt.Errorf("entering sandbox %q: %w", s.name, err)
	}

	program, err := exec.LookPath(command[0])
	if err == nil {
		err = syscall.Exec(program, command, os.Environ())
	}
	_, _ = fmt.Fprintf(os.Stderr, "error: running %s in the sandbox: %v\n", command[0], err)
	// These are the statuses that a shell gives.
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return ExitError{127}
	}
	return ExitError{126}
}
