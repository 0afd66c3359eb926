package secrets

import (
	"context"
	"errors"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// AwaitingComplete is the reason of a rotation that keeps the old key until the user asks to complete it.
const AwaitingComplete = "AwaitingComplete"

// Advance is the shape of the handler that moves a root key through its Steps. It comes after the pods that read the key.
type Advance[O pipeline.Owner] struct {
	pipeline.Base
	// Root returns the value of the root key's handler.
	Root func() Secret
	// Settled reports whether every pod, including terminating ones, has the Secret as it is now.
	Settled func() bool
	// OnRequest keeps the old key until the user sets the value "complete".
	OnRequest bool
	// Idle, if set, reports that no pod runs that could sign with the new key. IssuingSince starts again afterwards.
	Idle func(*pipeline.Pass[O]) bool
	// Release, if set, moves what it can to the new key. It returns pipeline.Hold while anything still needs the old key.
	Release func(context.Context, *pipeline.Pass[O]) error
	// Purge, if set, removes what is left of the old key once no pod has it.
	Purge func(context.Context, *pipeline.Pass[O]) error

	// check looks at the rotation's progress on a schedule. Its value is the Hold, which is thus remembered between two checks.
	check pipeline.Action[O, *pipeline.Problem]
}

// Define implements pipeline.Resource.
func (a *Advance[O]) Define(ctx context.Context, pass *pipeline.Pass[O]) (bool, error) {
	rotation := a.Root().Rotation
	// No watch reports what a rotation waits for. The longest period is well below the hour that an issued CSR lasts.
	every := 5 * time.Minute
	if !a.OnRequest || rotation.Completing() || rotation.Step() == v1alpha1.StepRetire {
		every = min(max(pass.Now.Sub(rotation.IssuingSince())/100, 3*time.Second), time.Minute)
	}
	a.check = pipeline.Action[O, *pipeline.Problem]{
		Base:    pipeline.Named(a.Name),
		Every:   every,
		Timeout: 15 * time.Minute,
		Inputs: func(pass *pipeline.Pass[O]) (string, error) {
			return utilities.Checksum(rotation.secret.ResourceVersion, strconv.FormatInt(pass.Owner.GetGeneration(), 10)), nil
		},
		Checksum: func(*pipeline.Problem) string { return "" },
		Run: func(ctx context.Context, pass *pipeline.Pass[O]) (*pipeline.Problem, error) {
			err := a.advance(ctx, pass, rotation)
			if hold, ok := errors.AsType[*pipeline.Problem](err); ok && hold.State == v1alpha1.StateHeld {
				return hold, nil
			}
			return nil, err
		},
	}
	return a.check.Define(ctx, pass)
}

// CreateOrUpdate implements pipeline.Resource.
func (a *Advance[O]) CreateOrUpdate(ctx context.Context, pass *pipeline.Pass[O]) (none pipeline.None, _ error) {
	root := a.Root()
	step := root.Rotation.Step()
	if step == "" {
		return none, nil
	}
	result := pipeline.Progress("RollingOut", "waiting for every pod to have this step's keys")
	if a.Settled() {
		if hold, err := a.check.CreateOrUpdate(ctx, pass); err != nil {
			result = err
		} else if hold != nil {
			result = hold
		}
	}
	problem := pipeline.Classify(result)
	pass.Notice(v1alpha1.ConditionRotating, problem.Reason, "Secret %s is at %s: %s", root.Name, step, problem.Message)
	return none, result
}

// Notices implements pipeline.Resource.
func (a *Advance[O]) Notices() []string { return []string{v1alpha1.ConditionRotating} }

// CleanUp implements pipeline.Resource.
func (a *Advance[O]) CleanUp(context.Context, *pipeline.Pass[O]) error { return nil }

// advance takes at most one step. It never returns nil: the next pass finds the Secret changed, and updates the pods.
func (a *Advance[O]) advance(ctx context.Context, pass *pipeline.Pass[O], rotation Rotation) error {
	changes, annotations, err := a.nextChange(ctx, pass, rotation)
	if err != nil {
		return err
	}
	secret := rotation.secret.DeepCopy()
	secret.Data = withChanges(secret.Data, changes)
	annotate(secret, annotations)
	if err := kube.Save(ctx, pass, secret); err != nil {
		return err
	}
	return pipeline.Progress("Advancing", "moving on")
}

// nextChange returns what to change in the Secret's data and annotations, or why the rotation can't go on yet.
func (a *Advance[O]) nextChange(ctx context.Context, pass *pipeline.Pass[O], rotation Rotation) (Data, labels.Set, error) {
	idle := func() bool { return a.Idle != nil && a.Idle(pass) }
	switch step := rotation.Step(); {
	case step == v1alpha1.StepTrust:
		changes, err := rotation.steps.Issue(rotation.secret.Data, pass.Now)
		return changes, entering(v1alpha1.StepIssue), rotation.corruptIf(err)
	case step == v1alpha1.StepRetire:
		return nil, rotation.completing(""), callIfSet(ctx, pass, a.Purge)
	case step != v1alpha1.StepIssue:
		return nil, nil, rotation.corruptIf(errors.New(v1alpha1.AnnotationRotationStep + " names no step"))
	case idle() && rotation.IssuingSince().IsZero():
		return nil, nil, pipeline.Hold(v1alpha1.ReasonSleeping, "waiting for pods to issue with the new key")
	case idle():
		return nil, entering(v1alpha1.StepIssue), nil
	case rotation.IssuingSince().IsZero():
		return nil, labels.Set{v1alpha1.AnnotationIssuingSince: pass.Now.UTC().Format(time.RFC3339)}, nil
	}

	err := callIfSet(ctx, pass, a.Release)
	if a.OnRequest && !rotation.Completing() && (err == nil || pipeline.Classify(err).State == v1alpha1.StateHeld) {
		err = awaitingComplete(err)
	}
	if err != nil {
		return nil, nil, err
	}
	if changes := rotation.steps.Handover(rotation.secret.Data); changes != nil {
		return changes, nil, nil
	}
	changes, err := rotation.steps.Retire(rotation.secret.Data)
	return changes, rotation.completing(v1alpha1.StepRetire), rotation.corruptIf(err)
}

// completing returns the annotations for entering a step that answers the request "complete".
func (r Rotation) completing(step v1alpha1.RotationStep) labels.Set {
	annotations := entering(step)
	if r.Completing() {
		annotations[v1alpha1.AnnotationRotate] = ""
	}
	return annotations
}

func (r Rotation) corruptIf(err error) error {
	if err == nil {
		return nil
	}
	return corrupt(r.secret.Name, err)
}

func callIfSet[P any](ctx context.Context, pass P, hook func(context.Context, P) error) error {
	if hook == nil {
		return nil
	}
	return hook(ctx, pass)
}

func awaitingComplete(hold error) error {
	const message = "the old key is still trusted, until the Secret gets " + v1alpha1.AnnotationRotate + "=" + v1alpha1.RotateComplete
	if hold == nil {
		return pipeline.Hold(AwaitingComplete, message)
	}
	return pipeline.Hold(AwaitingComplete, message+"; also, %v", hold)
}
