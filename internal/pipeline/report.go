package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities"
)

// report turns a pass's outcomes into rows, conditions, Events and the time of the next pass.
// It returns the handlers' ordinary errors, so that the owner is retried with backoff.
func (e *Engine[O]) report(ctx context.Context, pass *Pass[O], summary Summary[O], deletionWaits *Problem) error {
	before := pass.Owner.DeepCopyObject().(O)
	report := pass.Owner.Report()
	report.ObservedGeneration = pass.Owner.GetGeneration()
	report.Resources = pass.rows(before.Report())
	pass.setConditions(deletionWaits)
	if err := summary(ctx, pass); err != nil {
		return err
	}
	pass.setNotices()
	if err := e.writeStatus(ctx, pass, before); err != nil {
		return err
	}
	pass.announceChanges(ctx, before.Report())
	pass.rememberStalls()

	var failures []error
	for _, step := range pass.pipeline.steps {
		if row := report.Resource(step.Handler); row.State == v1alpha1.StateFailed {
			failures = append(failures, fmt.Errorf("%s: %s", row.Name, row.Message))
		} else if delay := recheckAfter(row, step.watched, pass.Now); delay > 0 {
			pass.WakeAt(pass.Now.Add(delay))
		}
	}
	return errors.Join(failures...)
}

func (e *Engine[O]) reportPaused(ctx context.Context, pass *Pass[O], until string) error {
	before := pass.Owner.DeepCopyObject().(O)
	pass.SetCondition(v1alpha1.ConditionPaused, metav1.ConditionTrue, "Paused", "nothing is written until "+until)
	return e.writeStatus(ctx, pass, before)
}

// writeStatus needs no live pass: the owner's resourceVersion makes a stale write fail.
func (e *Engine[O]) writeStatus(ctx context.Context, pass *Pass[O], before O) error {
	if !utilities.SemanticallyEqual(before, pass.Owner) {
		if err := e.Client.Status().Update(ctx, pass.Owner); apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("writing status: %w", err)
		}
		pass.unseen[identity{kube.KindOf(pass.Owner), client.ObjectKeyFromObject(pass.Owner)}] = pass.Owner
		if e.Kind.AfterStatusUpdate != nil {
			e.Kind.AfterStatusUpdate(pass, before)
		}
	}
	e.Metrics.export(e.Kind.Name, pass.Owner)
	return nil
}

// recheckAfter covers what no watch reports. The longer a handler has waited, the less often it is polled.
func recheckAfter(row v1alpha1.ResourceStatus, watched bool, now time.Time) time.Duration {
	delay := min(now.Sub(row.LastUpdate.Time)/10, time.Minute)
	switch {
	case watched, row.State == v1alpha1.StateStalled:
		return max(delay, 10*time.Second)
	case row.State == v1alpha1.StateWaiting:
		return max(delay, 100*time.Millisecond)
	case row.State == v1alpha1.StateProgressing:
		return max(delay, time.Second)
	}
	return 0
}

// rows returns a row for each handler: the recorded one, unless this pass saw something else.
func (p *Pass[O]) rows(recorded *v1alpha1.Report) (rows []v1alpha1.ResourceStatus) {
	for _, step := range p.pipeline.steps {
		row, seen := recorded.Resource(step.Handler), *step.row
		seen.Name, seen.State, seen.LastUpdate = step.Handler, step.State, metav1.NewTime(p.Now).Rfc3339Copy()
		if step.State != v1alpha1.StateReady {
			seen.Reason, seen.Message = step.Reason, stableMessage(step.Message)
		}
		if step.State != v1alpha1.StateReady && step.State != v1alpha1.StateSkipped {
			// A credential goes on expiring while its handler is stuck.
			seen.Checksum, seen.NotAfter = cmp.Or(seen.Checksum, row.Checksum), cmp.Or(seen.NotAfter, row.NotAfter)
			seen.RotationStep = cmp.Or(seen.RotationStep, row.RotationStep)
		}
		if step.State != "" && step.shouldUpdate(row, seen) {
			row = seen
		}
		if row.Name != "" {
			rows = append(rows, row)
		}
	}
	return rows
}
