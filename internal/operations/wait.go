package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

// PollInterval is the pause between two reads of an object that an operation waits for.
const PollInterval = 200 * time.Millisecond

// staleStallPeriod is how long WaitForReady ignores a Stalled condition, which may describe a fault that was just repaired.
const staleStallPeriod = 5 * time.Second

// A Waiter says how long an operation waits, and where it reports progress.
type Waiter struct {
	// Timeout limits each wait separately. Zero means no limit.
	Timeout time.Duration
	// Interval, if set, replaces PollInterval.
	Interval time.Duration
	// MaxInterval, if set, lets the pause grow to a tenth of the time that the wait has taken, up to this limit.
	MaxInterval time.Duration
	// Progress is called whenever the reason for waiting changes. It may be nil.
	Progress func(elapsed time.Duration, pending string)
}

// A Poll tells the user what is still pending. It returns an empty string when the wait is over.
type Poll func(context.Context) (pending string, err error)

// A TenantGoal is a Poll that is given the latest version of a tenant.
type TenantGoal func(context.Context, *v1alpha1.TenantControlPlane) (pending string, err error)

// Until polls until nothing is pending, and retries transient errors. The subject names the awaited object in a timeout's error.
func (w Waiter) Until(ctx context.Context, subject string, poll Poll) error {
	start := time.Now()
	if w.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, w.Timeout)
		defer cancel()
	}
	last := "no answer from the API server"
	for {
		pending, err := poll(ctx)
		switch {
		case err == nil && pending == "":
			return nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("gave up on %s after %s (--timeout), at: %s", subject, w.Timeout, last)
		case ctx.Err() != nil:
			return ctx.Err()
		case IsTransient(err):
			pending = "retrying: " + err.Error()
		case err != nil:
			return err
		}
		if pending != last && w.Progress != nil {
			w.Progress(time.Since(start), pending)
		}
		last = pending
		select {
		case <-ctx.Done():
		case <-time.After(w.pauseAfter(time.Since(start))):
		}
	}
}

func (w Waiter) pauseAfter(elapsed time.Duration) time.Duration {
	return max(cmp.Or(w.Interval, PollInterval), min(elapsed/10, w.MaxInterval))
}

// WaitForTenant waits until a tenant reaches the goal. It fails early if the tenant is stalled, paused or being deleted.
func (c *Cluster) WaitForTenant(ctx context.Context, name string, waiter Waiter, goal TenantGoal) error {
	return waiter.Until(ctx, "tenant "+c.Key(name).String(), func(ctx context.Context) (string, error) {
		tenant, err := c.Tenant(ctx, name)
		if err != nil {
			return "", err
		}
		// The goal is checked first, because a stalled or paused tenant may already have reached it.
		pending, err := goal(ctx, tenant)
		if pending == "" || err != nil {
			return "", err
		}
		return pending, c.CheckCanProgress(tenant)
	})
}

// WaitForReady waits until a custom resource of any kind is Ready. It overwrites owner with each version that it reads.
func (c *Cluster) WaitForReady(ctx context.Context, owner pipeline.Owner, waiter Waiter) error {
	key, start := client.ObjectKeyFromObject(owner), time.Now()
	return waiter.Until(ctx, key.String(), func(ctx context.Context) (string, error) {
		*owner.Report() = v1alpha1.Report{}
		if err := c.Get(ctx, key, owner); err != nil {
			return "", err
		}
		if TrueCondition(owner, v1alpha1.ConditionReady) != nil {
			return "", nil
		}
		if stalled := TrueCondition(owner, v1alpha1.ConditionStalled); stalled != nil && time.Since(start) > staleStallPeriod {
			return "", fmt.Errorf("%s is stalled (%s): %s", key, stalled.Reason, stalled.Message)
		}
		return ProgressOf(owner), nil
	})
}

// IsTransient reports whether an error is one that a restarting API server causes.
func IsTransient(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err)
}
