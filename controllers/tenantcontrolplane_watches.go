package controllers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/datastore"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/utilities"
)

// These index tenants by what they point to.
const (
	byConfigMap = "configMap"
	byDataStore = "dataStore"
)

// anyDataStore is the key in the index byDataStore for the tenants with a selector. Any DataStore may be the one that they wait for.
const anyDataStore = "*"

func dataStoresToWatch(t tenant) []string {
	if t.Spec.DataStoreSelector != nil {
		return []string{anyDataStore}
	}
	return t.DataStores()
}

func (w watcher) tenants(ctx context.Context, engine *pipeline.Engine[tenant], routes *OptionalKind, monitors ...monitor) error {
	kind := &v1alpha1.TenantControlPlane{}
	err := errors.Join(
		index(ctx, w, kind, byDataStore, dataStoresToWatch),
		index(ctx, w, kind, byConfigMap, func(t tenant) []string { return indexKeys(config.ReferencedConfigMaps(t)) }),
		index(ctx, w, kind, bySecret, func(t tenant) []string { return indexKeys(config.ReferencedSecrets(t)) }),
	)
	if err != nil {
		return err
	}
	ofStore := func(ctx context.Context, store client.Object) []reconcile.Request {
		return slices.Concat(
			w.listRequests(ctx, &v1alpha1.TenantControlPlaneList{}, client.MatchingFields{byDataStore: store.GetName()}),
			w.listRequests(ctx, &v1alpha1.TenantControlPlaneList{}, client.MatchingFields{byDataStore: anyDataStore}),
		)
	}
	inNamespace := func(ctx context.Context, namespace client.Object) []reconcile.Request {
		return w.listRequests(ctx, &v1alpha1.TenantControlPlaneList{}, client.InNamespace(namespace.GetName()))
	}
	children := []client.Object{
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.Pod{}, &corev1.ServiceAccount{},
		&appsv1.Deployment{}, &policyv1.PodDisruptionBudget{}, &networkingv1.Ingress{}, &batchv1.CronJob{},
		&rbacv1.Role{}, &rbacv1.RoleBinding{}, &v1alpha1.MemberCluster{}, &v1alpha1.JoinToken{},
	}
	return w.controller(kind, w.workers, namespacedOwner(resources.KindTenant), children...).
		Watches(&v1alpha1.DataStore{}, enqueue(ofStore), builder.WithPredicates(updated(storeChangedForTenants))).
		Watches(&corev1.Namespace{}, enqueue(inNamespace), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(w.inBothCaches(&corev1.Secret{}, w.tenantsOfRoot)).
		WatchesRawSource(w.referencedBy(&corev1.ConfigMap{}, &v1alpha1.TenantControlPlaneList{}, byConfigMap)).
		WatchesRawSource(w.referencedBy(&corev1.Secret{}, &v1alpha1.TenantControlPlaneList{}, bySecret)).
		WatchesRawSource(w.routes(routes)).
		WatchesRawSource(inBackground(monitors)).
		Complete(engine)
}

// A monitor runs until the context ends. It wakes tenants for what no watch of this cluster shows, such as a lost Lease or a new size.
type monitor = func(ctx context.Context, wake func(client.ObjectKey))

func inBackground(monitors []monitor) source.Func {
	return func(ctx context.Context, queue requestQueue) error {
		for _, run := range monitors {
			go run(ctx, func(key client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: key}) })
		}
		return nil
	}
}

// routes looks for the kind TLSRoute only when the controller starts. In a standby replica, that is long after the first discovery.
func (w watcher) routes(kind *OptionalKind) source.Func {
	return func(ctx context.Context, queue requestQueue) error {
		kind.Mapper = w.GetRESTMapper()
		kind.Start = func() error {
			// The mapper may know a kind that is gone, and a watch that can't sync holds up every controller.
			if err := w.GetAPIReader().List(ctx, &gatewayv1.TLSRouteList{}, client.Limit(1)); err != nil {
				return fmt.Errorf("listing TLSRoutes: %w", err)
			}
			// source.Kind would add the handler in the background, and so miss the events of a route that is written now.
			informer, err := w.GetCache().GetInformer(ctx, &gatewayv1.TLSRoute{}, cache.BlockUntilSynced(false))
			if err != nil {
				return fmt.Errorf("watching TLSRoutes: %w", err)
			}
			events := source.Informer{Informer: informer, Handler: enqueue(namespacedOwner(resources.KindTenant))}
			return events.Start(ctx, queue)
		}
		_, err := kind.Watch()
		return err
	}
}

// tenantsOfRoot finds a tenant by a Secret's name, because a user may put a root key back without Tenon's labels.
func (w watcher) tenantsOfRoot(ctx context.Context, secret client.Object) (requests []reconcile.Request) {
	for _, root := range resources.RootKeyHandlers {
		name, ok := strings.CutSuffix(secret.GetName(), "-"+root)
		key, found := client.ObjectKey{Namespace: secret.GetNamespace(), Name: name}, &v1alpha1.TenantControlPlane{}
		if ok && w.GetCache().Get(ctx, key, found) == nil && found.Status.Resource(root).State == v1alpha1.StateStalled {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
	}
	return requests
}

func storeChangedForTenants(before, after *v1alpha1.DataStore) bool {
	was, _ := storeaccess.UnavailableReason(before)
	is, _ := storeaccess.UnavailableReason(after)
	return before.Generation != after.Generation || isAvailable(before) != isAvailable(after) || was != is ||
		!utilities.SemanticallyEqual(before.Status.Capacity, after.Status.Capacity) ||
		!maps.Equal(before.Labels, after.Labels) ||
		before.Status.Resource(datastore.ResourceSettings).Checksum != after.Status.Resource(datastore.ResourceSettings).Checksum
}
