package migration

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
)

func TestWatchdog(t *testing.T) {
	cause := errors.New("the cause")
	type period struct{ from, until time.Duration }
	for name, test := range map[string]struct {
		outage period
		ends   time.Duration
		err    types.GomegaMatcher
	}{
		"lets work finish": {ends: time.Hour, err: Succeed()},
		"tolerates a short outage": {
			outage: period{time.Minute, time.Minute + maxOutage},
			ends:   time.Hour,
			err:    Succeed(),
		},
		"cancels work after a long outage": {
			outage: period{time.Minute, time.Hour},
			ends:   time.Minute + maxOutage,
			err:    MatchError(cause),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, start := NewWithT(t), time.Now()
				failsIn := func(failing period) func(context.Context) error {
					return func(context.Context) error {
						elapsed := time.Since(start)
						if failing.from <= elapsed && elapsed < failing.until {
							return cause
						}
						return nil
					}
				}
				watchdog := watchdog{ping: failsIn(test.outage)}
				err := watchdog.run(t.Context(), func(ctx context.Context) error {
					select {
					case <-ctx.Done():
						return ctx.Err()
					case <-time.After(time.Hour):
						return nil
					}
				})
				g.Expect(err).To(test.err)
				g.Expect(time.Since(start)).To(Equal(test.ends))
			})
		})
	}
}
