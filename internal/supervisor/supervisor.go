package supervisor

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path"
	"sync"
	"syscall"
	"time"

	"tenon.dev/tenon/internal/supervisor/exitreport"
)

// timing holds the supervisor's delays, which tests shorten.
type timing struct {
	// The delay before a restart doubles with each failure in a row, from firstDelay up to longestDelay.
	firstDelay, longestDelay time.Duration
	// recovery is how long a program must run before its earlier failures are forgotten.
	recovery time.Duration
	// stop is how long a program has between SIGTERM and SIGKILL.
	stop time.Duration
	// patience is how long an API server that accepts connections may fail to return the Lease, before the program starts anyway.
	patience time.Duration
}

var defaultTiming = timing{
	firstDelay: time.Second, longestDelay: 30 * time.Second,
	recovery: time.Minute, stop: 10 * time.Second, patience: 20 * time.Second,
}

// apiServerPoll is short, because it adds to the time that every tenant takes to start.
// It grows once a start is slow, because on a busy node the polls of all its pods would take the CPU that their API servers need.
func apiServerPoll(waited time.Duration) time.Duration {
	return min(max(50*time.Millisecond, (waited-2*time.Second)/10), time.Second)
}

type supervisor struct {
	Config
	timing  timing
	program string
	lease   lease
	log     *logWriter
	// failures counts the runs in a row that have failed.
	failures int
}

func newSupervisor(config Config, hostname string, stderr io.Writer) *supervisor {
	program := path.Base(config.Command[0])
	return &supervisor{
		Config: config, timing: defaultTiming, program: program,
		lease: leaseOf(program, config.Command[1:], hostname),
		log:   &logWriter{out: stderr},
	}
}

// run keeps the program running until the context ends. It then stops the program, and releases the program's Lease.
func (s *supervisor) run(ctx context.Context) {
	for s.waitForAPIServer(ctx) {
		status, lastError := s.runOnce(ctx)
		if ctx.Err() == nil {
			s.failures++
			s.log.line(exitreport.Report{Program: s.program, Failures: s.failures, Status: status, LastError: lastError}.String())
		}
		// The program has exited, so it can't still be acting as the leader when another pod takes the Lease.
		if err := s.releaseLease(context.WithoutCancel(ctx)); err != nil {
			s.log.note("could not release Lease " + s.lease.String() + ", so another pod must wait for it to expire: " + err.Error())
		}
		if !sleep(ctx, s.timing.restartDelay(s.failures)) {
			return
		}
	}
}

func (t timing) restartDelay(failures int) time.Duration {
	delay := t.firstDelay
	for ; failures > 1 && delay < t.longestDelay; failures-- {
		delay *= 2
	}
	return min(delay, t.longestDelay)
}

// waitForAPIServer waits until the pod's API server lets the program read its Lease. It returns false if the context ends first.
// A program that started sooner would fail its first attempt at leader election, and wait up to 4.4 seconds for the next.
//
// It reads the Lease by trying to release it. That also frees a Lease that is left over from a container that was killed.
func (s *supervisor) waitForAPIServer(ctx context.Context) bool {
	started := time.Now()
	lastUnreachable := started
	for attempt := 0; ; attempt++ {
		err := s.releaseLease(ctx)
		network, isNetwork := errors.AsType[*net.OpError](err)
		switch {
		case ctx.Err() != nil:
			return false
		case err == nil:
			return true
		case isNetwork && network.Op == "dial":
			lastUnreachable = time.Now()
		case time.Since(lastUnreachable) >= s.timing.patience:
			// The program's own log is where people and the operator look for the cause.
			s.log.note("starting " + s.program + " although it may not get its Lease: " + err.Error())
			return true
		}
		if attempt == 0 {
			s.log.note("waiting for the pod's API server")
		}
		sleep(ctx, apiServerPoll(time.Since(started)))
	}
}

func (s *supervisor) releaseLease(ctx context.Context) error {
	released, err := s.lease.release(ctx)
	if released {
		s.log.note("released Lease " + s.lease.String())
	}
	return err
}

// runOnce runs the program until it exits, fails a health check, or the context ends. It returns how the run ended, and why.
func (s *supervisor) runOnce(ctx context.Context) (status, lastError string) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var output exitreport.ErrorFinder
	cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, io.MultiWriter(&output, s.log)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = s.timing.stop
	if err := startController(cmd); err != nil {
		return "a failed start", err.Error()
	}

	var checks sync.WaitGroup
	checks.Go(func() { stop(s.watchHealth(ctx)) })
	_ = cmd.Wait() // ProcessState says how the program ended.
	stop(nil)
	checks.Wait()

	if failed, ok := errors.AsType[*failedCheck](context.Cause(ctx)); ok {
		return "a failed " + failed.name + " check", exitreport.LastError(failed.Error())
	}
	return cmd.ProcessState.String(), output.LastError()
}

// sleep returns false if the context ends before the time has passed.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
	return ctx.Err() == nil
}
