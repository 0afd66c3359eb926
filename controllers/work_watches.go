package controllers

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/works"
)

const (
	workWorkers = 4
	// fleetDelay gathers the changes of many members into one pass of a Work, which has to read all of them.
	fleetDelay = 300 * time.Millisecond
	// byDependency indexes Works by the kind and the name of each Work that they depend on.
	byDependency = "dependency"
)

func (w watcher) works(ctx context.Context, env works.Environment, engine *pipeline.Engine[*v1alpha1.Work]) error {
	b, err := workController(ctx, w, env, &v1alpha1.Work{}, &v1alpha1.WorkList{}, namespacedOwner(resources.KindWork))
	if err != nil {
		return err
	}
	return b.Complete(engine)
}

func (w watcher) clusterWorks(ctx context.Context, env works.Environment, engine *pipeline.Engine[*v1alpha1.ClusterWork]) error {
	b, err := workController(ctx, w, env, &v1alpha1.ClusterWork{}, &v1alpha1.ClusterWorkList{}, clusterOwner(resources.KindClusterWork))
	if err != nil {
		return err
	}
	all := func(ctx context.Context, _ client.Object) []reconcile.Request {
		return w.listRequests(ctx, &v1alpha1.ClusterWorkList{})
	}
	return b.Watches(&corev1.Namespace{}, enqueueSoon(all), builder.WithPredicates(relabelled)).Complete(engine)
}

// workController has the watches that a Work and a ClusterWork share.
func workController[W works.Work](
	ctx context.Context, w watcher, env works.Environment, kind W, list client.ObjectList, ownerOf handler.MapFunc,
) (*builder.Builder, error) {
	if err := index(ctx, w, kind, bySecret, func(owner W) []string { return indexKeys(env.ReferencedSecrets(owner)) }); err != nil {
		return nil, err
	}
	err := index(ctx, w, kind, byDependency, func(owner W) (dependencies []string) {
		for _, other := range works.DependenciesOf(owner) {
			dependencies = append(dependencies, kube.Describe(other))
		}
		return dependencies
	})
	listRequests := func(ctx context.Context, selection ...client.ListOption) []reconcile.Request {
		return w.listRequests(ctx, list.DeepCopyObject().(client.ObjectList), selection...)
	}
	thatMaySelect := func(ctx context.Context, object client.Object) []reconcile.Request {
		if kube.KindOf(kind) == resources.KindClusterWork {
			return listRequests(ctx)
		}
		return listRequests(ctx, client.InNamespace(object.GetNamespace()))
	}
	// Each change to a Work's assignments also changes its status.
	dependents := func(ctx context.Context, other client.Object) []reconcile.Request {
		return listRequests(ctx, client.InNamespace(other.GetNamespace()), client.MatchingFields{byDependency: kube.Describe(other)})
	}
	isDeliveryRecord := predicate.NewPredicateFuncs(func(object client.Object) bool {
		labels := object.GetLabels()
		return labels[v1alpha1.LabelKind] == resources.KindMember && labels[v1alpha1.LabelResource] == works.ResourceDeliveryRecords
	})
	return w.controller(kind, workWorkers, ownerOf, &corev1.Secret{}).
		Watches(&v1alpha1.MemberCluster{}, enqueueSoon(thatMaySelect), builder.WithPredicates(updated(changedForWorks))).
		Watches(&corev1.ConfigMap{}, enqueueSoon(thatMaySelect), builder.WithPredicates(isDeliveryRecord)).
		Watches(&v1alpha1.Work{}, enqueueSoon(dependents)).
		Watches(&v1alpha1.ClusterWork{}, enqueueSoon(dependents)).
		WatchesRawSource(w.referencedBy(&corev1.Secret{}, list, bySecret)), err
}

// changedForWorks ignores the parts of a member's status that no Work reads.
func changedForWorks(before, after member) bool {
	readiness := func(m member) []string {
		if ready := meta.FindStatusCondition(m.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
			return []string{m.Status.Version, string(ready.Status), ready.Reason}
		}
		return nil
	}
	return ownerChanged(before, after) || !slices.Equal(readiness(before), readiness(after))
}

// relabelled passes a Namespace whose labels have changed. A new Namespace has no members yet.
var relabelled = predicate.Funcs{
	CreateFunc: func(event.CreateEvent) bool { return false },
	DeleteFunc: func(event.DeleteEvent) bool { return false },
	UpdateFunc: func(e event.UpdateEvent) bool { return !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) },
}

// enqueueSoon queues its requests after fleetDelay.
func enqueueSoon(toOwners handler.MapFunc) handler.EventHandler {
	add := func(ctx context.Context, object client.Object, queue requestQueue) {
		for _, request := range toOwners(ctx, object) {
			queue.AddAfter(request, fleetDelay)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, queue requestQueue) { add(ctx, e.Object, queue) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue requestQueue) { add(ctx, e.ObjectNew, queue) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, queue requestQueue) { add(ctx, e.Object, queue) },
	}
}

// wakeReassignedMembers wakes the members to which a Work has assigned another bundle, and no others.
var wakeReassignedMembers = handler.Funcs{
	CreateFunc: func(_ context.Context, e event.CreateEvent, queue requestQueue) {
		if !e.IsInInitialList {
			addReassignedMembers(&corev1.Secret{}, e.Object.(*corev1.Secret), queue)
		}
	},
	UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue requestQueue) {
		addReassignedMembers(e.ObjectOld.(*corev1.Secret), e.ObjectNew.(*corev1.Secret), queue)
	},
}

func addReassignedMembers(before, after *corev1.Secret, queue requestQueue) {
	kind := after.Labels[v1alpha1.LabelKind]
	if kind != resources.KindWork && kind != resources.KindClusterWork || after.Labels[v1alpha1.LabelResource] != works.ResourceRollout {
		return
	}
	for _, member := range works.ReassignedMembers(before, after) {
		queue.Add(reconcile.Request{NamespacedName: member})
	}
}

// selectionChanged reports whether an edit of a Work may change what it asks of a member, other than through its assignments.
func selectionChanged(before, after works.Work) bool {
	return works.SelectionChecksum(before) != works.SelectionChecksum(after)
}
