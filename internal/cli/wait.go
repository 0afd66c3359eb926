package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

const pollInterval = 200 * time.Millisecond

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().DurationVar(timeout, "timeout", 5*time.Minute, "How long to wait; 0 for no limit")
}

// A goal says what it still waits for, in words for the user, or nothing once it is reached.
type goal func(context.Context, *v1alpha1.TenantControlPlane) (pending string, err error)

// await follows a tenant until the goal is reached or can't be, writing a line whenever there is news.
func (c *cluster) await(ctx context.Context, name string, timeout time.Duration, progress io.Writer, reached goal) error {
	return follow(ctx, "tenant "+c.key(name).String(), timeout, progress, func(ctx context.Context) (string, error) { return c.poll(ctx, name, reached) })
}

// follow asks until nothing is pending.
func follow(ctx context.Context, what string, timeout time.Duration, progress io.Writer, poll func(context.Context) (pending string, err error)) error {
	start := time.Now()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	last := "no answer from the API server"
	for {
		pending, err := poll(ctx)
		switch {
		case err == nil && pending == "":
			return nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("gave up on %s after %s (--timeout), at: %s", what, timeout, last)
		case ctx.Err() != nil:
			return ctx.Err()
		case isTransient(err):
			pending = "retrying: " + err.Error()
		case err != nil:
			return err
		}
		if pending != last {
			fmt.Fprintf(progress, "%6.1fs  %s\n", time.Since(start).Seconds(), pending)
			last = pending
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
}

// poll asks the goal first: a stalled or paused tenant may well have what the user came for.
func (c *cluster) poll(ctx context.Context, name string, reached goal) (pending string, err error) {
	tenant, err := c.tenant(ctx, name)
	if err != nil {
		return "", err
	}
	if pending, err = reached(ctx, tenant); pending == "" || err != nil {
		return "", err
	}
	return pending, c.obstacle(tenant)
}

// obstacle says why the operator will get no further with the tenant unless a person acts.
func (c *cluster) obstacle(tenant *v1alpha1.TenantControlPlane) error {
	if err := c.halted(tenant); err != nil {
		return err
	}
	if stalled := holding(tenant, v1alpha1.ConditionStalled); stalled != nil {
		return fmt.Errorf("tenant %s is stalled (%s): %s", c.key(tenant.Name), stalled.Reason, stalled.Message)
	}
	return nil
}

// halted says why the operator takes no request for the tenant at all.
func (c *cluster) halted(tenant *v1alpha1.TenantControlPlane) error {
	key := c.key(tenant.Name)
	if tenant.DeletionTimestamp != nil {
		return fmt.Errorf("tenant %s is being deleted", key)
	}
	// The Paused condition only follows the annotation, and outlives it for a moment.
	if tenant.Annotations[v1alpha1.AnnotationPaused] == "true" {
		return fmt.Errorf("tenant %s is paused: resume it with `kubectl annotate%s tcp %s %s-`",
			key, c.flags, tenant.Name, v1alpha1.AnnotationPaused)
	}
	return nil
}

// isTransient says whether the error is of the kind that a restarting API server causes.
func isTransient(err error) bool {
	var network *net.OpError
	return errors.As(err, &network) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsInternalError(err) || apierrors.IsTimeout(err)
}

// holding returns the condition if it is true, in a status that describes the present spec.
func holding(owner pipeline.Owner, conditionType string) *metav1.Condition {
	report := owner.Report()
	if report.ObservedGeneration != owner.GetGeneration() || !meta.IsStatusConditionTrue(report.Conditions, conditionType) {
		return nil
	}
	return meta.FindStatusCondition(report.Conditions, conditionType)
}

// progressOf sums up an owner's status in one line.
func progressOf(owner pipeline.Owner) string {
	if owner.Report().ObservedGeneration != owner.GetGeneration() {
		return "waiting for the operator to pick it up"
	}
	var (
		ready, wanted int
		busy          []string
	)
	for _, row := range owner.Report().Resources {
		switch row.State {
		case v1alpha1.StateSkipped:
			continue
		case v1alpha1.StateReady, v1alpha1.StateHeld:
			ready++
		case v1alpha1.StateBlocked: // Only the row that blocks it is news.
		default:
			busy = append(busy, describeRow(row))
		}
		wanted++
	}
	if reconciling := holding(owner, v1alpha1.ConditionReconciling); reconciling != nil && len(busy) == 0 {
		busy = append(busy, reconciling.Message)
	}
	return strings.Join(append([]string{fmt.Sprintf("%d of %d resources ready", ready, wanted)}, busy...), "; ")
}

func describeRow(row v1alpha1.ResourceStatus) string {
	state := row.Name + " " + strings.ToLower(string(row.State))
	if row.Message == "" {
		return state
	}
	return state + ": " + row.Message
}
