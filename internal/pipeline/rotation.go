package pipeline

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Steps are one kind of root's. Each returns the changes to the Secret's data, in which nil removes a key.
type Steps interface {
	// Trust adds fresh keys, which sign nothing yet.
	Trust(current, fresh Data, now time.Time) (Data, error)
	// Issue has the new key sign.
	Issue(current Data, now time.Time) (Data, error)
	// Handover returns what must still reach every pod before Retire, if anything.
	Handover(current Data) Data
	// Retire erases all of the old key.
	Retire(current Data) (Data, error)
}

// NoHandover is for Steps whose new key signs everything from Issue on.
type NoHandover struct{}

// Handover implements Steps.
func (NoHandover) Handover(Data) Data { return nil }

// Replacer is Steps whose old key can be dropped at once. For any other, "now" is an ordinary rotation.
type Replacer interface {
	// Replace leaves only the fresh keys.
	Replace(current, fresh Data) (Data, error)
}

// Rotation is a root's progress from one key to the next.
type Rotation struct {
	secret *corev1.Secret
	steps  Steps
}

// Step is empty while the root is not being rotated.
func (r Rotation) Step() v1alpha1.RotationStep { return stepOf(r.secret) }

// IssuingSince is when the old key had signed for the last time. It is zero until then.
func (r Rotation) IssuingSince() time.Time {
	since, _ := time.Parse(time.RFC3339, r.secret.Annotations[v1alpha1.AnnotationIssuingSince]) // A garbled one is set anew.
	return since
}

// Completing reports whether the user has asked for the old key's end.
func (r Rotation) Completing() bool {
	asked, _ := requestOn(r.secret, complete)
	return asked == complete
}

func stepOf(secret *corev1.Secret) v1alpha1.RotationStep {
	return v1alpha1.RotationStep(secret.Annotations[v1alpha1.AnnotationRotationStep])
}

// Advance is the handler that moves a root through its Steps. It comes after the pods that read the root.
type Advance[O Owner] struct {
	Base
	// Root is the value of the root's handler.
	Root func() Secret
	// Settled reports whether every pod, terminating ones included, has the root as it now is.
	Settled func() bool
	// OnRequest keeps the old key until the user sets "complete".
	OnRequest bool
	// Idle, if set, says that the new key can sign nothing for now. IssuingSince then starts anew afterwards.
	Idle func(*Pass[O]) bool
	// Release, if set, moves what it can off the old key, and returns Hold while anything still needs that.
	Release func(context.Context, *Pass[O]) error
	// Purge, if set, removes what is left of the old key once no pod has it.
	Purge func(context.Context, *Pass[O]) error

	task Task[O, *Problem]
}

// Define implements Resource.
func (a *Advance[O]) Define(ctx context.Context, pass *Pass[O]) (bool, error) {
	rotation := a.Root().Rotation
	// What a rotation waits for is announced by no watch. An issued CSR is gone after an hour.
	every := 5 * time.Minute
	if !a.OnRequest || rotation.Completing() || rotation.Step() == v1alpha1.StepRetire {
		every = min(max(pass.Now.Sub(rotation.IssuingSince())/100, 3*time.Second), time.Minute)
	}
	a.task = Task[O, *Problem]{
		Base:    Named(a.name),
		Every:   every,
		Timeout: 15 * time.Minute,
		Inputs: func(pass *Pass[O]) (string, error) {
			return utilities.Checksum(rotation.secret.ResourceVersion, strconv.FormatInt(pass.Owner.GetGeneration(), 10)), nil
		},
		// To the Task a hold is a result, so that it is remembered between two looks.
		Run: func(ctx context.Context, pass *Pass[O]) (*Problem, error) {
			err := a.advance(ctx, pass, rotation)
			if hold, ok := errors.AsType[*Problem](err); ok && hold.State == v1alpha1.StateHeld {
				return hold, nil
			}
			return nil, err
		},
	}
	return a.task.Define(ctx, pass)
}

