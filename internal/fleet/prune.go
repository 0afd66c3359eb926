package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	rschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/api/v1alpha1"
)

// LeftBehind is an object that a Work created, no longer delivers, and has not deleted.
type LeftBehind struct {
	Object string     `json:"object"`
	Reason KeepReason `json:"reason"`
}

// KeepReason says why a Work has not deleted an object.
type KeepReason string

// The reasons to keep an object.
const (
	KeepProtected      KeepReason = "Protected"
	KeepHoldsObjects   KeepReason = "HoldsObjects"
	KeepManifestFailed KeepReason = "ManifestFailed"
	KeepUnknownToHub   KeepReason = "UnknownToHub"
)

// Explanation is the reason as a sentence. It is empty for an unknown reason.
func (r KeepReason) Explanation() string {
	switch r {
	case KeepProtected:
		return `its manifest did not have the annotation ` + v1alpha1.AnnotationPrune + `: "true". Delete the object by hand when it is no longer needed`
	case KeepHoldsObjects:
		return "deleting it would also delete objects that the Work still delivers, or has left behind"
	case KeepManifestFailed:
		return "the Work deletes nothing while one of its manifests fails, or one of its sources is empty"
	case KeepUnknownToHub:
		return "the hub has no record of delivering it, as happens after a restore from an older backup. Put its manifest back in the Work, or delete the object by hand"
	}
	return ""
}

// ReasonDeleted is that of the Event for each object that a Work deletes.
const ReasonDeleted = "Deleted"

var (
	namespaceKind = rschema.GroupKind{Kind: "Namespace"}
	crdKind       = rschema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	// dataKinds are those whose deletion erases users' data.
	dataKinds = []rschema.GroupKind{
		namespaceKind, crdKind, {Kind: "PersistentVolumeClaim"}, {Kind: "PersistentVolume"},
		{Group: v1alpha1.GroupVersion.Group, Kind: "TenantControlPlane"}, {Group: v1alpha1.GroupVersion.Group, Kind: "DataStore"},
	}
)

// is ignores case, because a client finds the Namespace when it is asked for the kind "namespace".
func (e entry) is(kind rschema.GroupKind) bool {
	return e.Group == kind.Group && strings.EqualFold(e.Kind, kind.Kind)
}

// protectedWith reports whether the object must stay, given this value of AnnotationPrune.
func (e entry) protectedWith(prune string) bool {
	if prune != "" {
		return prune != "true"
	}
	return slices.ContainsFunc(dataKinds, e.is)
}

// prune deletes the dropped objects that may be deleted. It returns those that the inventory must go on listing.
func (j *job) prune(ctx context.Context, dropped, wanted []record) (remaining []record) {
	// A manifest that fails may be the very one that a dropped object stands for, or its replacement.
	failing := len(j.result.Failures) > 0
	// Namespaces and CRDs come last, when it is known which of their objects stay.
	dropped = slices.SortedStableFunc(slices.Values(dropped), func(a, b record) int { return cmp.Compare(a.rank(), b.rank()) })
	for _, r := range slices.Backward(dropped) {
		current, err := j.findRecorded(ctx, r.entry)
		// Two records may name one object, for example if they differ in the namespace of a kind that has none.
		if err == nil && (current == nil || j.applied.Has(current.UID) || current.DeletionTimestamp != nil || !j.createdByWork(current)) {
			continue
		}
		var keep KeepReason
		switch {
		case err != nil:
		case r.UnknownToHub:
			keep = KeepUnknownToHub
		case failing:
			keep = KeepManifestFailed
		default:
			keep, err = j.drop(ctx, r, current, wanted, remaining)
		}
		if err != nil {
			j.fail(r.String(), err)
		} else if keep != "" {
			// The list is cut at its end, so Namespaces and CRDs go to its start.
			j.result.LeftBehind = slices.Insert(j.result.LeftBehind, 0, LeftBehind{r.String(), keep})
		}
		if err != nil || keep != "" {
			remaining = append(remaining, r)
		}
	}
	return remaining
}

