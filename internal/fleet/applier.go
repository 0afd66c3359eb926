package fleet

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	rschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	workManagerPrefix = "tenon-work-"
	// wholeWork stands in a Failure that is no single object's.
	wholeWork = "the Work"
)

// Applier carries out Orders on one cluster, for the hub and for the agent alike.
type Applier struct {
	Cluster client.Client
	// ClusterID is the one that the cluster has now.
	ClusterID string
	// Home holds the inventories.
	Home string
	// Confined makes Home the namespace of a manifest that names none, in place of "default".
	Confined bool
}

// Carry does all of an order that it can.
func (a Applier) Carry(ctx context.Context, order Order) Result {
	j := &job{Applier: a, order: order, applied: sets.New[types.UID](), claimOwners: map[string]sets.Set[types.UID]{}, result: Result{Revision: order.Revision()}}
	if err := j.run(ctx); err != nil {
		j.fail(wholeWork, err)
	}
	return j.result.bounded()
}

// Answer is Carry for an agent, which meets the same order many times. Unless it is to repair drift, it passes over
// an order that it has answered. The result keeps the earlier deletions that the hub has yet to announce.
func (a Applier) Answer(ctx context.Context, order Order, earlier Result, repair bool) Result {
	earlier.Deleted = earlier.DeletedAfter(order.Announced)
	// A second removal would find no inventory, and so would no longer report what the first one left behind.
	removed := order.Action != ActionApply && earlier.Fulfils(order)
	if removed || !repair && earlier.Revision == order.Revision() {
		return earlier
	}
	result := a.Carry(ctx, order)
	result.Deleted = slices.Concat(earlier.Deleted, result.Deleted)
	return result.bounded()
}

// job is one order, while it is carried out.
type job struct {
	Applier
	order     Order
	inventory *inventory
	// applied has the objects that this job has applied.
	applied sets.Set[types.UID]
	// claimOwners has the results of findClaimOwners, by namespace.
	claimOwners map[string]sets.Set[types.UID]
	result      Result
}

func (j *job) fail(object string, cause error) {
	j.result.Failures = append(j.result.Failures, Failure{object, cause.Error()})
}

func (j *job) manager() string { return workManagerPrefix + j.order.ID }

func (j *job) run(ctx context.Context) (err error) {
	if j.order.ClusterID != "" && j.order.ClusterID != j.ClusterID {
		return fmt.Errorf("it is meant for the cluster with the ID %s, and this cluster's ID is %q", j.order.ClusterID, j.ClusterID)
	}
	if j.inventory, err = readInventory(ctx, j.Cluster, client.ObjectKey{Namespace: j.Home, Name: j.manager()}); err != nil {
		return err
	}
	if last := j.inventory.revision; last != "" && len(j.order.Known) > 0 && !slices.Contains(j.order.Known, last) {
		for i := range j.inventory.records {
			j.inventory.records[i].UnknownToHub = true
		}
	}
	switch j.order.Action {
	case ActionApply:
		return j.converge(ctx)
	case ActionDelete:
		if remaining := j.prune(ctx, j.inventory.records, nil); len(j.result.Failures) > 0 {
			return j.inventory.store(ctx, remaining)
		}
		return j.inventory.store(ctx, nil)
	case ActionOrphan:
		return j.inventory.store(ctx, nil)
	}
	return fmt.Errorf("the action %.16q is unknown: upgrade the agent", j.order.Action)
}

func (j *job) converge(ctx context.Context) error {
	manifests, err := unpack(j.order.Bundle)
	if err != nil {
		return err
	}
	namespace := metav1.NamespaceDefault
	if j.Confined {
		namespace = j.Home
	}
	objects, failures := identify(manifests, namespace)
	j.result.Failures = failures

	var wanted []record
	listed := sets.New[entry]()
	for _, object := range objects {
		wanted = append(wanted, object.record)
		listed.Insert(object.entry)
	}
	dropped := slices.DeleteFunc(slices.Clone(j.inventory.records), func(r record) bool { return listed.Has(r.entry) })
	if len(objects) == 0 && len(failures) == 0 && len(dropped) > 0 {
		j.fail(wholeWork, errNoManifests)
	}

	// An object is listed before it is made, so that none is ever forgotten.
	j.inventory.revision = j.order.Revision()
	if err := j.inventory.store(ctx, slices.Concat(wanted, dropped)); err != nil {
		return err
	}
	var definedUntil time.Time
	for _, object := range objects {
		if err := j.apply(ctx, object, definedUntil); err != nil {
			if object.confidential {
				err = withoutValues(err)
			}
			j.fail(object.String(), err)
		} else if object.Kind == "CustomResourceDefinition" {
			definedUntil = time.Now().Add(5 * time.Second)
		}
	}
	return j.inventory.store(ctx, slices.Concat(wanted, j.prune(ctx, dropped, wanted)))
}

var errNoManifests = errors.New("it has no manifests, so it deletes nothing: put them back or, to delete their objects, delete the Work")

// apply marks only an object that it creates: one that was there before is changed, but never deleted.
// Until definedUntil, an unknown kind may be one whose CRD was just applied.
func (j *job) apply(ctx context.Context, object workObject, definedUntil time.Time) error {
	kind, key := object.content.GroupVersionKind(), client.ObjectKey{Namespace: object.Namespace, Name: object.Name}
	current, err := j.find(ctx, kind, key)
	for meta.IsNoMatchError(err) && time.Now().Before(definedUntil) {
		time.Sleep(100 * time.Millisecond)
		current, err = j.find(ctx, kind, key)
	}
	if err != nil {
		return err
	}
	desired := withoutExportedFields(object.content)
	desired.SetNamespace(object.Namespace)

	if current == nil {
		return j.create(ctx, desired)
	}
	if j.createdByWork(current) {
		if err := markCreated(desired, current.UID); err != nil {
			return err
		}
	}
	return j.send(ctx, desired)
}

// create takes two writes, because the second half of the mark is the UID that the first write gives the object.
func (j *job) create(ctx context.Context, desired *unstructured.Unstructured) error {
	created := desired.DeepCopy()
	// No object has version 1, so this fails if someone else has created the object since it was found absent.
	created.SetResourceVersion("1")
	if err := markCreated(created, ""); err != nil {
		return err
	}
	if err := j.send(ctx, created); err != nil {
		return err
	}
	if err := markCreated(desired, created.GetUID()); err != nil {
		return err
	}
	return j.send(ctx, desired)
}

// send applies an object, and replaces it with the server's answer.
func (j *job) send(ctx context.Context, object *unstructured.Unstructured) error {
	if err := j.Cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(j.manager()), client.ForceOwnership); err != nil {
		return err
	}
	j.applied.Insert(object.GetUID())
	return nil
}

var fieldPath = regexp.MustCompile(`(?:^|\s)(\.[-.\w]+): `)

// withoutValues keeps of a refusal only the fields that it names, since the rest may quote them.
func withoutValues(err error) error {
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	if !refused || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") {
		return err
	}
	var named []string
	if details := refusal.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			named = append(named, cause.Field)
		}
	}
	if path := fieldPath.FindStringSubmatch(err.Error()); path != nil {
		named = append(named, path[1])
	}
	return fmt.Errorf("refused (%d) at %q; as it comes from a Secret, apply it by hand to see why", refusal.ErrStatus.Code, named)
}

// find returns nil for an object that is absent.
func (j *job) find(ctx context.Context, kind rschema.GroupVersionKind, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(kind)
	if err := j.Cluster.Get(ctx, key, found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	found.SetGroupVersionKind(kind)
	return found, nil
}
