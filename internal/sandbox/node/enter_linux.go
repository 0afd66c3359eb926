package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// ErrNotRunning is what comes of reaching into a node that is down.
var ErrNotRunning = errors.New("the node is not running")

// Dial connects from the node's network. The address must be numeric, since a name
// would be resolved on other threads, which are on the host's network.
func (n Node) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = n.within([]string{"net"}, func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// Spawn starts a command on the node's network and among its processes, so that it ends
// with the node. The command gets a private copy of the caller's mounts, for Settle to adjust.
func (n Node) Spawn(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	return n.within([]string{"net", "pid"}, cmd.Start)
}

// Login starts a command as the node's daemons are started: with its files, host name and environment too.
func (n Node) Login(cmd *exec.Cmd) error {
	r, err := n.record()
	if err != nil {
		return err
	}
	cmd.Dir, cmd.Env = "/", r.Spec.Env
	// The mounts come last, as they bring another /proc.
	return n.within([]string{"net", "pid", "uts", "ipc", "mnt"}, cmd.Start)
}

// Settle is for a process that Spawn started. It mounts the node's /proc, and covers
// each file that is a key of the map with the file that is its value.
func Settle(cover map[string]string) error {
	// Only a process whose parent is in another PID namespace sees it as 0.
	if os.Getppid() != 0 {
		return errors.New("refusing to change mounts outside a node")
	}
	var m mounter
	for target, source := range cover {
		if _, err := os.Stat(target); err == nil {
			m.bind(source, target)
		}
	}
	m.fresh("proc", "/proc", "")
	return m.err
}

// LivePath returns where the host finds any file of the running node, even one on its /run.
func (n Node) LivePath(inside string) (string, error) {
	pid, running := n.pid()
	if !running {
		return "", ErrNotRunning
	}
	return fmt.Sprintf("/proc/%d/root%s", pid, inside), nil
}

// within runs f on a thread that has entered some of the node's namespaces. The thread
// is never unlocked, so the runtime discards it rather than give it other work.
func (n Node) within(namespaces []string, f func() error) error {
	pid, running := n.pid()
	if !running {
		return ErrNotRunning
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		// A thread can't change its mounts while it shares its root folder with others.
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			done <- err
			return
		}
		for _, kind := range namespaces {
			if err := setns(fmt.Sprintf("/proc/%d/ns/%s", pid, kind)); err != nil {
				done <- fmt.Errorf("entering the node's %s namespace: %w", kind, err)
				return
			}
		}
		done <- f()
	}()
	return <-done
}

func setns(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return unix.Setns(int(file.Fd()), 0)
}
