package pipeline

import (
	"bytes"
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
)

// request is what a Secret's annotations ask for. Empty is nothing.
type request string

const (
	start    request = "true"
	complete request = v1alpha1.RotateComplete
	now      request = v1alpha1.RotateNow
)

// requestOn reads a Secret's annotations, where start and the others given are heeded. The complaint is for any other value.
func requestOn(secret *corev1.Secret, others ...request) (_ request, complaint string) { //nolint:unparam // Its callers are generic, and so unseen.
	if value, set := secret.Annotations[v1alpha1.AnnotationRotate]; set {
		hint := "leave the value empty"
		for _, heeded := range append(others, start) {
			if cmp.Or(request(value), start) == heeded {
				return heeded, ""
			}
			hint += ", or set it to " + string(heeded)
		}
		complaint = fmt.Sprintf("Secret %s has %s=%.32q, which does nothing: %s", secret.Name, v1alpha1.AnnotationRotate, value, hint)
	}
	// Kamaji leaves a timestamp in its annotation, which is no mistake of the user's.
	if value, set := secret.Annotations[v1alpha1.AnnotationKamajiRotate]; set && value == "" {
		return start, ""
	}
	return "", complaint
}

// answer starts a rotation, if the Secret's annotations or a supplied key ask for one.
func (r *Root[O, V]) answer(pass *Pass[O], secret *corev1.Secret) (transition, error) {
	asked, complaint := requestOn(secret, complete, now)
	replacer, replaceable := r.Steps.(Replacer)
	if asked == now && !replaceable {
		asked = start
	}
	refuse := func(format string, args ...any) (transition, error) {
		refusal := transition{complaint: "Secret " + secret.Name + " " + fmt.Sprintf(format, args...)}
		// Left in place, it would strike when the supplied keys are next renewed.
		if asked == now {
			refusal.annotations = labels.Set{v1alpha1.AnnotationRotate: ""}
		}
		return refusal, nil
	}
	supplied, obstacle := r.supplied()
	if asked == "" && supplied == nil {
		return transition{complaint: complaint}, nil
	}

	current, flaw := r.open(pass, Secret{Name: secret.Name, Data: secret.Data})
	rotating := stepOf(secret) != ""
	differs := supplied != nil && (flaw != nil || !r.same(pass, current, supplied))
	wantsKeys := asked == start || asked == now
	switch {
	case wantsKeys && obstacle != nil:
		return refuse("is not rotated while the keys that the spec supplies can't be used")
	case wantsKeys && supplied != nil && !differs && !rotating:
		return refuse("already holds the keys that the spec supplies: to rotate it, change those")
	case asked == now:
		// Even a root that is corrupt, or has expired, can be replaced.
		fresh, err := r.newKeys(pass, supplied)
		if err != nil {
			return transition{}, err
		}
		if fresh, err = replacer.Replace(secret.Data, fresh); err != nil {
			return refuse("is not replaced: %v", err)
		}
		return transition{changes: fresh, annotations: entering(v1alpha1.StepRetire), reason: RotationRequested}, nil
	case flaw != nil:
		return transition{}, flaw
	case rotating && asked == start:
		return refuse("is already being rotated: ask again when that has ended, which may take the value complete")
	case !rotating && asked == complete && !differs:
		return refuse("has %s=%s, but is not being rotated", v1alpha1.AnnotationRotate, complete)
	case rotating, asked != start && !differs:
		return transition{complaint: complaint}, nil
	}

	fresh, err := r.newKeys(pass, supplied)
	if err != nil {
		return transition{}, err
	}
	next := transition{annotations: entering(v1alpha1.StepTrust), reason: InputsChanged}
	if next.changes, err = r.Steps.Trust(changed(secret.Data, current.Data), fresh, pass.Now); err != nil {
		return refuse("can't be rotated: %v", err)
	}
	if asked == start {
		next.reason = RotationRequested
	}
	return next, nil
}

func (r *Root[O, V]) same(pass *Pass[O], current Opened[V], keys Data) bool {
	other, err := r.Open(pass, Secret{Data: keys})
	return err == nil && bytes.Equal(current.Public, other.Public)
}

// entering has the annotations of a root that has just reached a step. Empty ones are to be removed.
func entering(step v1alpha1.RotationStep) labels.Set {
	return labels.Set{v1alpha1.AnnotationRotationStep: string(step), v1alpha1.AnnotationIssuingSince: ""}
}
