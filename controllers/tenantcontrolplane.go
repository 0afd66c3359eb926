package controllers

import (
	"context"
	"net/netip"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenant/addons"
	"tenon.dev/tenon/internal/resources/tenant/backup"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/exposure"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/resources/tenant/leaders"
	"tenon.dev/tenon/internal/resources/tenant/migration"
	"tenon.dev/tenon/internal/resources/tenant/quota"
	"tenon.dev/tenon/internal/resources/tenant/registration"
	"tenon.dev/tenon/internal/resources/tenant/rollout"
	"tenon.dev/tenon/internal/resources/tenant/rotation"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenant/takeover"
	"tenon.dev/tenon/internal/resources/tenant/upgrade"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=tenantcontrolplanes,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=tenon.dev,resources=tenantcontrolplanes/status,verbs=update
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch;create;update;patch;delete
// +kubebuilder:rbac:groups="",resources=services;configmaps,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=pods;namespaces,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=delete
// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=batch,resources=cronjobs,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=patch
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=networking.k8s.io,resources=ingresses,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=gateway.networking.k8s.io,resources=tlsroutes,verbs=get;list;watch;create;patch;delete

type tenant = *v1alpha1.TenantControlPlane

// TenantControlPlane is the kind, as the engine sees it.
func (o *Operator) TenantControlPlane() pipeline.Kind[tenant] {
	return pipeline.Kind[tenant]{
		Name:      resources.KindTenant,
		KeyPrefix: ownKey[tenant],
		Build:     func(p *pipeline.Pipeline[tenant]) pipeline.Summary[tenant] { return o.addTenantHandlers(p).summarize },
		Notices:   tenantNotices,
		BeforeCleanUp: func(ctx context.Context, pass *pipeline.Pass[tenant]) error {
			switch step := pass.Owner.Takeover(); {
			case step == v1alpha1.TakeoverUndoing:
				return nil // The data and the root keys go back to Kamaji, and Tenon's other Secrets are of no further use.
			case step.RetainsData():
				if err := kube.Edit(ctx, pass, pass.Owner, pass.Owner.RetainOnDeletion); err != nil {
					return err
				}
			}
			pass.KeepSecrets = pass.Owner.Spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain
			return retainIfUninstalling(ctx, pass)
		},
		AfterStatusUpdate: o.observeProvisioning,
		Forget:            o.Meter.Forget,
	}
}

// addTenantHandlers is a tenant's list of handlers, in stages.
// A deletion cleans up from the bottom: the pods stop, then the data is erased, and then the keys go.
func (o *Operator) addTenantHandlers(p *pipeline.Pipeline[tenant]) *tenantHandlers {
	t := &tenantHandlers{Operator: o}
	t.addConfiguration(p)
	t.addAddress(p)
	t.addStorage(p)
	t.addKeys(p)
	t.addPods(p)
	t.addDataMoves(p)
	t.addAddons(p)
	t.addRegistration(p)
	t.addRotation(p)
	t.addTakeover(p)
	t.addVerdict(p)
	return t
}

// tenantHandlers has the handles that one stage leaves for a later stage, for status or for a plan.
type tenantHandlers struct {
	*Operator
	// Inputs are the handles that the pods are made from.
	controlplane.Inputs

	store            *pipeline.Handle[storage.Stores]
	storeHealth      pipeline.Dependency
	recoveredKeys    *pipeline.Handle[pipeline.None]
	claim            *pipeline.Handle[storage.Claim]
	storeConfig      *pipeline.Handle[secrets.Secret]
	storeCertificate *pipeline.Handle[secrets.Secret]
	retainedKeys     *pipeline.Handle[pipeline.None]
	shares           *pipeline.Handle[[]quota.Share]
	pods             *pipeline.Handle[controlplane.Pods]
	recordedUse      *pipeline.Handle[pipeline.None]
	replacement      *pipeline.Handle[pipeline.None]
	migration        *pipeline.Handle[pipeline.None]
	release          *pipeline.Handle[pipeline.None]
	lastBackup       *pipeline.Handle[*metav1.Time]
	api              *pipeline.Handle[addons.API]
	kamajiObjects    *pipeline.Handle[pipeline.None]
	takeover         *pipeline.Handle[pipeline.None]
	leaders          *pipeline.Handle[leaders.Leaders]
	verdict          *pipeline.Handle[pipeline.None]
	advertised       *pipeline.Handle[[]netip.Addr]

	// dataWasUsed asks the datastore whether an API server has ever run on the tenant's data.
	dataWasUsed secrets.UseEvidence[tenant]
	rollout     rollout.Rollout
	connector   addons.Connector
	dataMover   migration.Tenant
}

// addConfiguration chooses between the spec and the last good configuration. All later handlers see its choice as the spec.
func (t *tenantHandlers) addConfiguration(p *pipeline.Pipeline[tenant]) {
	t.rollout.KeyMakers = p.KeyMakers
	t.InForce = pipeline.Add(p, t.rollout.Configuration())
}

// addAddress finds where the tenant's data is, and where its API is served.
func (t *tenantHandlers) addAddress(p *pipeline.Pipeline[tenant]) {
	t.Placement = pipeline.Add(p, storage.Placement(t.dataStores, &t.destinations))
	ingress := pipeline.Add(p, exposure.Ingress(&t.TLSRoutes))
	gateway := pipeline.Add(p, exposure.Gateway(&t.TLSRoutes))
	t.Endpoint = pipeline.Add(p, exposure.Service(t.options.AllowExternalIPs, &t.TLSRoutes, ingress, gateway))
	t.Config = pipeline.Add(p, config.KubeadmConfig(t.Endpoint))
}

// addStorage claims a schema in the tenant's DataStore, and makes the credential for it.
func (t *tenantHandlers) addStorage(p *pipeline.Pipeline[tenant]) {
	t.store = pipeline.Add(p, storage.DataStore(t.dataStores, t.Placement))
	t.storeHealth = pipeline.Add(p, storage.Health(t.store))
	t.recoveredKeys = pipeline.Add(p, storage.RecoverKeys(t.dataStores, t.store))
	t.claim = pipeline.Add(p, storage.ClaimSchema(t.dataStores, t.Placement, t.store, t.recoveredKeys))
	t.storeConfig = pipeline.Add(p, storage.ConfigSecret(t.store, t.claim))
	t.storeCertificate = pipeline.Add(p, storage.LoginSecret(t.store, t.claim, t.storeConfig))
	t.dataWasUsed = storage.UseEvidence(t.store, t.claim)
}

// addKeys makes the root keys, and the certificates and kubeconfigs that they sign.
func (t *tenantHandlers) addKeys(p *pipeline.Pipeline[tenant]) {
	dataWasUsed := func(ctx context.Context, pass *pipeline.Pass[tenant]) (string, error) {
		return t.dataWasUsed(ctx, pass)
	}

	suppliedCA := pipeline.Add(p, keys.SuppliedCA())
	t.CA = pipeline.Add(p, keys.ClusterCA(dataWasUsed, suppliedCA))
	t.FrontProxyCA = pipeline.Add(p, keys.FrontProxyCA(dataWasUsed))
	pipeline.Add(p, keys.AdminKubeconfig(t.CA, t.Config))
	pipeline.Add(p, keys.MetricsCertificate(t.CA))
	t.ServiceAccountKey = pipeline.Add(p, keys.ServiceAccountKey(dataWasUsed, t.keyStock))
	t.EncryptionKey = pipeline.Add(p, keys.EncryptionKey(dataWasUsed))
	t.retainedKeys = pipeline.Add(p, storage.RetainKeys(t.dataStores,
		t.Placement, t.storeConfig, t.CA, t.FrontProxyCA, t.ServiceAccountKey, t.EncryptionKey))

	t.Serving = pipeline.Add(p, keys.APIServerCertificate(t.CA, t.Config))
	t.KubeletClient = pipeline.Add(p, keys.KubeletClientCertificate(t.CA, t.Config))
	t.FrontProxyClient = pipeline.Add(p, keys.FrontProxyClientCertificate(t.FrontProxyCA, t.Config))
	t.ControllerManager = pipeline.Add(p, keys.ControllerManagerKubeconfig(t.CA, t.Config))
	t.Scheduler = pipeline.Add(p, keys.SchedulerKubeconfig(t.CA, t.Config))
	t.KonnectivityCertificate = pipeline.Add(p, controlplane.DeleteWhenUnmounted(keys.KonnectivityCertificate(t.CA, t.Endpoint)))
	t.KonnectivityKubeconfig = pipeline.Add(p, controlplane.DeleteWhenUnmounted(keys.KonnectivityKubeconfig(t.CA, t.Config)))
}

// addPods runs the control plane, once its configuration files, its version and its datastore login are ready.
func (t *tenantHandlers) addPods(p *pipeline.Pipeline[tenant]) {
	t.connector = addons.Connector{Dial: t.options.Dial, Endpoint: t.Endpoint, CA: t.CA}

	t.EgressSelector = pipeline.Add(p, controlplane.DeleteWhenUnmounted(config.EgressSelector()))
	t.Audit = pipeline.Add(p, controlplane.DeleteWhenUnmounted(config.AuditPolicy(t.InForce)))
	t.Authentication = pipeline.Add(p, controlplane.DeleteWhenUnmounted(config.Authentication(t.InForce)))
	t.Version = pipeline.Add(p, upgrade.Version(t.claim, t.connector))
	t.Login = pipeline.Add(p, storage.GrantLogin(t.Placement, t.store, t.claim, t.storeCertificate, t.retainedKeys))
	pipeline.Add(p, storage.EraseData(t.dataStores))

	quotas := quota.Quotas{Placement: t.Placement, Stores: t.store, Claim: t.claim, Login: t.Login, Meter: t.Meter}
	t.shares = pipeline.Add(p, quotas.Handler())
	pipeline.Add(p, quota.Limits(t.shares))

	t.SupervisorImage = t.options.Image
	t.pods = pipeline.Add(p, controlplane.Deployment(t.Inputs))
	pipeline.Add(p, controlplane.DisruptionBudget())
	t.recordedUse = pipeline.Add(p, storage.RecordUse(t.store, t.Login, t.pods))
}

// addDataMoves restores, replaces, migrates and backs up the tenant's data.
func (t *tenantHandlers) addDataMoves(p *pipeline.Pipeline[tenant]) {
	t.dataMover = migration.Tenant{
		Opener: t.dataStores, Placement: t.Placement, Stores: t.store, Claim: t.claim, Login: t.Login, EncryptionKey: t.EncryptionKey,
		Pods: t.pods, Shares: t.shares, Copies: &t.Copies,
	}
	pipeline.Add(p, migration.RemoveRelistDeployment())
	pipeline.Add(p, t.dataMover.Restore())
	t.replacement = pipeline.Add(p, t.dataMover.Replace())
	t.migration = pipeline.Add(p, t.dataMover.Migrate())
	pipeline.Add(p, t.dataMover.MarkSources())
	t.release = pipeline.Add(p, t.dataMover.Release())
	t.lastBackup = pipeline.Add(p, backup.Schedule(t.hub.AgentImage, t.lastBackupTime))
}

// addAddons keeps objects inside the tenant, through its own API.
func (t *tenantHandlers) addAddons(p *pipeline.Pipeline[tenant]) {
	t.api = pipeline.Add(p, addons.Connect(t.connector, t.Placement, t.pods))
	pipeline.Add(p, addons.AdminRBAC(t.api))
	pipeline.Add(p, addons.Admins(t.api))
	writePermissions := pipeline.Add(p, addons.WritePermissions(t.api))
	t.kamajiObjects = pipeline.Add(p, addons.KamajiObjects(t.connector, t.api, writePermissions))
	t.advertised = pipeline.Add(p, exposure.AdvertisedAddresses(t.options.Resolve, t.Endpoint))
	pipeline.Add(p, addons.KubernetesEndpoints(t.api, t.Endpoint, t.advertised))
	pipeline.Add(p, addons.UploadConfiguration(t.api, t.Config))
	pipeline.Add(p, addons.KubeletConfiguration(t.api, t.Config))
	pipeline.Add(p, addons.ClusterInfo(t.api, t.Config, t.CA))
	pipeline.Add(p, addons.BootstrapTokenRBAC(t.api))
	pipeline.Add(p, addons.Konnectivity(t.api, t.Endpoint))
	pipeline.Add(p, addons.KubeProxy(t.api, t.Config))
	pipeline.Add(p, addons.CoreDNS(t.api, t.Config))
	pipeline.Add(p, addons.DefaultServiceAccount(t.api))
}

// addRegistration makes the tenant a member cluster of a hub.
func (t *tenantHandlers) addRegistration(p *pipeline.Pipeline[tenant]) {
	pipeline.Add(p, registration.Member())
	joinToken := pipeline.Add(p, registration.JoinToken())
	bootstrap := pipeline.Add(p, registration.BootstrapSecret(t.hub.Settings, joinToken))
	pipeline.Add(p, registration.Agent(t.hub.Settings, t.api, bootstrap))
}

// addRotation moves each root key to the next step of its rotation, once the pods have the current step's keys.
func (t *tenantHandlers) addRotation(p *pipeline.Pipeline[tenant]) {
	rotating := rotation.Tenant{Pods: t.pods, API: t.api}
	pipeline.Add(p, rotating.ClusterCA(t.CA))
	pipeline.Add(p, rotating.EarlierCA(t.CA))
	pipeline.Add(p, rotating.FrontProxyCA(t.FrontProxyCA))
	pipeline.Add(p, rotating.ServiceAccountKey(t.ServiceAccountKey))
	pipeline.Add(p, rotating.EncryptionKey(t.EncryptionKey, t.Login))
}

// addTakeover finishes a takeover from Kamaji.
func (t *tenantHandlers) addTakeover(p *pipeline.Pipeline[tenant]) {
	t.takeover = pipeline.Add(p, takeover.Takeover{
		Pods: t.pods, API: t.api, Login: t.Login, EncryptionKey: t.EncryptionKey,
		RecordedUse: t.recordedUse, KamajiObjects: t.kamajiObjects,
	}.Handler())
}

// addVerdict checks that the controller manager and the scheduler lead, and records whether the configuration in force works.
func (t *tenantHandlers) addVerdict(p *pipeline.Pipeline[tenant]) {
	t.leaders = pipeline.Add(p, leaders.Check{
		InForce: t.InForce, API: t.api, Pods: t.pods, DataStoreHealth: t.storeHealth, SchedulerConfig: t.rollout.SchedulerConfig,
		Connector: t.connector, Monitor: &t.Leases, ReadLog: t.ReadLog,
	}.Handler())
	t.verdict = pipeline.Add(p, t.rollout.Judge(rollout.Evidence{
		InForce: t.InForce, Claim: t.claim, Version: t.Version, Pods: t.pods, Leaders: t.leaders, DataStoreHealth: t.storeHealth,
	}))
}
