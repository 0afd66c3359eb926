// Package controllers has a file for each kind, with the kind's ordered list of handlers and the watches that wake it.
// The other files hold the wiring that the kinds share.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/datastore/meter"
	"tenon.dev/tenon/internal/guard"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/enrollment"
	"tenon.dev/tenon/internal/resources/hub"
	"tenon.dev/tenon/internal/resources/hub/members"
	"tenon.dev/tenon/internal/resources/hub/works"
	"tenon.dev/tenon/internal/resources/pools"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/exposure"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/resources/tenant/leaders"
	"tenon.dev/tenon/internal/resources/tenant/migration"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/utilities"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get,resourceNames=clusterworks.tenon.dev;datastores.tenon.dev;jointokens.tenon.dev;memberclusters.tenon.dev;tenantclaims.tenon.dev;tenantcontrolplanes.tenon.dev;tenantpools.tenon.dev;works.tenon.dev
// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:namespace=tenon-system,groups="",resources=events,verbs=create;patch
// +kubebuilder:rbac:namespace=tenon-system,groups=coordination.k8s.io,resources=leases,verbs=update

// Options are all that the operator takes from its surroundings.
type Options struct {
	// Namespace is the operator's own, where managed etcd runs.
	Namespace string
	// Resync is how often drift inside a tenant is repaired.
	Resync time.Duration
	// Workers is how many tenants are reconciled at once.
	Workers int
	// DefaultDataStore makes the operator create the DataStore named "default".
	DefaultDataStore bool
	// AllowExternalIPs lets a tenant give its Service an external IP.
	AllowExternalIPs bool

	// Image is the operator's own image. Every tenant's pod takes its supervisor from it.
	Image string
	// Mirror, if set, is where every upstream image comes from.
	Mirror utilities.Mirror
	// Hub is how agents reach this cluster, and what they run.
	Hub enrollment.Settings
	// AllowInsecureMembers lets an imported member skip the check of its certificate.
	AllowInsecureMembers bool

	Clock clock.PassiveClock
	// Dial opens every connection to a tenant, a member, a datastore or the registry of a chart.
	Dial datastore.Dialer
	// Resolve looks up the names of tenants and their load balancers.
	Resolve  exposure.Resolver
	Registry prometheus.Registerer
}

// Operator holds what the kinds share.
type Operator struct {
	// TLSRoutes counts as not installed until it has a Mapper, which it gets when the tenants' controller starts.
	TLSRoutes OptionalKind
	// Clusters is Cluster API's kind Cluster. It gets its Mapper when the controller of TenonControlPlanes starts.
	Clusters OptionalKind
	// Leases watches over the tenants' controller managers and schedulers. It runs while the tenants' controller does.
	Leases leaders.Monitor
	// Meter measures how much the tenants store. It runs while the tenants' controller does.
	Meter *meter.Meter
	// Copies runs the copies of the tenants' migrations.
	Copies migration.Copies
	// ReadLog reads the log of a tenant's pod. The method Manager sets it.
	ReadLog leaders.LogReader

	options        Options
	dataStores     storeaccess.Opener
	destinations   storage.Destinations
	keyStock       *keys.Stock
	hub            *hub.Hub
	metrics        *pipeline.Metrics
	poolMetrics    *pools.Metrics
	provisioning   prometheus.Histogram
	lastBackupTime *prometheus.GaugeVec

	works           works.Environment
	workMetrics     *works.Metrics
	watchedClusters members.WatchedClusters
}

// New registers the operator's metrics, and connects to nothing yet.
func New(options Options) *Operator {
	options.Hub.AgentPullSecret.Namespace = options.Namespace
	pool := &drivers.Pool{Dial: options.Dial}
	usage := meter.New(pool.Current)
	if options.Registry != nil {
		options.Registry.MustRegister(usage)
	}
	keyStock := keys.NewStock()
	promauto.With(options.Registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "tenon_service_account_keys_in_stock",
		Help: "Service-account keys that the operator has made ahead of time, for new tenants.",
	}, func() float64 { return float64(keyStock.Len()) })
	return &Operator{
		keyStock:    keyStock,
		Meter:       usage,
		TLSRoutes:   OptionalKind{Kind: schema.GroupVersion(gatewayv1.GroupVersion).WithKind("TLSRoute")},
		Clusters:    OptionalKind{Kind: clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind)},
		options:     options,
		dataStores:  storeaccess.Opener{Namespace: options.Namespace, Pool: pool},
		hub:         &hub.Hub{Settings: options.Hub, Locks: hub.NewLocks()},
		metrics:     pipeline.NewMetrics(options.Registry),
		works:       works.NewEnvironment(options.Namespace, options.Dial, options.Clock),
		workMetrics: works.NewMetrics(options.Registry),
		poolMetrics: pools.NewMetrics(options.Registry),
		lastBackupTime: promauto.With(options.Registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "tenon_backup_last_success_timestamp_seconds",
			Help: "When a tenant's scheduled backup last succeeded, in seconds since the epoch.",
		}, []string{"namespace", "name"}),
		provisioning: promauto.With(options.Registry).NewHistogram(prometheus.HistogramOpts{
			Name:    "tenon_provisioning_duration_seconds",
			Help:    "Time from a tenant's creation until it is first Ready.",
			Buckets: []float64{2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 60, 120, 300, 600},
		}),
	}
}

