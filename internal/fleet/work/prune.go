package work

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
)

// AgentVersion tells the hub that an agent reports health, and has the safeguards in this file.
// An agent of the first release does neither.
const AgentVersion = 2

// ReasonDeleted is the reason of the Event for each object that a Work deletes.
const ReasonDeleted = "Deleted"

// dataKinds are the kinds whose deletion erases users' data.
var dataKinds = []schema.GroupKind{
	namespaceKind,
	crdKind,
	{Kind: "PersistentVolumeClaim"},
	{Kind: "PersistentVolume"},
	{Group: v1alpha1.GroupVersion.Group, Kind: "TenantControlPlane"},
	{Group: v1alpha1.GroupVersion.Group, Kind: "DataStore"},
}

// isProtected reports whether the object must not be deleted, given this value of AnnotationPrune.
// Without the annotation, only the dataKinds are protected.
func (id objectID) isProtected(prune string) bool {
	if prune != "" {
		return prune != "true"
	}
	return slices.ContainsFunc(dataKinds, id.hasKind)
}

// prune deletes the stale objects, which have left the Work, as far as that is safe.
// It returns the entries that must stay in the inventory.
func (e *execution) prune(ctx context.Context, stale, desired []inventoryEntry) (remaining []inventoryEntry) {
	// A failing manifest may be a stale object's own manifest, or that of its replacement.
	manifestFailed := len(e.result.Failures) > 0
	// Namespaces and CRDs are pruned last, when it is known which of their objects stay.
	stale = slices.SortedStableFunc(slices.Values(stale), func(a, b inventoryEntry) int {
		return cmp.Compare(a.applyOrder(), b.applyOrder())
	})
	for _, entry := range slices.Backward(stale) {
		current, err := e.findByID(ctx, entry.objectID)
		if err == nil && !e.isPruneCandidate(current) {
			continue
		}
		var reason KeepReason
		switch {
		case err != nil:
		case entry.UnknownToHub:
			reason = KeepUnknownToHub
		case manifestFailed:
			reason = KeepManifestFailed
		default:
			reason, err = e.pruneObject(ctx, entry, current, desired, remaining)
		}
		if err != nil {
			e.fail(e.describe(entry.objectID), err)
			remaining = append(remaining, entry)
		} else if reason != "" {
			// A long list is cut at its end, so Namespaces and CRDs go to its start.
			e.result.LeftBehind = slices.Insert(e.result.LeftBehind, 0, LeftBehind{Object: e.describe(entry.objectID), Reason: reason})
			remaining = append(remaining, entry)
		}
	}
	return remaining
}

// isPruneCandidate reports whether a stale entry's object still exists, and is the Work's to delete.
// It may just have been applied under another entry, for example one that differs in the namespace of a cluster-scoped kind.
func (e *execution) isPruneCandidate(current *metav1.PartialObjectMetadata) bool {
	return current != nil && !e.applied.Has(current.UID) && current.DeletionTimestamp == nil && e.createdByWork(current)
}

// pruneObject deletes one object, releases it to another Work, or returns the reason to leave it behind.
func (e *execution) pruneObject(
	ctx context.Context, entry inventoryEntry, current *metav1.PartialObjectMetadata, desired, remaining []inventoryEntry,
) (KeepReason, error) {
	// Protection is checked before sharing. The other Work may be long gone, and releasing the fields would then empty the object.
	if protected, err := e.isProtected(ctx, entry, current); protected || err != nil {
		return KeepProtected, err
	}
	switch {
	case e.sharedWithAnotherWork(current):
		return "", e.releaseFields(ctx, current)
	case e.containsAny(entry.objectID, desired), e.containsAny(entry.objectID, remaining):
		return KeepHoldsObjects, nil
	}
	return "", e.deleteObject(ctx, entry.objectID, current)
}

// isProtected reports whether the object's kind, its annotation or a volume claim that it owns forbids its deletion.
func (e *execution) isProtected(ctx context.Context, entry inventoryEntry, current *metav1.PartialObjectMetadata) (bool, error) {
	if entry.isProtected(entry.Prune) || entry.isProtected(pruneSetting(current.Annotations)) {
		return true, nil
	}
	if entry.Prune == "true" {
		return false, nil
	}
	return e.ownsVolumeClaim(ctx, current)
}

// findByID returns nil if the object is absent, or if the cluster doesn't serve its kind.
func (e *execution) findByID(ctx context.Context, id objectID) (*metav1.PartialObjectMetadata, error) {
	mapping, err := e.restMapping(id)
	if meta.IsNoMatchError(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return e.findMetadata(ctx, mapping.GroupVersionKind, id.key())
}

func (e *execution) restMapping(id objectID) (*meta.RESTMapping, error) {
	return e.Cluster.RESTMapper().RESTMapping(schema.GroupKind{Group: id.Group, Kind: id.Kind})
}

// containsAny reports whether container is a Namespace or a CRD whose deletion would also delete one of the objects.
// If API discovery fails, it assumes so.
func (e *execution) containsAny(container objectID, objects []inventoryEntry) bool {
	return container.isContainer() && slices.ContainsFunc(objects, func(object inventoryEntry) bool {
		mapping, err := e.restMapping(object.objectID)
		switch {
		case err != nil:
			return !meta.IsNoMatchError(err)
		case container.hasKind(crdKind):
			return mapping.Resource.GroupResource().String() == container.Name
		}
		return mapping.Scope.Name() == meta.RESTScopeNameNamespace && object.Namespace == container.Name
	})
}

// releaseFields removes this Work from the object's field managers, so that the last Work to deliver the object deletes it.
// If the object would be invalid without this Work's fields, it keeps them and is never deleted.
func (e *execution) releaseFields(ctx context.Context, object *metav1.PartialObjectMetadata) error {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(object.GroupVersionKind())
	empty.SetNamespace(object.Namespace)
	empty.SetName(object.Name)
	// With a UID, the apply can't create an empty object in place of one that has just been deleted.
	empty.SetUID(object.UID)
	err := kube.Apply(ctx, e.Cluster, e.fieldManager(), empty, empty)
	if apierrors.IsInvalid(err) {
		return nil
	}
	return err
}

// deleteObject adds the object to the result's deletions only if this request is the one that deleted it.
func (e *execution) deleteObject(ctx context.Context, id objectID, object *metav1.PartialObjectMetadata) error {
	uid := object.UID
	err := e.Cluster.Delete(ctx, object, client.Preconditions{UID: &uid}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	e.result.Deleted = append(e.result.Deleted, Deletion{Object: e.describe(id), UID: uid})
	e.recordDeletionEvent(ctx, id)
	return nil
}

// recordDeletionEvent leaves an Event on the member cluster, where it can be read while the hub is unreachable.
func (e *execution) recordDeletionEvent(ctx context.Context, id objectID) {
	configMap, now := e.inventory.configMap, metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: configMap.Namespace, GenerateName: configMap.Name + "."},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: "v1",
			Kind:       "ConfigMap",
			Namespace:  configMap.Namespace,
			Name:       configMap.Name,
			UID:        configMap.UID,
		},
		Type:           corev1.EventTypeNormal,
		Reason:         ReasonDeleted,
		Message:        fmt.Sprintf("a Work deleted %s", e.describe(id)),
		Source:         corev1.EventSource{Component: v1alpha1.FieldManager},
		FirstTimestamp: now,
		LastTimestamp:  now,
		Count:          1,
	}
	if err := e.Cluster.Create(ctx, event); err != nil {
		log.FromContext(ctx).Error(err, "recording the Event for a deletion", "object", id.String())
	}
}
