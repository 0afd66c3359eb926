package work

import (
	"context"
	"encoding/base64"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
)

// crdWait is how long the API server may take to serve a kind after its CRD was applied.
const crdWait = 5 * time.Second

// applyAll applies each object, unless the Monitor has seen no change to it, and adds its health to the result.
func (e *execution) applyAll(ctx context.Context, objects []desiredObject) {
	var crdDeadline time.Time
	for i := range objects {
		object := &objects[i]
		seen, unchanged := e.unchanged[object.objectID]
		if !unchanged {
			var err error
			if seen, err = e.applyAndObserve(ctx, object, crdDeadline); err != nil {
				e.failObject(object, err)
				continue
			}
			if object.hasKind(crdKind) {
				crdDeadline = time.Now().Add(crdWait)
			}
		}
		e.applied.Insert(seen.uid)
		e.observed[object.objectID] = seen
		if seen.problem != nil {
			e.result.Unhealthy = append(e.result.Unhealthy, *seen.problem)
		}
	}
}

func (e *execution) failObject(object *desiredObject, err error) {
	if object.confidential {
		err = redactValues(err)
	}
	failure := Failure{Object: e.describe(object.objectID), Message: err.Error(), Conflict: isConflictWithWork(err)}
	e.result.Failures = append(e.result.Failures, failure)
}

// applyAndObserve waits for an unknown kind until crdDeadline, because that kind's CRD may just have been applied.
func (e *execution) applyAndObserve(ctx context.Context, object *desiredObject, crdDeadline time.Time) (observation, error) {
	kind := object.content.GroupVersionKind()
	mapping, err := e.Cluster.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	for meta.IsNoMatchError(err) && time.Now().Before(crdDeadline) {
		time.Sleep(100 * time.Millisecond)
		mapping, err = e.Cluster.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return observation{}, err
	}
	seen := e.Monitor.startObserving(mapping, object.key())
	var applied *unstructured.Unstructured
	// Each write has a precondition, which fails if the object is created, edited or deleted at the same moment.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() (err error) {
		applied, err = e.applyObject(ctx, object)
		return err
	})
	switch {
	case err != nil:
		return observation{}, err
	case applied == nil:
		seen.problem = e.problemOfDeletedJob(object)
	default:
		seen.uid, seen.resourceVersion, seen.problem = applied.GetUID(), applied.GetResourceVersion(), e.problemOf(object, applied)
		object.JobRun.Failed = object.jobHasRun() && seen.problem != nil && seen.problem.Final
	}
	return seen, nil
}

// applyObject returns the object as the API server has it afterwards. It returns nil for a Job that has run and has been deleted.
// It annotates only the objects that a Work creates. An object that existed before is changed, but never deleted.
func (e *execution) applyObject(ctx context.Context, object *desiredObject) (*unstructured.Unstructured, error) {
	current := &unstructured.Unstructured{}
	current.SetGroupVersionKind(object.content.GroupVersionKind())
	err := e.Cluster.Get(ctx, object.key(), current)
	absent := apierrors.IsNotFound(err)
	switch {
	case err != nil && !absent:
		return nil, err
	case object.jobHasRun() && (absent || current.GetDeletionTimestamp() != nil):
		return nil, nil
	case absent:
		return e.create(ctx, object)
	case object.supersedesFinishedJob(current):
		return e.recreate(ctx, object, current)
	}
	applied, err := e.update(ctx, object, current)
	if err == nil && object.takesOverJob(current) {
		object.noteJobRun()
	}
	if apierrors.IsInvalid(err) && e.isValidAsNewObject(ctx, object) {
		if !object.mayBeRecreated() {
			return nil, immutableFieldError(err)
		}
		return e.recreate(ctx, object, current)
	}
	return applied, err
}

// create takes two writes, because AnnotationWorkUID holds the UID that the object gets from the first write.
func (e *execution) create(ctx context.Context, object *desiredObject) (*unstructured.Unstructured, error) {
	created := object.body()
	created.SetResourceVersion(kube.VersionOfAbsent)
	if err := annotateCreated(created, ""); err != nil {
		return nil, err
	}
	if err := kube.Apply(ctx, e.Cluster, e.fieldManager(), created, created); err != nil {
		return nil, err
	}
	object.noteJobRun()
	desired := object.body()
	desired.SetUID(created.GetUID())
	if err := annotateCreated(desired, created.GetUID()); err != nil {
		return nil, err
	}
	return desired, kube.Apply(ctx, e.Cluster, e.fieldManager(), desired, desired)
}

func (e *execution) update(
	ctx context.Context, object *desiredObject, current *unstructured.Unstructured,
) (*unstructured.Unstructured, error) {
	desired := object.body()
	// With a UID, the apply can't bring back an object that has just been deleted.
	desired.SetUID(current.GetUID())
	if e.createdByWork(metadataOf(current)) {
		if err := annotateCreated(desired, current.GetUID()); err != nil {
			return nil, err
		}
	}
	if err := e.checkConflicts(ctx, desired, current); err != nil {
		return nil, err
	}
	repair := kube.ListRepair{Manifest: desired, Manager: e.fieldManager(), Respects: isWorkManager, AppliedBefore: e.isRepair}
	var repairErr error
	if err := kube.Edit(ctx, e.Cluster, current, func() { repairErr = repair.TakeEditedItems(current) }); err != nil {
		return nil, err
	}
	if repairErr != nil {
		return nil, repairErr
	}
	return desired, kube.Apply(ctx, e.Cluster, e.fieldManager(), desired, desired)
}

// body returns the object as it is sent to the API server.
func (o *desiredObject) body() *unstructured.Unstructured {
	body := withoutExportedFields(o.content)
	body.SetNamespace(o.Namespace)
	if o.hasKind(secretKind) {
		foldStringData(body)
	}
	return body
}

// foldStringData moves a Secret's stringData into its data. The API server doesn't store stringData, so it could neither tell
// whether two Works agree on a key, nor remove a key that has left the manifest. A malformed Secret is left for the API server to refuse.
func foldStringData(secret *unstructured.Unstructured) {
	texts, _, textsErr := unstructured.NestedStringMap(secret.Object, "stringData")
	if textsErr != nil || len(texts) == 0 {
		return
	}
	for key, text := range texts {
		if unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString([]byte(text)), "data", key) != nil {
			return
		}
	}
	delete(secret.Object, "stringData")
}

func metadataOf(object *unstructured.Unstructured) *metav1.PartialObjectMetadata {
	metadata := meta.AsPartialObjectMetadata(object)
	metadata.SetGroupVersionKind(object.GroupVersionKind())
	return metadata
}

// findMetadata returns nil if the object is absent.
func (e *execution) findMetadata(
	ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey,
) (*metav1.PartialObjectMetadata, error) {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	if err := e.Cluster.Get(ctx, key, object); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	object.SetGroupVersionKind(kind)
	return object, nil
}
