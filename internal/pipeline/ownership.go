package pipeline

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities"
)

// Key names one of the owner's objects: by the owner alone, or with a suffix.
func (p *Pass[O]) Key(suffix string) client.ObjectKey {
	key := p.engine.Kind.KeyPrefix(p.Owner)
	if suffix != "" {
		key.Name += "-" + suffix
	}
	return key
}

// Labels returns the labels that mark an object as the running handler's.
func (p *Pass[O]) Labels() map[string]string { return p.LabelsOf(p.pipeline.running.Handler) }

// LabelsOf returns the labels that mark an object as the named handler's.
func (p *Pass[O]) LabelsOf(handler string) map[string]string {
	return utilities.HandlerLabels(p.engine.Kind.Name, p.Owner.GetName(), handler)
}

// LabelsWithNamespace is like Labels, for an object that may be outside the owner's namespace.
func (p *Pass[O]) LabelsWithNamespace() map[string]string {
	return labels.Merge(p.Labels(), labels.Set{v1alpha1.LabelNamespace: p.Owner.GetNamespace()})
}

// Owns reports whether an object belongs to the named handler of this owner.
func (p *Pass[O]) Owns(handler string, object client.Object) bool {
	return utilities.BelongsTo(object, p.engine.Kind.Name, p.Owner.GetName(), handler) || metav1.IsControlledBy(object, p.Owner)
}

// FindOwned reads an object that the running handler is about to write. It stalls if the object is somebody else's.
// Only a live pass may conclude that the object is absent.
func FindOwned[O Owner](ctx context.Context, pass *Pass[O], key client.ObjectKey, into client.Object) (found bool, err error) {
	found, err = pass.Find(ctx, key, into)
	switch {
	case err != nil:
		return false, err
	case !found:
		return false, pass.RequireLive()
	case !pass.Owns(pass.pipeline.running.Handler, into):
		return false, Conflict(into)
	}
	return true, nil
}

// ApplyOwned applies objects that come with their own namespace and name, as the running handler's.
// They get no owner reference. Each is left as the API server has it.
func ApplyOwned[O Owner](ctx context.Context, pass *Pass[O], objects ...client.Object) error {
	for _, desired := range objects {
		desired.SetLabels(labels.Merge(desired.GetLabels(), pass.LabelsWithNamespace()))
		current, err := apply(ctx, pass, desired)
		if err != nil {
			return err
		}
		kube.Overwrite(desired, current)
	}
	return nil
}

func apply[O Owner, T client.Object](ctx context.Context, pass *Pass[O], desired T) (current T, _ error) {
	current = kube.Empty(desired)
	if _, err := FindOwned(ctx, pass, client.ObjectKeyFromObject(desired), current); err != nil {
		return current, err
	}
	pass.Mirror.RewriteImages(desired)
	return current, kube.ApplyIfChanged(ctx, pass, desired, current)
}

// DeleteOwned deletes the running handler's object. It leaves anybody else's object of that name alone.
func DeleteOwned[O Owner](ctx context.Context, pass *Pass[O], key client.ObjectKey, object client.Object) error {
	found, err := pass.Find(ctx, key, object)
	if !found || !pass.Owns(pass.pipeline.running.Handler, object) {
		return err
	}
	return kube.Delete(ctx, pass, object)
}

// Conflict is the problem of a handler whose object's name is taken by somebody else's object.
func Conflict(object client.Object) error {
	return Stall("Conflict", "%s already exists and is not ours to change: remove it, or use another name", kube.Describe(object))
}
