package pipeline

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// Object is the shape for what can be rendered again. It is written by server-side apply, only on a difference.
type Object[O Owner, T client.Object, V any] struct {
	Base
	// Suffix, if set, follows the owner's name in the object's.
	Suffix string
	// Wanted, if set, says whether the object should exist.
	Wanted func(*Pass[O]) bool
	// Gather, if set, reads what Render needs.
	Gather func(context.Context, *Pass[O]) error
	// Render returns the object. The engine adds its name, labels and owner.
	Render func(*Pass[O]) (T, error)
	// Refused, if set, puts the API server's finding that the object is invalid in the terms of the owner's spec.
	Refused func(*apierrors.StatusError) error
	// Observe, if set, reads the handler's value from the object as the server has it.
	Observe func(context.Context, *Pass[O], T) (V, error)
	// Gone, if set, holds a clean-up until what the object started has stopped.
	Gone func(context.Context, *Pass[O]) error

	desired T
}

// Define implements Resource.
func (o *Object[O, T, V]) Define(ctx context.Context, pass *Pass[O]) (_ bool, err error) {
	if !wanted(o.Wanted, pass) {
		return false, nil
	}
	if o.Gather != nil {
		if err := o.Gather(ctx, pass); err != nil {
			return false, err
		}
	}
	if o.desired, err = o.Render(pass); err != nil {
		return false, err
	}
	key := pass.Key(o.Suffix)
	o.desired.SetNamespace(key.Namespace)
	o.desired.SetName(key.Name)
	o.desired.SetLabels(labels.Merge(o.desired.GetLabels(), pass.Labels()))
	// An owner whose deletion can be held must go on working meanwhile, and a foreground deletion would collect its objects.
	if pass.engine.Kind.Hold == nil {
		controller := metav1.NewControllerRef(pass.Owner, v1alpha1.GroupVersion.WithKind(pass.engine.Kind.Name))
		controller.BlockOwnerDeletion = nil
		o.desired.SetOwnerReferences([]metav1.OwnerReference{*controller})
	}
	return true, nil
}

// CreateOrUpdate implements Resource.
func (o *Object[O, T, V]) CreateOrUpdate(ctx context.Context, pass *Pass[O]) (value V, err error) {
	current := blank(o.desired)
	if _, err := pass.FindOwn(ctx, client.ObjectKeyFromObject(o.desired), current); err != nil {
		return value, err
	}
	applied, err := pass.apply(ctx, pass.engine.Client, o.desired, current)
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && o.Refused != nil && apierrors.IsInvalid(err) && refusal.ErrStatus.Details != nil {
		return value, o.Refused(refusal)
	}
	if err != nil {
		return value, err
	}
	if applied {
		pass.wrote(current)
	}
	o.row.Checksum = current.GetAnnotations()[v1alpha1.AnnotationChecksum]
	if o.Observe == nil {
		return value, nil
	}
	return o.Observe(ctx, pass, current)
}

// CleanUp implements Resource.
func (o *Object[O, T, V]) CleanUp(ctx context.Context, pass *Pass[O]) error {
	if err := pass.Remove(ctx, pass.Key(o.Suffix), blank(o.desired)); err != nil || o.Gone == nil {
		return err
	}
	return o.Gone(ctx, pass)
}
