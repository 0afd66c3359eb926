package supervisor

import (
	"syscall"
	"time"
)

// setTimerSlack sets the timer slack of the calling thread, and of the threads and programs that it goes on to start.
// A kernel that refuses only makes the program use more CPU, so the result is ignored.
func setTimerSlack(slack time.Duration) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(slack.Nanoseconds()), 0)
}
