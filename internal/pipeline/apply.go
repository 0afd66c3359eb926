package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// ApplyTo keeps objects in another cluster, as the Object shape does in this one.
// Their labels don't name the owner, whose name may change in a restore.
// If any of them is somebody else's, none is written.
func (p *Pass[O]) ApplyTo(ctx context.Context, cluster client.Client, objects ...client.Object) error {
	current := make([]client.Object, len(objects))
	for i, desired := range objects {
		current[i] = blank(desired)
		found, err := find(ctx, cluster, client.ObjectKeyFromObject(desired), current[i])
		if err != nil {
			return err
		}
		if found && !utilities.Managed(current[i].GetLabels()) {
			return Stall("Conflict", "%s already exists inside the cluster and is not ours to change: remove it or, to hand it over, label it %s=%s",
				describe(desired), v1alpha1.LabelManagedBy, v1alpha1.ManagedBy)
		}
	}
	for i, desired := range objects {
		desired.SetLabels(labels.Merge(desired.GetLabels(), labels.Set{
			v1alpha1.LabelManagedBy: v1alpha1.ManagedBy,
			v1alpha1.LabelResource:  p.pipeline.running.name,
		}))
		if _, err := p.apply(ctx, cluster, desired, current[i]); err != nil {
			return err
		}
	}
	return nil
}

// RemoveFrom deletes from another cluster, last first, those of the objects that the running handler has put there.
func (p *Pass[O]) RemoveFrom(ctx context.Context, cluster client.Client, objects ...client.Object) error {
	for _, named := range slices.Backward(objects) {
		current := blank(named)
		found, err := find(ctx, cluster, client.ObjectKeyFromObject(named), current)
		if err == nil && found && utilities.Managed(current.GetLabels()) && current.GetLabels()[v1alpha1.LabelResource] == p.pipeline.running.name {
			err = p.delete(ctx, cluster, current)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// apply writes desired unless current, which is empty for a missing object, already is that. It then updates current.
//
// Values are never compared, so neither the server's defaults nor an admission webhook's changes look like drift.
// A change of ours shows in the checksum. Anyone else's edit takes the field from our manager, and shows in that.
func (p *Pass[O]) apply(ctx context.Context, cluster client.Client, desired, current client.Object) (applied bool, err error) {
	p.Mirror().Move(desired)
	intent, checksum, err := intentOf(cluster, desired)
	if err != nil {
		return false, fmt.Errorf("rendering %s: %w", describe(desired), err)
	}
	if current.GetAnnotations()[v1alpha1.AnnotationChecksum] == checksum && stillOurs(intent, current) {
		return false, nil
	}
	// No object has version 1, so an apply that meant to create fails on whatever has appeared since the read.
	intent.SetResourceVersion(cmp.Or(current.GetResourceVersion(), "1"))
	return true, p.Change(func() error {
		err := cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(intent),
			client.FieldOwner(v1alpha1.FieldManager), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("applying %s: %w", describe(desired), err)
		}
		return runtime.DefaultUnstructuredConverter.FromUnstructured(intent.Object, current)
	})
}

// intentOf turns a typed object into the body of an apply, annotated with its own checksum.
func intentOf(cluster client.Client, object client.Object) (*unstructured.Unstructured, string, error) {
	kind, err := cluster.GroupVersionKindFor(object)
	if err != nil {
		return nil, "", err
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return nil, "", err
	}
	delete(fields, "status")
	intent := &unstructured.Unstructured{Object: fields}
	intent.SetGroupVersionKind(kind)
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, "", err
	}
	checksum := utilities.Checksum(encoded)
	intent.SetAnnotations(labels.Merge(intent.GetAnnotations(), labels.Set{v1alpha1.AnnotationChecksum: checksum}))
	return intent, checksum, nil
}
