package work

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// workManagerPrefix, followed by an order's ID, names both the Work's field manager and its inventory.
const workManagerPrefix = "tenon-work-"

var errNoManifests = errors.New("it has no manifests, so it deletes nothing: put them back or, to delete their objects, delete the Work")

// Applier executes orders on one member cluster. The hub uses it when it connects to the cluster itself, and so does an agent.
type Applier struct {
	Cluster client.Client
	// ClusterID is the cluster's current ID.
	ClusterID string
	// Namespace is the namespace that holds the inventories.
	Namespace string
	// Confined puts an object whose manifest names no namespace beside the inventories, and not in "default".
	Confined bool
	// Owners has the owner of each Work that is being delivered to the cluster, by the ID of its order.
	Owners map[string]Owner
	// Monitor, if set, watches the applied objects.
	Monitor *Monitor
}

// execute leaves out the unchanged objects. An object that fails doesn't stop the others from being applied.
func (a Applier) execute(ctx context.Context, order Order, unchanged observations) Result {
	e := &execution{
		Applier:     a,
		order:       order,
		unchanged:   unchanged,
		observed:    observations{},
		applied:     sets.New[types.UID](),
		claimOwners: map[string]sets.Set[types.UID]{},
		result:      Result{Revision: order.Revision(), HealthChecked: order.Action == ActionApply},
	}
	if err := e.run(ctx); err != nil {
		e.fail(wholeWork, err)
	}
	a.Monitor.endExecution(order.ID, e.observed)
	return e.result
}

// Sync executes an order, which it may have seen many times. If the order already has a result, Sync applies only the objects
// that the Monitor has seen change, unless applyAll is set.
// The new result keeps the previous deletions for which the hub has yet to record an Event.
func (a Applier) Sync(ctx context.Context, order Order, previous Result, applyAll bool) Result {
	previous.Deleted = previous.DeletedAfter(order.LastEventUID)
	// A removal is never repeated: it would find no inventory, and so would not report what the first one left behind.
	removed := order.Action != ActionApply && previous.Fulfils(order)
	applyAll = applyAll || previous.Revision != order.Revision()
	if removed || !applyAll && !a.Monitor.HasChanged(order.ID) {
		return previous
	}
	unchanged := a.Monitor.beginExecution(order.ID)
	if applyAll {
		unchanged = nil
	}
	result := a.execute(ctx, order, unchanged)
	result.Deleted = slices.Concat(previous.Deleted, result.Deleted)
	return result.Sanitized()
}

// SyncAll executes all of an agent's orders, and returns their results. Each map's key is the name of a Work.
func (a Applier) SyncAll(ctx context.Context, orders map[string]Order, previous map[string]Result, applyAll bool) map[string]Result {
	a.Owners = map[string]Owner{}
	for _, order := range orders {
		if order.Action == ActionApply {
			a.Owners[order.ID] = order.Owner
		}
	}
	results := map[string]Result{}
	for _, name := range ByPrecedence(orders) {
		results[name] = a.Sync(ctx, orders[name], previous[name], applyAll)
	}
	a.Monitor.Retain(sets.KeySet(a.Owners))
	return results
}

// execution is the state of one order while an Applier executes it.
type execution struct {
	Applier
	order     Order
	inventory *inventory
	// isRepair is set if the cluster has had this order before.
	isRepair bool
	// unchanged has the objects that need not be applied again. observed has those too, and the ones that were applied.
	unchanged, observed observations
	// applied has the UID of each object that this execution has applied.
	applied sets.Set[types.UID]
	// claimOwners caches the results of findClaimOwners, by namespace.
	claimOwners map[string]sets.Set[types.UID]
	result      Result
}

func (e *execution) fail(object string, cause error) {
	e.result.Failures = append(e.result.Failures, Failure{Object: object, Message: cause.Error()})
}

// describe names an object for a message. It leaves out the namespace that an object of a cluster-scoped kind was given by default.
func (e *execution) describe(id objectID) string {
	if mapping, err := e.restMapping(id); err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return id.Kind + " " + id.Name
	}
	return id.String()
}

func (e *execution) fieldManager() string { return workManagerPrefix + e.order.ID }

func (e *execution) run(ctx context.Context) (err error) {
	if e.order.ClusterID != "" && e.order.ClusterID != e.ClusterID {
		return fmt.Errorf("it is meant for the cluster with the ID %s, and this cluster's ID is %q", e.order.ClusterID, e.ClusterID)
	}
	e.inventory, err = readInventory(ctx, e.Cluster, client.ObjectKey{Namespace: e.Namespace, Name: e.fieldManager()})
	if err != nil {
		return err
	}
	if e.hubIsBehind() {
		for i := range e.inventory.entries {
			e.inventory.entries[i].UnknownToHub = true
		}
	}
	switch e.order.Action {
	case ActionApply:
		return e.applyAndPrune(ctx)
	case ActionDelete:
		remaining := e.prune(ctx, e.inventory.entries, nil)
		if len(e.result.Failures) > 0 {
			return e.inventory.save(ctx, remaining)
		}
		return e.inventory.save(ctx, nil)
	case ActionOrphan:
		return e.inventory.save(ctx, nil)
	}
	return fmt.Errorf("the action %.16q is unknown: upgrade the agent", e.order.Action)
}

// hubIsBehind reports whether the cluster last applied a revision of which the hub has no record, as after a restore of the hub.
func (e *execution) hubIsBehind() bool {
	last := e.inventory.revision
	return last != "" && len(e.order.KnownRevisions) > 0 && !slices.Contains(e.order.KnownRevisions, last)
}

func (e *execution) applyAndPrune(ctx context.Context) error {
	manifests, err := Unpack(e.order.Bundle)
	if err != nil {
		return err
	}
	defaultNamespace := metav1.NamespaceDefault
	if e.Confined {
		defaultNamespace = e.Namespace
	}
	objects, failures := decodeObjects(manifests, defaultNamespace)
	e.result.Failures = failures

	jobRuns := e.inventory.jobRuns()
	desiredIDs := sets.New[objectID]()
	for i, object := range objects {
		objects[i].JobRun = jobRuns[object.objectID]
		desiredIDs.Insert(object.objectID)
	}
	stale := slices.DeleteFunc(slices.Clone(e.inventory.entries), func(entry inventoryEntry) bool { return desiredIDs.Has(entry.objectID) })
	if len(objects) == 0 && len(failures) == 0 && len(stale) > 0 {
		e.fail(wholeWork, errNoManifests)
	}

	// The inventory lists an object before the object is created, so that an interruption can't leave one untracked.
	e.isRepair = e.inventory.revision == e.order.Revision()
	e.inventory.revision = e.order.Revision()
	if err := e.inventory.save(ctx, slices.Concat(entriesOf(objects), stale)); err != nil {
		return err
	}
	e.applyAll(ctx, objects)
	desired := entriesOf(objects)
	remaining := e.prune(ctx, stale, desired)
	return e.inventory.save(ctx, slices.Concat(desired, remaining))
}