// drop deletes one object, gives it up to another Work, or returns the reason to keep it.
func (j *job) drop(ctx context.Context, r record, current *metav1.PartialObjectMetadata, wanted, remaining []record) (KeepReason, error) {
	// Protection comes before sharing: the other Work may be long gone, and giving up this Work's fields would then empty the object.
	if r.protectedWith(r.Prune) || r.protectedWith(current.Annotations[v1alpha1.AnnotationPrune]) {
		return KeepProtected, nil
	}
	if r.Prune != "true" {
		if owns, err := j.ownsClaim(ctx, current); owns || err != nil {
			return KeepProtected, err
		}
	}
	switch {
	case j.sharedWithAnotherWork(current):
		return "", j.release(ctx, current)
	case j.holdsAny(r.entry, wanted), j.holdsAny(r.entry, remaining):
		return KeepHoldsObjects, nil
	}
	return "", j.delete(ctx, r.entry, current)
}

// findRecorded returns nil if the object is absent, or the cluster does not have its kind.
func (j *job) findRecorded(ctx context.Context, e entry) (*metav1.PartialObjectMetadata, error) {
	mapping, err := j.mapping(e)
	if meta.IsNoMatchError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return j.find(ctx, mapping.GroupVersionKind, client.ObjectKey{Namespace: e.Namespace, Name: e.Name})
}

func (j *job) mapping(e entry) (*meta.RESTMapping, error) {
	return j.Cluster.RESTMapper().RESTMapping(rschema.GroupKind{Group: e.Group, Kind: e.Kind})
}

// holdsAny reports whether deleting a Namespace or a CRD would take one of the objects along.
func (j *job) holdsAny(container entry, objects []record) bool {
	if !container.is(namespaceKind) && !container.is(crdKind) {
		return false
	}
	return slices.ContainsFunc(objects, func(object record) bool {
		mapping, err := j.mapping(object.entry)
		switch {
		case err != nil:
			return !meta.IsNoMatchError(err)
		case container.is(crdKind):
			return mapping.Resource.GroupResource().String() == container.Name
		}
		return mapping.Scope.Name() == meta.RESTScopeNameNamespace && object.Namespace == container.Name
	})
}

// release gives up this Work's fields, so that the last Work that has the object deletes it.
// If the object would be invalid without them, it stays for good.
func (j *job) release(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(object.GroupVersionKind())
	empty.SetNamespace(object.Namespace)
	empty.SetName(object.Name)
	// With a UID, the apply can't create an empty object in place of one that has just been deleted.
	empty.SetUID(object.UID)
	if err := j.Cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(empty), client.FieldOwner(j.manager())); !apierrors.IsInvalid(err) {
		return err
	}
	return nil
}

// delete also leaves an Event on the member, where it can be read while the hub is out of reach.
func (j *job) delete(ctx context.Context, e entry, object *metav1.PartialObjectMetadata) error {
	uid := object.UID
	if err := j.Cluster.Delete(ctx, object, client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil {
		return client.IgnoreNotFound(err)
	}
	j.result.Deleted = append(j.result.Deleted, Deletion{e.String(), uid})

	inventory, now := j.inventory.stored, metav1.Now()
	event := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: inventory.Namespace, GenerateName: inventory.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "ConfigMap", Namespace: inventory.Namespace, Name: inventory.Name, UID: inventory.UID},
		Type:           corev1.EventTypeNormal, Reason: ReasonDeleted, Message: fmt.Sprintf("a Work deleted %s", e),
		Source: corev1.EventSource{Component: v1alpha1.FieldManager}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if err := j.Cluster.Create(ctx, event); err != nil {
		log.FromContext(ctx).Error(err, "making the Event for a deletion", "object", e.String())
	}
	return nil
}
