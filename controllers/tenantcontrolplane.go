package controllers

import (
	"context"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/controlplane"
	"tenon.dev/tenon/internal/resources/inside"
	"tenon.dev/tenon/internal/resources/schema"
	"tenon.dev/tenon/internal/resources/stores"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=tenantcontrolplanes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=tenon.dev,resources=tenantcontrolplanes/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups="",resources=services;configmaps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods;namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete

type tenant = *v1alpha1.TenantControlPlane

const (
	tenantKind = "TenantControlPlane"
	// byDataStore is a field of tenants that both the cache and the API server can select by.
	byDataStore = "spec.dataStore"
)

// TenantControlPlane is the kind, as the engine sees it.
func (o *Operator) TenantControlPlane() pipeline.Kind[tenant] {
	return pipeline.Kind[tenant]{
		Name:         tenantKind,
		Home:         func(t tenant) client.ObjectKey { return client.ObjectKeyFromObject(t) },
		Build:        o.tenantPipeline,
		KeepsSecrets: func(t tenant) bool { return t.Spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain },
	}
}

// tenantPipeline is cleaned up from the bottom: the pods stop, the data is erased, and then the keys go.
func (o *Operator) tenantPipeline(p *pipeline.Pipeline[tenant]) pipeline.Summary[tenant] {
	endpoint := pipeline.Add(p, resources.Service())
	config := pipeline.Add(p, resources.KubeadmConfig(endpoint))

	store := pipeline.Add(p, schema.DataStore(o.stores))
	claim := pipeline.Add(p, schema.ClaimSchema(store))
	storeConfig := pipeline.Add(p, schema.Config(claim))
	storeCertificate := pipeline.Add(p, schema.Certificate(store, claim, storeConfig))

	data := schema.Witness(store, claim)
	ca := pipeline.Add(p, resources.ClusterCA(data))
	frontProxyCA := pipeline.Add(p, resources.FrontProxyCA(data))
	pipeline.Add(p, resources.AdminKubeconfig(ca, config))

	in := controlplane.Inputs{Endpoint: endpoint, Config: config, CA: ca, FrontProxyCA: frontProxyCA}
	in.ServiceAccountKey = pipeline.Add(p, resources.ServiceAccountKey(data))
	in.EncryptionKey = pipeline.Add(p, resources.EncryptionKey(data))
	in.Serving = pipeline.Add(p, resources.APIServerCertificate(ca, config))
	in.KubeletClient = pipeline.Add(p, resources.KubeletClientCertificate(ca, config))
	in.FrontProxyClient = pipeline.Add(p, resources.FrontProxyClientCertificate(frontProxyCA, config))
	in.ControllerManager = pipeline.Add(p, resources.ControllerManagerKubeconfig(ca, config))
	in.Scheduler = pipeline.Add(p, resources.SchedulerKubeconfig(ca, config))
	in.Login = pipeline.Add(p, schema.Grant(o.stores, store, claim, storeCertificate))

	pods := pipeline.Add(p, controlplane.Deployment(in))
	pipeline.Add(p, controlplane.DisruptionBudget())
	pipeline.Add(p, schema.RecordUse(store, in.Login, pods))

	api := pipeline.Add(p, inside.Connect(o.options.Dial, endpoint, ca, pods))
	pipeline.Add(p, inside.AdminRBAC(api))
	pipeline.Add(p, inside.KubernetesEndpoints(api, endpoint))
	pipeline.Add(p, inside.UploadConfiguration(api, config))
	pipeline.Add(p, inside.ClusterInfo(api, config, ca))
	pipeline.Add(p, inside.BootstrapTokenRBAC(api))

	return o.tenantSummary(config)
}

func (w watcher) tenants(ctx context.Context, engine *pipeline.Engine[tenant]) error {
	err := w.GetFieldIndexer().IndexField(ctx, &v1alpha1.TenantControlPlane{}, byDataStore, func(object client.Object) []string {
		return []string{object.(tenant).Spec.DataStore}
	})
	if err != nil {
		return err
	}
	ofStore := func(ctx context.Context, store client.Object) []reconcile.Request {
		return w.requests(ctx, &v1alpha1.TenantControlPlaneList{}, client.MatchingFields{byDataStore: store.GetName()})
	}
	inNamespace := func(ctx context.Context, namespace client.Object) []reconcile.Request {
		return w.requests(ctx, &v1alpha1.TenantControlPlaneList{}, client.InNamespace(namespace.GetName()))
	}
	return w.controller(&v1alpha1.TenantControlPlane{}, w.workers, namespacedOwner(tenantKind),
		&corev1.Secret{}, &corev1.ConfigMap{}, &corev1.Service{}, &corev1.Pod{}, &appsv1.Deployment{}, &policyv1.PodDisruptionBudget{}).
		Watches(&v1alpha1.DataStore{}, handler.EnqueueRequestsFromMapFunc(ofStore), builder.WithPredicates(updated(storeChangedForTenants))).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(inNamespace), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(source.Kind(w.metadata, pipeline.SecretMetadata(), handler.TypedEnqueueRequestsFromMapFunc(w.tenantsOfRoot))).
		Complete(engine)
}

// tenantsOfRoot goes by a Secret's name, for a root that is put back without our labels.
func (w watcher) tenantsOfRoot(ctx context.Context, secret *metav1.PartialObjectMetadata) (requests []reconcile.Request) {
	for _, root := range resources.Roots {
		name, ok := strings.CutSuffix(secret.Name, "-"+root)
		key, found := client.ObjectKey{Namespace: secret.Namespace, Name: name}, &v1alpha1.TenantControlPlane{}
		if ok && w.GetCache().Get(ctx, key, found) == nil && found.Status.Resource(root).State == v1alpha1.StateStalled {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
	}
	return requests
}

func storeChangedForTenants(before, after *v1alpha1.DataStore) bool {
	return before.Generation != after.Generation || available(before) != available(after) ||
		before.Status.Resource(stores.ResourceSettings).Checksum != after.Status.Resource(stores.ResourceSettings).Checksum
}
