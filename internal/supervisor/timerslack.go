package supervisor

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Timer slack is how late Linux may end a program's sleep, so that one wake-up can serve several timers. The default is 50 µs.
// An idle Kubernetes program has a hundred timers that fire each second, and spends most of its CPU time on waking up for them.
// Slack doesn't delay the wake-up for a request or for a watch event.
const (
	// serverSlack is for the programs that answer requests.
	serverSlack = time.Millisecond
	// controllerSlack is for the controller manager and the scheduler.
	controllerSlack = 10 * time.Millisecond
)

// execServer replaces this process with a program that answers requests. It returns only if that fails.
func execServer(command []string) error {
	runtime.LockOSThread()
	setTimerSlack(serverSlack)
	program, err := exec.LookPath(command[0])
	if err == nil {
		err = syscall.Exec(program, command, os.Environ())
	}
	return fmt.Errorf("starting %s: %w", command[0], err)
}

// startController starts the controller manager or the scheduler, as a child of this process.
func startController(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(controllerSlack)
	return cmd.Start()
}
