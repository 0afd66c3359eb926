package pipeline

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Keep is the Object shape for objects that come with their own namespace and name. They get no owner reference.
// Each is left as the server has it.
func (p *Pass[O]) Keep(ctx context.Context, objects ...client.Object) error {
	for _, desired := range objects {
		desired.SetLabels(labels.Merge(desired.GetLabels(), p.LabelsElsewhere()))
		current := blank(desired)
		if _, err := p.FindOwn(ctx, client.ObjectKeyFromObject(desired), current); err != nil {
			return err
		}
		applied, err := p.apply(ctx, p.engine.Client, desired, current)
		if err != nil {
			return err
		}
		if applied {
			p.wrote(current)
		}
		reflect.ValueOf(desired).Elem().Set(reflect.ValueOf(current).Elem())
	}
	return nil
}

// LabelsElsewhere are those of the running handler's objects where they may be outside the owner's namespace.
func (p *Pass[O]) LabelsElsewhere() map[string]string {
	return labels.Merge(p.Labels(), labels.Set{v1alpha1.LabelNamespace: p.Owner.GetNamespace()})
}

// Edit changes an object that is not the handler's own, such as the owner, provided that it is still as it was read.
func (p *Pass[O]) Edit(ctx context.Context, object client.Object, change func()) error {
	before := object.DeepCopyObject().(client.Object)
	if change(); utilities.Same(before, object) {
		return nil
	}
	err := p.Change(func() error {
		return p.engine.Client.Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	if err != nil {
		// Later handlers must not act on what was never stored.
		reflect.ValueOf(object).Elem().Set(reflect.ValueOf(before).Elem())
		return fmt.Errorf("editing %s: %w", describe(object), err)
	}
	p.wrote(object)
	return nil
}

// Delete removes an object that the handler has read, whatever its labels.
func (p *Pass[O]) Delete(ctx context.Context, object client.Object) error {
	return p.delete(ctx, p.engine.Client, object)
}

// Writer is for a request that no other method makes. It belongs inside Change.
func (p *Pass[O]) Writer() client.Client { return p.engine.Client }
