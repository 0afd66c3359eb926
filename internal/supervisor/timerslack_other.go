//go:build !linux

package supervisor

import "time"

// setTimerSlack does nothing, because only Linux has timer slack.
func setTimerSlack(time.Duration) {}
