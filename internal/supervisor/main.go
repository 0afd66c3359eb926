// Package supervisor is the program tenon-supervisor, which is the entrypoint of a tenant's controller manager and scheduler.
//
// A pod is ready only while all of its containers run. So if either program crashed as a container, it would take the pod's
// healthy API server out of the Service. The supervisor keeps the container running, and restarts the program inside it.
//
// With konnectivity, the same program is also the container konnectivity-gate, which gate.go describes.
//
// Every tenant's pod runs at least three copies of the supervisor, so it must stay small. It imports no Kubernetes library.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"syscall"

	"tenon.dev/tenon/internal/supervisor/exitreport"
)

const (
	// Name is the name of the program's file.
	Name = "tenon-supervisor"
	// PathInImage is where Tenon's image has the program.
	PathInImage = "/bin/" + Name
)

// The program's commands.
const (
	// CommandInstall copies the program into a folder, from which containers of other images can run it.
	// It then replaces itself with the container's own program.
	CommandInstall = "install"
	// CommandAwait exits as soon as CommandInstall has put the program into a folder.
	CommandAwait = "await"
	// CommandExec replaces itself with the API server, which inherits the timer slack that timerslack.go describes.
	CommandExec = "exec"
	// CommandRun supervises a program. Config.Args returns its arguments.
	CommandRun = "run"
	// CommandGate makes a new API server's calls wait for the first konnectivity agent. GateConfig.Args returns its arguments.
	CommandGate = "gate"
)

const usage = "usage: " + Name +
	" install FOLDER PROGRAM ARGUMENTS | await FOLDER | exec PROGRAM ARGUMENTS | run FLAGS -- PROGRAM ARGUMENTS | gate FLAGS"

// init keeps Main on the process's first thread, which only an init function can do. If another thread replaced the program,
// the container would look stopped for a moment, and a postStart hook that came just then would fail.
func init() {
	if filepath.Base(os.Args[0]) == Name {
		runtime.LockOSThread()
	}
}

// Main runs the command that the process's arguments name.
func Main() {
	// The heap is tiny. By default, Go would let garbage fill 4 MiB before it collected any.
	debug.SetGCPercent(10)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	err := runCommand(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, exitreport.Prefix+err.Error())
		os.Exit(1)
	}
}

func runCommand(ctx context.Context, args []string) error {
	switch {
	case len(args) > 2 && args[0] == CommandInstall:
		if err := install(args[1]); err != nil {
			return err
		}
		return execServer(args[2:])
	case len(args) > 1 && args[0] == CommandExec:
		return execServer(args[1:])
	case len(args) == 2 && args[0] == CommandAwait:
		return awaitInstall(ctx, args[1])
	case len(args) > 1 && args[0] == CommandRun:
		config, err := ParseArgs(args[1:])
		if err != nil {
			return err
		}
		hostname, err := os.Hostname()
		if err != nil {
			return fmt.Errorf("finding the pod's name: %w", err)
		}
		newSupervisor(config, hostname, os.Stderr).run(ctx)
		return nil
	case len(args) > 1 && args[0] == CommandGate:
		config, err := ParseGateArgs(args[1:])
		if err != nil {
			return err
		}
		return runGate(ctx, config, os.Stderr)
	}
	return errors.New(usage)
}
