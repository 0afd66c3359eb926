package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"

	"tenon.dev/tenon/internal/sandbox/node"
	"tenon.dev/tenon/internal/utilities/foreground"
)

// The sandbox starts its helper processes by running this program again, with these hidden subcommands of `tenon sandbox`.
const (
	// InitCommand takes a folder, and must call Init.
	InitCommand = "init"
	// EnterCommand takes a command line, and must call Enter.
	EnterCommand = "enter"
)

// Init runs as PID 1 of the node whose state is in dir.
func Init(dir string) error {
	return node.Node{Dir: dir}.Init()
}

// Exec runs a command on the sandbox's network. The command keeps this process's filesystem, working directory,
// environment and standard streams. Exec returns a foreground.ExitError if the command fails.
func (s *Sandbox) Exec(command []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append([]string{"sandbox", EnterCommand}, command...)...)
	cmd.Env = s.environment(os.Environ())
	err = runInForeground(cmd, s.node.Spawn)
	if errors.Is(err, node.ErrNotRunning) {
		return fmt.Errorf("sandbox %q is not running: start it with `tenon sandbox up`", s.name)
	}
	return err
}

// runInForeground runs a command with this process's standard streams, forwards signals to it, and waits for it to exit.
func runInForeground(cmd *exec.Cmd, start func(*exec.Cmd) error) error {
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return foreground.Run(cmd, func(cmd *exec.Cmd) error {
		if err := start(cmd); err != nil {
			return fmt.Errorf("entering the sandbox: %w", err)
		}
		return nil
	})
}

// environment adds the sandbox's variables to the caller's. They come last, because os/exec uses a variable's last value.
func (s *Sandbox) environment(caller []string) []string {
	return slices.Concat(caller, []string{
		// Inside the sandbox, PID 1 is the node's init process, so /proc/1/root is the node's filesystem.
		"CONTAINERD_ADDRESS=/proc/1/root" + containerdSocket,
		EnvName + "=" + s.name,
		EnvAuditLog + "=" + s.auditLog(),
		"KUBECONFIG=" + s.kubeconfig(),
		"KUBECACHEDIR=" + s.path("kubectl-cache"),
		"PATH=" + s.bin("") + ":" + os.Getenv("PATH"),
		// The host's HTTP proxies are unreachable from inside the sandbox.
		"NO_PROXY=*", "no_proxy=*",
	})
}

// Enter runs inside the sandbox, in the process that Exec starts.
// It switches name resolution to the cluster's DNS, and then replaces itself with the user's command.
func Enter(command []string) error {
	s, inside := Current()
	if !inside {
		return errors.New("this command is internal: use `tenon sandbox exec`")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = node.AdjustMounts(map[string]string{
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
	// A shell exits with 127 if it can't find a command, and with 126 if it can't run it.
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return foreground.ExitError(127)
	}
	return foreground.ExitError(126)
}
