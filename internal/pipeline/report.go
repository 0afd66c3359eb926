package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// report turns a pass's outcomes into rows, conditions, Events and the time of the next pass.
// It returns the handlers' ordinary errors, which earn the owner its backoff.
func (e *Engine[O]) report(ctx context.Context, pass *Pass[O], summary Summary[O], hold *Problem) error {
	before := pass.Owner.DeepCopyObject().(O)
	report := pass.Owner.Report()
	report.ObservedGeneration = pass.Owner.GetGeneration()
	report.Resources = pass.rows(before.Report())
	pass.setConditions(hold)
	if err := summary(ctx, pass); err != nil {
		return err
	}
	pass.setNotices()
	if err := e.writeStatus(ctx, pass, before); err != nil {
		return err
	}
	e.announceChanges(ctx, pass, before.Report())
	for _, do := range pass.reported {
		do()
	}

	var failures []error
	for _, step := range pass.pipeline.steps {
		if row := report.Resource(step.name); row.State == v1alpha1.StateFailed {
			failures = append(failures, fmt.Errorf("%s: %s", row.Name, row.Message))
		} else if delay := recheckAfter(row, step.watched, pass.Now); delay > 0 {
			pass.WakeAt(pass.Now.Add(delay))
		}
	}
	return errors.Join(failures...)
}

func (e *Engine[O]) reportPaused(ctx context.Context, pass *Pass[O]) error {
	before := pass.Owner.DeepCopyObject().(O)
	pass.SetCondition(v1alpha1.ConditionPaused, true, "Paused", "nothing is written until the annotation "+v1alpha1.AnnotationPaused+" is removed")
	return e.writeStatus(ctx, pass, before)
}

func (e *Engine[O]) writeStatus(ctx context.Context, pass *Pass[O], before O) error {
	if !utilities.Same(before, pass.Owner) {
		if err := e.Client.Status().Update(ctx, pass.Owner); apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("writing status: %w", err)
		}
		pass.wrote(pass.Owner)
	}
	e.Metrics.export(e.Kind.Name, pass.Owner)
	return nil
}

// recheckAfter is a net for what no watch announces. The longer a handler has waited, the less often it is asked.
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

// rows has a row for each handler: the recorded one, unless this pass saw something else.
func (p *Pass[O]) rows(recorded *v1alpha1.Report) []v1alpha1.ResourceStatus {
	var rows []v1alpha1.ResourceStatus
	for _, step := range p.pipeline.steps {
		row, seen := recorded.Resource(step.name), step.row()
		seen.Name, seen.State, seen.LastUpdate = step.name, step.State, metav1.NewTime(p.Now).Rfc3339Copy()
		if step.State != v1alpha1.StateReady {
			seen.Reason, seen.Message = step.Reason, tidy(step.Message)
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

// worst is the first of the problems that most need attention. It is nil when all is in place.
func (p *Pass[O]) worst() *Problem {
	states := []v1alpha1.ResourceState{v1alpha1.StateStalled, v1alpha1.StateFailed, v1alpha1.StateWaiting, v1alpha1.StateProgressing}
	for _, state := range states {
		if i := slices.IndexFunc(p.pipeline.steps, func(s *step[O]) bool { return s.State == state }); i >= 0 {
			return &p.pipeline.steps[i].Problem
		}
	}
	return nil
}

func (p *Pass[O]) setConditions(hold *Problem) {
	conditions := &p.Owner.Report().Conditions
	problem := p.worst()

	ready := meta.FindStatusCondition(*conditions, v1alpha1.ConditionReady)
	wasReady := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == p.Owner.GetGeneration()
	if problem == nil || problem.State == v1alpha1.StateProgressing && wasReady {
		p.SetCondition(v1alpha1.ConditionReady, true, "Reconciled", "everything is in place")
	} else {
		p.SetCondition(v1alpha1.ConditionReady, false, problem.Reason, problem.Message)
	}

	var abnormal string
	if problem = cmp.Or(problem, hold); problem != nil {
		abnormal = v1alpha1.ConditionReconciling
		if problem.State == v1alpha1.StateStalled {
			abnormal = v1alpha1.ConditionStalled
		}
		p.SetCondition(abnormal, true, problem.Reason, problem.Message)
	}
	for _, condition := range []string{v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled, v1alpha1.ConditionPaused} {
		if condition != abnormal {
			meta.RemoveStatusCondition(conditions, condition)
		}
	}
}

// SetCondition sets one of the owner's conditions, for a Summary.
func (p *Pass[O]) SetCondition(condition string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	p.setCondition(condition, status, reason, message)
}

// SetUnknown is for a condition that could not be checked.
func (p *Pass[O]) SetUnknown(condition, reason, message string) {
	p.setCondition(condition, metav1.ConditionUnknown, reason, message)
}

func (p *Pass[O]) setCondition(condition string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&p.Owner.Report().Conditions, metav1.Condition{
		Type:               condition,
		Status:             status,
		Reason:             reason,
		Message:            tidy(message),
		ObservedGeneration: p.Owner.GetGeneration(),
		LastTransitionTime: metav1.NewTime(p.Now).Rfc3339Copy(),
	})
}

// localAddress is how a network error names our own end of a connection, which differs on every try.
var localAddress = regexp.MustCompile(`\S+:\d+->`)

// tidy keeps a message, which may quote a peer's answer, steady and within what an Event can hold.
func tidy(message string) string {
	message = localAddress.ReplaceAllString(message, "")
	return strings.ToValidUTF8(message[:min(len(message), 1000)], "")
}
