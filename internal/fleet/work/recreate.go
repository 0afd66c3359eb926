package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

func (o *desiredObject) mayBeRecreated() bool {
	return annotationOf(o.content, v1alpha1.AnnotationRecreate) == "true"
}

// isValidAsNewObject reports whether the API server would accept the manifest if the object didn't exist.
// It validates a new object before it looks whether the name is taken.
func (e *execution) isValidAsNewObject(ctx context.Context, object *desiredObject) bool {
	return client.IgnoreAlreadyExists(e.Cluster.Create(ctx, object.body(), client.DryRunAll, client.FieldValidation("Strict"))) == nil
}

// immutableFieldError names the fields in the API server's refusal, and quotes none of their values.
func immutableFieldError(refusal error) error {
	var fields []string
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			fields = append(fields, cause.Field)
		}
	}
	slices.Sort(fields)
	return fmt.Errorf(`the manifest changes an immutable field (%s). To let the Work delete the object and create it again, `+
		`add the annotation %s: "true" to the manifest`, strings.Join(slices.Compact(fields), ", "), v1alpha1.AnnotationRecreate)
}

// recreate deletes an object and creates it again, if the Work would also be allowed to prune it.
func (e *execution) recreate(
	ctx context.Context, object *desiredObject, current *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	const cannot = "it must be deleted and created again, but "
	metadata := metadataOf(current)
	// The manifest's own annotation decides. It could not be applied, so the object may not have it.
	if object.Prune != "" {
		metav1.SetMetaDataAnnotation(&metadata.ObjectMeta, v1alpha1.AnnotationPrune, object.Prune)
	}
	protected, err := e.isProtected(ctx, object.inventoryEntry, metadata)
	switch {
	case err != nil:
		return nil, err
	case !e.createdByWork(metadata):
		return nil, errors.New(cannot + "no Work created it: delete it by hand")
	case protected:
		return nil, fmt.Errorf(cannot+`it is protected: delete it by hand, or give its manifest the annotation %s: "true"`,
			v1alpha1.AnnotationPrune)
	case e.sharedWithAnotherWork(metadata):
		return nil, errors.New(cannot + "another Work delivers it too: delete it by hand")
	case e.containsAny(object.objectID, e.inventory.entries):
		return nil, errors.New(cannot + "that would delete other objects of the Work: delete it by hand")
	}
	if metadata.DeletionTimestamp == nil {
		if err := e.deleteObject(ctx, object.objectID, metadata); err != nil {
			return nil, err
		}
	}
	remaining, err := e.findMetadata(ctx, current.GroupVersionKind(), object.key())
	if err != nil {
		return nil, err
	}
	if remaining != nil {
		return nil, errors.New("the Work will create it again when its deletion has finished")
	}
	return e.create(ctx, object)
}