// CreateOrUpdate implements Resource.
func (a *Advance[O]) CreateOrUpdate(ctx context.Context, pass *Pass[O]) (none None, err error) {
	root := a.Root()
	step := root.Rotation.Step()
	if step == "" {
		return none, nil
	}
	err = Progress("RollingOut", "waiting for every pod to have this step's keys")
	if a.Settled() && !pass.planning {
		var hold *Problem
		if hold, err = a.task.CreateOrUpdate(ctx, pass); hold != nil {
			err = hold
		}
	}
	problem := classify(err)
	pass.Notice(v1alpha1.ConditionRotating, problem.Reason, "Secret %s is at %s: %s", root.Name, step, problem.Message)
	return none, err
}

// CleanUp implements Resource.
func (a *Advance[O]) CleanUp(context.Context, *Pass[O]) error { return nil }

// advance never returns nil: the next pass finds the Secret changed, and brings the pods along.
func (a *Advance[O]) advance(ctx context.Context, pass *Pass[O], r Rotation) error {
	run := func(hook func(context.Context, *Pass[O]) error) error {
		if hook == nil {
			return nil
		}
		return hook(ctx, pass)
	}
	store := func(changes Data, annotations labels.Set, err error) error {
		if err != nil {
			return corrupt(r.secret.Name, err)
		}
		secret := r.secret.DeepCopy()
		secret.Data = changed(secret.Data, changes)
		annotateSecret(secret, annotations)
		if err := pass.Save(ctx, secret); err != nil {
			return err
		}
		return Progress("Advancing", "moving on")
	}
	answered := func(step v1alpha1.RotationStep) labels.Set {
		annotations := entering(step)
		if r.Completing() {
			annotations[v1alpha1.AnnotationRotate] = ""
		}
		return annotations
	}

	switch step := r.Step(); {
	case step == v1alpha1.StepTrust:
		changes, err := r.steps.Issue(r.secret.Data, pass.Now)
		return store(changes, entering(v1alpha1.StepIssue), err)
	case step == v1alpha1.StepRetire:
		if err := run(a.Purge); err != nil {
			return err
		}
		return store(nil, answered(""), nil)
	case step != v1alpha1.StepIssue:
		return corrupt(r.secret.Name, errors.New(v1alpha1.AnnotationRotationStep+" names no step"))
	case a.Idle != nil && a.Idle(pass) && r.IssuingSince().IsZero():
		return Hold("Sleeping", "waiting for pods to issue with the new key")
	case a.Idle != nil && a.Idle(pass):
		return store(nil, entering(v1alpha1.StepIssue), nil)
	case r.IssuingSince().IsZero():
		return store(nil, labels.Set{v1alpha1.AnnotationIssuingSince: pass.Now.UTC().Format(time.RFC3339)}, nil)
	}

	err := run(a.Release)
	if a.OnRequest && !r.Completing() && (err == nil || classify(err).State == v1alpha1.StateHeld) {
		return awaitingComplete(err)
	}
	if err != nil {
		return err
	}
	if changes := r.steps.Handover(r.secret.Data); changes != nil {
		return store(changes, nil, nil)
	}
	changes, err := r.steps.Retire(r.secret.Data)
	return store(changes, answered(v1alpha1.StepRetire), err)
}

// AwaitingComplete is the reason of a rotation that has gone as far as it goes unasked.
const AwaitingComplete = "AwaitingComplete"

func awaitingComplete(hold error) error {
	const message = "the old key is still trusted, until the Secret gets " + v1alpha1.AnnotationRotate + "=" + v1alpha1.RotateComplete
	if hold == nil {
		return Hold(AwaitingComplete, message)
	}
	return Hold(AwaitingComplete, message+"; also, %v", hold)
}

// annotateSecret sets annotations, and removes those that are given as empty.
func annotateSecret(secret *corev1.Secret, annotations labels.Set) {
	secret.Annotations = labels.Merge(secret.Annotations, annotations)
	maps.DeleteFunc(secret.Annotations, func(key, value string) bool { return value == "" && annotations.Has(key) })
}