// Close ends the copies of migrations, and the connections to datastores and member clusters.
func (o *Operator) Close() {
	o.Copies.Close()
	o.watchedClusters.Close()
	o.dataStores.Pool.Close()
}

// Scheme has every kind that the operator reads or writes.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientgoscheme.AddToScheme(scheme), gatewayv1.Install(scheme), clusterv1.AddToScheme(scheme),
		v1alpha1.AddToScheme(scheme), controlplanev1.AddToScheme(scheme)))
	return scheme
}

// Manager returns a manager that runs every kind. It sets the options' scheme, cache and field owner.
func (o *Operator) Manager(ctx context.Context, config *rest.Config, options manager.Options) (manager.Manager, error) {
	options.Scheme, options.Cache = Scheme(), mainCache(o.options.Namespace)
	options.Client.FieldOwner = v1alpha1.FieldManager
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, fmt.Errorf("connecting to the cluster, which needs Tenon's CRDs: %w", err)
	}
	metadata, err := newMetadataCache(mgr)
	if err != nil {
		return nil, err
	}

	if o.ReadLog, err = leaders.NewLogReader(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return nil, err
	}

	shared := o.Runtime(mgr.GetClient(), mgr.GetAPIReader(), metadata, mgr.GetEventRecorder(v1alpha1.FieldManager))
	deletionGuard := &guard.Guard{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Namespace: o.options.Namespace}
	shared.BeforeFinalizer = enableGuard(deletionGuard, shared.Events)
	w := watcher{mgr, metadata, o.options.Workers}
	err = errors.Join(
		mgr.Add(metadata),
		mgr.Add(manager.RunnableFunc(o.keyStock.Run)),
		w.deletionGuard(deletionGuard),
		w.tenants(ctx, pipeline.NewEngine(shared, o.TenantControlPlane()), &o.TLSRoutes, o.Leases.Run, o.Meter.Run, o.Copies.Run),
		w.pools(pipeline.NewEngine(shared, o.TenantPool())),
		w.claims(pipeline.NewEngine(shared, o.TenantClaim())),
		w.dataStores(ctx, pipeline.NewEngine(shared, o.DataStore())),
		w.members(ctx, pipeline.NewEngine(shared, o.MemberCluster()), &o.watchedClusters),
		w.joinTokens(pipeline.NewEngine(shared, o.JoinToken())),
		w.registrations(ctx, pipeline.NewEngine(shared, o.ClusterRegistration())),
		w.works(ctx, o.works, pipeline.NewEngine(shared, o.Work())),
		w.clusterWorks(ctx, o.works, pipeline.NewEngine(shared, o.ClusterWork())),
		w.controlPlanes(shared, o.TenonControlPlane(), &o.Clusters),
	)
	if err == nil && o.options.DefaultDataStore {
		err = mgr.Add(manager.RunnableFunc(w.createDefaultDataStore))
	}
	return mgr, err
}

// Runtime returns what an engine needs. The client cached reads Tenon's own objects from a cache,
// and metadata reads the metadata of users' Secrets and ConfigMaps from another.
func (o *Operator) Runtime(cached client.Client, live, metadata client.Reader, recorder events.EventRecorder) pipeline.Runtime {
	users := &userObjects{metadata: metadata, live: live, known: map[userObjectKey]*userObject{}}
	return pipeline.Runtime{
		Client:  cachedClient{cached, users},
		Live:    liveReader{live, users},
		Clock:   o.options.Clock,
		Events:  recorder,
		Metrics: o.metrics,
		Resync:  o.options.Resync,
		Mirror:  o.options.Mirror,
	}
}

// ownKey is the KeyPrefix of a kind whose objects are beside their owner, and named after it.
func ownKey[O client.Object](owner O) client.ObjectKey { return client.ObjectKeyFromObject(owner) }
