package controllers

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/datastore"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=datastores,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=tenon.dev,resources=datastores/status,verbs=update
// +kubebuilder:rbac:namespace=tenon-system,groups="",resources=persistentvolumeclaims,verbs=get;list;watch
// +kubebuilder:rbac:namespace=tenon-system,groups=apps,resources=statefulsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:namespace=tenon-system,groups=networking.k8s.io,resources=networkpolicies,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=scheduling.k8s.io,resources=priorityclasses,verbs=get;list;watch
// +kubebuilder:rbac:groups=scheduling.k8s.io,resources=priorityclasses,verbs=create;patch,resourceNames=tenon-datastore

type dataStore = *v1alpha1.DataStore

const (
	// bySecret indexes owners by the Secrets that they point to.
	bySecret         = "secret"
	dataStoreWorkers = 8
)

// DataStore is the kind, as the engine sees it.
func (o *Operator) DataStore() pipeline.Kind[dataStore] {
	return pipeline.Kind[dataStore]{
		Name:      resources.KindDataStore,
		KeyPrefix: o.dataStores.KeyPrefix,
		Build:     o.dataStorePipeline,
		Notices: map[string]string{
			v1alpha1.ConditionRotating:      corev1.EventTypeNormal,
			v1alpha1.ConditionUpdatePending: corev1.EventTypeNormal,
			v1alpha1.ConditionRootExpiring:  corev1.EventTypeWarning,
		},
		// A DataStore must go on working while its deletion waits, and a foreground deletion would collect its objects.
		NoOwnerReferences: true,
		BeforeCleanUp: func(ctx context.Context, pass *pipeline.Pass[dataStore]) error {
			// The volumes stay, and are of no use without the keys.
			pass.KeepSecrets = true
			return waitUntilUnused(ctx, pass)
		},
	}
}

// dataStorePipeline runs a managed etcd. For an external datastore, only the handlers settings, connection, space,
// capacity and retained-data are wanted.
func (o *Operator) dataStorePipeline(p *pipeline.Pipeline[dataStore]) pipeline.Summary[dataStore] {
	// A deletion runs the list backwards, so the policy stays until the members have stopped.
	pipeline.Add(p, datastore.NetworkPolicy())
	pipeline.Add(p, datastore.ClientService())
	pipeline.Add(p, datastore.PeerService())

	ca := pipeline.Add(p, datastore.CA())
	peerCA := pipeline.Add(p, datastore.PeerCA())
	server := pipeline.Add(p, datastore.ServerCertificate(ca))
	peer := pipeline.Add(p, datastore.PeerCertificate(peerCA))
	pipeline.Add(p, datastore.AdminCertificate(ca))

	roster := pipeline.Add(p, datastore.RosterConfigMap())
	volumes := pipeline.Add(p, datastore.VolumeSize(roster))
	priority := pipeline.Add(p, datastore.PriorityClass())
	keys := datastore.Keys{CA: ca, PeerCA: peerCA, Server: server, Peer: peer}
	members := pipeline.Add(p, datastore.Members(roster, volumes, priority, keys))
	pipeline.Add(p, datastore.DisruptionBudget())

	settings := pipeline.Add(p, datastore.Settings(o.dataStores))
	connection := pipeline.Add(p, datastore.Connection(settings, members))
	pipeline.Add(p, datastore.Membership(roster, connection))
	pipeline.Add(p, datastore.Defragment(connection))
	capacity := pipeline.Add(p, datastore.Capacity(connection))
	retained := pipeline.Add(p, datastore.RetainedData(o.dataStores, connection))
	pipeline.Add(p, datastore.AdvanceCA(ca, members, connection))
	pipeline.Add(p, datastore.AdvancePeerCA(peerCA, members))

	return func(ctx context.Context, pass *pipeline.Pass[dataStore]) error {
		if known, err := volumes.Get(); err == nil {
			pass.Owner.Status.VolumeSize = &known.Size
		}
		// While the database doesn't answer, status keeps the last list.
		if found, err := retained.Get(); err == nil {
			pass.Owner.Status.Retained = found
		}
		if _, err := connection.Get(); err != nil {
			pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "NotConnected",
				"the operator is not connected to the database")
		} else {
			pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, "Connected", "the operator is connected to the database")
		}
		return errors.Join(datastore.ReportDrain(ctx, pass), o.reportUsage(ctx, pass, capacity))
	}
}

func isAvailable(store dataStore) bool {
	return meta.IsStatusConditionTrue(store.Status.Conditions, v1alpha1.ConditionAvailable)
}

// waitUntilUnused makes a DataStore's deletion wait for its tenants. The clean-up starts only after a live pass has found none.
func waitUntilUnused(ctx context.Context, pass *pipeline.Pass[dataStore]) error {
	users, err := datastore.Tenants(ctx, pass)
	if len(users) == 0 {
		return err
	}
	var names []string
	for _, user := range users {
		names = append(names, client.ObjectKeyFromObject(&user).String())
	}
	return pipeline.Progress("InUse", "the DataStore is deleted once no tenant names it or keeps data in it; %d do, such as %s",
		len(names), slices.Min(names))
}

func (w watcher) dataStores(ctx context.Context, engine *pipeline.Engine[dataStore]) error {
	referencedSecrets := func(store dataStore) []string { return indexKeys(storeaccess.References(store)) }
	if err := index(ctx, w, &v1alpha1.DataStore{}, bySecret, referencedSecrets); err != nil {
		return err
	}
	usedBy := func(_ context.Context, t tenant) (requests []reconcile.Request) {
		for _, name := range t.DataStores() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		}
		return requests
	}
	everyDataStore := func(ctx context.Context, _ *schedulingv1.PriorityClass) []reconcile.Request {
		return w.listRequests(ctx, &v1alpha1.DataStoreList{})
	}
	left := updated(func(before, after tenant) bool {
		drainChanged := func(name string) bool {
			return tenantdata.DrainStateOf(before, name) != tenantdata.DrainStateOf(after, name)
		}
		return !slices.Equal(before.DataStores(), after.DataStores()) || slices.ContainsFunc(after.DataStores(), drainChanged) ||
			!utilities.SemanticallyEqual(before.Status.Data.Size, after.Status.Data.Size)
	})
	left.CreateFunc = func(event.CreateEvent) bool { return false }
	return w.controller(&v1alpha1.DataStore{}, dataStoreWorkers, clusterOwner(resources.KindDataStore),
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.Pod{}, &corev1.PersistentVolumeClaim{},
		&appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{}).
		Watches(&schedulingv1.PriorityClass{}, enqueue(everyDataStore), builder.WithPredicates(afterInitialList)).
		Watches(&v1alpha1.TenantControlPlane{}, enqueue(usedBy), builder.WithPredicates(left)).
		WatchesRawSource(w.referencedBy(&corev1.Secret{}, &v1alpha1.DataStoreList{}, bySecret)).
		Complete(engine)
}
