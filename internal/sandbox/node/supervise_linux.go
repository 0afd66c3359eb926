package node

import (
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"tenon.dev/tenon/internal/utilities/foreground"
)

const (
	restartDelay = time.Second
	pollInterval = 50 * time.Millisecond
)

type supervised struct {
	Daemon
	// pid is zero while the daemon isn't running.
	pid       int
	notBefore time.Time
}

func (d *supervised) name() string { return filepath.Base(d.Command[0]) }

func (d *supervised) shouldStart() bool {
	if d.pid != 0 || time.Now().Before(d.notBefore) {
		return false
	}
	if d.After == "" {
		return true
	}
	_, err := os.Stat(d.After)
	return err == nil
}

// supervise starts the daemons and restarts any that exit. It never returns, and it polls only while a daemon is not running.
func (n Node) supervise(daemons []Daemon) {
	exited := make(chan os.Signal, 1)
	signal.Notify(exited, syscall.SIGCHLD)

	var all []*supervised
	for _, d := range daemons {
		all = append(all, &supervised{Daemon: d})
	}
	for {
		for _, d := range all {
			if d.shouldStart() {
				if err := n.launch(d); err != nil {
					log.Printf("starting %s: %v", d.name(), err)
				}
			}
		}
		var poll <-chan time.Time
		if slices.ContainsFunc(all, func(d *supervised) bool { return d.pid == 0 }) {
			poll = time.After(pollInterval)
		}
		select {
		case <-poll:
		case <-exited:
			reap(all)
		}
	}
}

func (n Node) launch(d *supervised) error {
	d.notBefore = time.Now().Add(restartDelay)
	output, err := openLog(n.Log(d.name()))
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()

	cmd := exec.Command(d.Command[0], d.Command[1:]...)
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		return err
	}
	d.pid = cmd.Process.Pid
	log.Printf("started %s", d.name())
	return cmd.Process.Release()
}

// reap collects every child process that has exited, including the orphans that PID 1 inherits.
func reap(daemons []*supervised) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if err != nil || pid == 0 {
			return
		}
		for _, d := range daemons {
			if d.pid == pid {
				log.Printf("%s ended with status %d", d.name(), foreground.ExitCode(status))
				d.pid = 0
			}
		}
	}
}
