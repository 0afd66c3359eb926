package migration

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	watchdogInterval = 5 * time.Second
	// maxOutage is how long a datastore may fail to answer before the watchdog cancels the work.
	maxOutage = 30 * time.Second
)

// watchdog cancels a long copy that can't succeed, because the tenant's API is stopped meanwhile.
type watchdog struct {
	// ping cancels the work when it has failed for maxOutage. A request to a datastore that hangs would never return.
	ping func(context.Context) error
}

// run calls work and waits for it. If the watchdog has cancelled the work, run returns the error that caused that.
func (w watchdog) run(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var checks wait.Group
	defer checks.Wait()
	defer cancel(nil)

	lastAnswer := time.Now()
	check := func(ctx context.Context) {
		err := w.ping(ctx)
		if err == nil {
			lastAnswer = time.Now()
		} else if time.Since(lastAnswer) > maxOutage {
			cancel(err)
		}
	}
	checks.Start(func() { wait.UntilWithContext(ctx, check, watchdogInterval) })

	if err := work(ctx); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}
