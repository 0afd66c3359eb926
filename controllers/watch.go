package controllers

import (
	"context"
	"errors"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// watcher sets up each kind's controller, and so decides which changes wake which owners.
type watcher struct {
	manager.Manager
	// metadata caches the metadata of the Secrets and ConfigMaps that lack Tenon's label.
	metadata cache.Cache
	workers  int
}

// controller begins a controller that reconciles an owner when the owner changes, or when one of its children does.
func (w watcher) controller(owner pipeline.Owner, workers int, ownerOf handler.MapFunc, children ...client.Object) *builder.Builder {
	b := builder.ControllerManagedBy(w).
		For(owner, builder.WithPredicates(updated(ownerChanged))).
		Watches(owner, handler.Funcs{CreateFunc: hurryIfEdited}).
		WithOptions(controllerOptions(workers))
	warmUp(w.GetCache(), owner)
	for _, child := range children {
		warmUp(w.GetCache(), child)
		b = b.Watches(child, handler.EnqueueRequestsFromMapFunc(ownerOf), builder.WithPredicates(afterInitialList))
	}
	return b
}

func controllerOptions(workers int) controller.Options {
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, time.Minute)
	return controller.Options{MaxConcurrentReconciles: workers, RateLimiter: backoff}
}

// warmUp makes a standby replica cache a kind too, so that it can start work as soon as it leads.
// controller-runtime's EnableWarmup would also fill the queues, which would then keep a key for every object that has ever existed.
func warmUp(kinds cache.Cache, kind client.Object) {
	// The cache hasn't started, so this doesn't wait. The controller's own watch reports any error.
	_, _ = kinds.GetInformer(context.Background(), kind)
}

// hurryIfEdited lets an owner that was created, edited or deleted while no operator ran go first. The other owners
// that a new leader finds are queued with a low priority, and checking a thousand of them takes over ten seconds.
func hurryIfEdited(_ context.Context, e event.CreateEvent, queue requestQueue) {
	owner := e.Object.(pipeline.Owner)
	prioritized, ok := queue.(priorityqueue.PriorityQueue[reconcile.Request])
	if ok && owner.Report().ObservedGeneration != owner.GetGeneration() {
		prioritized.AddWithOpts(priorityqueue.AddOpts{Priority: new(0)}, reconcile.Request{NamespacedName: ownKey(owner)})
	}
}

// afterInitialList ignores the objects that were there when a controller started. Each owner gets its first pass after that anyway.
var afterInitialList = predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}

// ownerChanged ignores the operator's own status writes. It does notice a status or a finalizer that was lost.
func ownerChanged(before, after pipeline.Owner) bool {
	return before.GetGeneration() != after.GetGeneration() || before.GetUID() != after.GetUID() ||
		!maps.Equal(annotationsWithoutUses(before), annotationsWithoutUses(after)) ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) ||
		len(after.Report().Resources) < len(before.Report().Resources) || len(after.GetFinalizers()) < len(before.GetFinalizers())
}

// annotationsWithoutUses leaves out the annotation of a JoinToken that changes with each agent that joins.
func annotationsWithoutUses(owner pipeline.Owner) map[string]string {
	annotations := maps.Clone(owner.GetAnnotations())
	delete(annotations, v1alpha1.AnnotationUsedBy)
	return annotations
}

// updated passes an update only if the function reports a change. It passes every creation and deletion.
func updated[T client.Object](changed func(before, after T) bool) predicate.Funcs {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool { return changed(e.ObjectOld.(T), e.ObjectNew.(T)) }}
}

// namespacedOwner finds a child's owner by the child's labels, since a restore loses owner references.
func namespacedOwner(kind string) handler.MapFunc {
	return func(_ context.Context, child client.Object) []reconcile.Request {
		if child.GetLabels()[v1alpha1.LabelKind] != kind {
			return nil
		}
		return []reconcile.Request{{NamespacedName: utilities.OwnerOf(child)}}
	}
}

// clusterOwner is like namespacedOwner, for a cluster-scoped kind.
func clusterOwner(kind string) handler.MapFunc {
	return func(ctx context.Context, child client.Object) []reconcile.Request {
		requests := namespacedOwner(kind)(ctx, child)
		for i := range requests {
			requests[i].Namespace = ""
		}
		return requests
	}
}

// listRequests returns a request for each owner that the cache lists.
func (w watcher) listRequests(ctx context.Context, list client.ObjectList, selection ...client.ListOption) (requests []reconcile.Request) {
	err := w.GetCache().List(ctx, list, append(selection, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "listing the objects that a change concerns")
	}
	return requests
}

// referencedBy wakes the owners that an index lists as pointing to a Secret or ConfigMap.
func (w watcher) referencedBy(kind client.Object, owners client.ObjectList, index string) source.Source {
	return w.inBothCaches(kind, func(ctx context.Context, object client.Object) []reconcile.Request {
		pointingToIt := client.MatchingFields{index: client.ObjectKeyFromObject(object).String()}
		return w.listRequests(ctx, owners.DeepCopyObject().(client.ObjectList), pointingToIt)
	})
}

// inBothCaches watches both Tenon's own objects of a kind and those of users.
func (w watcher) inBothCaches(kind client.Object, toOwners handler.MapFunc) source.Source {
	changed := handler.EnqueueRequestsFromMapFunc(toOwners)
	warmUp(w.metadata, metadataOf(kind))
	return sourcePair{
		source.Kind[client.Object](w.GetCache(), kind, changed, afterInitialList),
		source.Kind[client.Object](w.metadata, metadataOf(kind), changed, afterInitialList),
	}
}

type sourcePair [2]source.SyncingSource

func (b sourcePair) Start(ctx context.Context, queue requestQueue) error {
	return errors.Join(b[0].Start(ctx, queue), b[1].Start(ctx, queue))
}

func (b sourcePair) WaitForSync(ctx context.Context) error {
	return errors.Join(b[0].WaitForSync(ctx), b[1].WaitForSync(ctx))
}

func indexKeys(keys []client.ObjectKey) (texts []string) {
	for _, key := range keys {
		texts = append(texts, key.String())
	}
	return texts
}

// index lets the cache select owners by what they point to.
func index[O client.Object](ctx context.Context, w watcher, owner O, field string, values func(O) []string) error {
	return w.GetFieldIndexer().IndexField(ctx, owner, field, func(object client.Object) []string { return values(object.(O)) })
}

// enqueue is handler.EnqueueRequestsFromMapFunc for a typed function.
func enqueue[T client.Object](toOwners func(context.Context, T) []reconcile.Request) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		return toOwners(ctx, object.(T))
	})
}

// privateNamespaceKinds are the kinds that make up a private namespace on the hub.
func privateNamespaceKinds() []client.Object {
	return []client.Object{&corev1.Namespace{}, &corev1.ServiceAccount{}, &rbacv1.Role{}, &rbacv1.RoleBinding{}}
}
