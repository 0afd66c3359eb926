package controllers

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/clusterapi"
	"tenon.dev/tenon/internal/utilities"
)

const (
	// controlPlaneWorkers is how many TenonControlPlanes are reconciled at once.
	controlPlaneWorkers = 4
	// crdPollInterval is how often an operator looks for the CRD of TenonControlPlanes, if its installation lacks that.
	crdPollInterval = 10 * time.Second
)

// controlPlanes starts the controller of TenonControlPlanes. Neither their CRD nor that of Clusters need exist.
// The main cache can't be given a kind that may be missing, so these two kinds have a cache of their own.
func (w watcher) controlPlanes(shared pipeline.Runtime, kind pipeline.Kind[controlPlane], clusters *OptionalKind) error {
	optional, err := cache.New(w.GetConfig(), cache.Options{
		HTTPClient: w.GetHTTPClient(), Scheme: w.GetScheme(), Mapper: w.GetRESTMapper(), DefaultTransform: trimForCache,
	})
	if err != nil {
		return err
	}
	if err := w.Add(optional); err != nil {
		return err
	}
	shared.Client = withOptionalKinds{shared.Client, optional}

	owners := &OptionalKind{Kind: controlplanev1.GroupVersion.WithKind(resources.KindControlPlane)}
	b := builder.ControllerManagedBy(w).
		Named("tenoncontrolplane").
		WithOptions(controllerOptions(controlPlaneWorkers)).
		WatchesRawSource(w.controlPlanesAndClusters(optional, owners, clusters))
	for _, child := range []client.Object{&v1alpha1.TenantControlPlane{}, &corev1.Secret{}, &corev1.Pod{}, &appsv1.Deployment{}} {
		b = b.Watches(child, enqueue(w.controlPlaneOf), builder.WithPredicates(afterInitialList))
	}
	engine := pipeline.NewEngine(shared, kind)
	return b.Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		// A restored tenant's labels can name a control plane where that kind isn't installed.
		if found, err := owners.Watch(); !found {
			return reconcile.Result{}, err
		}
		return engine.Reconcile(ctx, request)
	}))
}

// controlPlanesAndClusters watches each of the two kinds from the moment that it is found.
// Only a TenonControlPlane's own passes look for the kind Cluster, so an operator that has none never reads a Cluster.
func (w watcher) controlPlanesAndClusters(optional cache.Cache, owners, clusters *OptionalKind) source.Func {
	return func(ctx context.Context, queue requestQueue) error {
		start := func(kind client.Object, list client.ObjectList, events handler.EventHandler, filters ...predicate.Predicate) error {
			// The mapper may know a kind that is gone, and a cache of such a kind would never answer.
			if err := w.GetAPIReader().List(ctx, list, client.Limit(1)); err != nil {
				return fmt.Errorf("checking that the kind can be listed: %w", err)
			}
			informer, err := optional.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
			if err != nil {
				return err
			}
			return (&source.Informer{Informer: informer, Handler: events, Predicates: filters}).Start(ctx, queue)
		}
		owners.Mapper, clusters.Mapper = w.GetRESTMapper(), w.GetRESTMapper()
		clusters.Start = func() error {
			return start(&clusterv1.Cluster{}, &clusterv1.ClusterList{}, enqueue(controlPlaneOfCluster))
		}
		owners.Start = func() error {
			changed := updated(func(before, after controlPlane) bool {
				return ownerChanged(before, after) || clusterapi.ClusterKey(before) != clusterapi.ClusterKey(after)
			})
			itself := &handler.EnqueueRequestForObject{}
			return start(&controlplanev1.TenonControlPlane{}, &controlplanev1.TenonControlPlaneList{}, itself, changed)
		}
		go watchOnceInstalled(ctx, owners)
		return nil
	}
}

func watchOnceInstalled(ctx context.Context, kind *OptionalKind) {
	// The poll fails only when the operator stops.
	_ = wait.PollUntilContextCancel(ctx, crdPollInterval, true, func(ctx context.Context) (bool, error) {
		found, err := kind.Watch()
		if err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "starting to watch a kind; apply this release's manifests", "kind", kind.Kind.Kind)
		}
		return found, nil
	})
}

func controlPlaneOfCluster(_ context.Context, cluster *clusterv1.Cluster) []reconcile.Request {
	name := clusterapi.ControlPlaneOf(cluster)
	if name == "" {
		return nil
	}
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: cluster.Namespace, Name: name}}}
}

// controlPlaneOf finds the TenonControlPlane of one of its own objects, or of one of its tenant's.
func (w watcher) controlPlaneOf(ctx context.Context, child client.Object) []reconcile.Request {
	if child.GetLabels()[v1alpha1.LabelKind] == resources.KindTenant {
		t := &v1alpha1.TenantControlPlane{}
		if w.GetCache().Get(ctx, utilities.OwnerOf(child), t, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		child = t
	}
	return namespacedOwner(resources.KindControlPlane)(ctx, child)
}

// withOptionalKinds is a cached client that reads TenonControlPlanes and Clusters from their own cache.
type withOptionalKinds struct {
	client.Client
	optional client.Reader
}

func (c withOptionalKinds) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	switch into.(type) {
	case controlPlane, *clusterv1.Cluster:
		return c.optional.Get(ctx, key, into, options...)
	}
	return c.Client.Get(ctx, key, into, options...)
}
