package controllers_test

import (
	"context"
	"crypto/x509"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/clusterapi"
	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/testing/testenv"
)

type controlPlane = *controlplanev1.TenonControlPlane

// The rules delete their subject and reconcile nothing else. So this Cluster has been deleted, and its tenant has no finalizer.
var sleepingControlPlane = subject{name: "a TenonControlPlane", rootless: true, create: func(ctx context.Context, w *world) *owner {
	c := w.workloadCluster(ctx, "demo").starts(ctx)
	remove(ctx, c.cluster)
	c.hosted.editTenant(ctx, func(t tenant) { t.Finalizers = nil })
	return c.owner
}}

// clusterFixture is a Cluster with its TenonControlPlane, which is the owner. No controller of Cluster API runs, so the specs do its work.
type clusterFixture struct {
	*owner
	cluster *clusterv1.Cluster
	// hosted is the tenant, which need not exist.
	hosted *owner
}

func installClusterAPI(ctx context.Context) {
	GinkgoHelper()
	must(envtest.InstallCRDs(clusterConfig, envtest.CRDInstallOptions{Paths: testenv.ClusterAPICRDs(ctx), MaxTime: *patience}))
}

// workloadCluster creates a Cluster whose infrastructure is provisioned, and a control plane with the same name and no replicas.
func (w *world) workloadCluster(ctx context.Context, name string, changes ...func(*clusterv1.ClusterSpec)) *clusterFixture {
	GinkgoHelper()
	c := w.clusterWithoutObjects(name)
	c.createCluster(ctx, changes...)
	c.addControlPlane(ctx, name)
	return c
}

func (w *world) clusterWithoutObjects(name string) *clusterFixture {
	hosted := &v1alpha1.TenantControlPlane{ObjectMeta: w.named(clusterapi.TenantName(name))}
	DeferCleanup(func(ctx context.Context) { forceDelete(ctx, hosted) })
	return &clusterFixture{
		owner:   &owner{world: w},
		cluster: &clusterv1.Cluster{ObjectMeta: w.named(name)},
		hosted:  &owner{world: w, object: hosted, atRest: reconciled},
	}
}

func (c *clusterFixture) createCluster(ctx context.Context, changes ...func(*clusterv1.ClusterSpec)) {
	GinkgoHelper()
	c.cluster = &clusterv1.Cluster{ObjectMeta: c.named(c.cluster.Name)}
	c.cluster.Finalizers = []string{clusterv1.ClusterFinalizer}
	c.cluster.Spec.ControlPlaneRef = clusterv1.ContractVersionedObjectReference{
		APIGroup: controlplanev1.GroupVersion.Group, Kind: resources.KindControlPlane, Name: c.cluster.Name,
	}
	for _, change := range changes {
		change(&c.cluster.Spec)
	}
	create(ctx, c.cluster)
	c.setProvisioned(ctx, true)
}

func (c *clusterFixture) setProvisioned(ctx context.Context, provisioned bool) {
	GinkgoHelper()
	read(ctx, c.cluster).Status.Initialization.InfrastructureProvisioned = &provisioned
	Expect(cluster.Status().Update(ctx, c.cluster)).To(Succeed())
}

// addControlPlane creates a control plane with the label that Cluster API gives it.
func (c *clusterFixture) addControlPlane(ctx context.Context, name string) {
	GinkgoHelper()
	object := &controlplanev1.TenonControlPlane{ObjectMeta: c.named(name)}
	object.Labels = map[string]string{clusterv1.ClusterNameLabel: c.cluster.Name}
	object.Spec.Version, object.Spec.Replicas, object.Spec.Tenant = binaries.DefaultKubernetes, new(int32(0)), c.tenantWith("")
	c.owner = c.add(ctx, object)
}

// tenantWith returns a spec.tenant on the world's DataStore, with more fields in YAML's flow style.
func (c *clusterFixture) tenantWith(fields string) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: must(yaml.YAMLToJSON([]byte("{dataStore: " + c.store.object.GetName() + ", " + fields + "}")))}
}

func (c *clusterFixture) edit(ctx context.Context, change func(*controlplanev1.TenonControlPlaneSpec)) *clusterFixture {
	GinkgoHelper()
	edit(ctx, c.object.(controlPlane), func(object controlPlane) { change(&object.Spec) })
	return c
}

func (c *clusterFixture) setTenant(ctx context.Context, fields string) *clusterFixture {
	GinkgoHelper()
	return c.edit(ctx, func(spec *controlplanev1.TenonControlPlaneSpec) { spec.Tenant = c.tenantWith(fields) })
}

func (c *clusterFixture) editCluster(ctx context.Context, change func(*clusterv1.ClusterSpec)) {
	GinkgoHelper()
	edit(ctx, c.cluster, func(object *clusterv1.Cluster) { change(&object.Spec) })
}

// starts reconciles the control plane and its tenant until both are Ready.
func (c *clusterFixture) starts(ctx context.Context) *clusterFixture {
	GinkgoHelper()
	c.pass(ctx)
	c.hosted.settles(ctx)
	c.settles(ctx)
	return c
}

// isDeleted deletes the Cluster and then the control plane, and reconciles until the control plane and its tenant are gone.
func (c *clusterFixture) isDeleted(ctx context.Context) {
	GinkgoHelper()
	remove(ctx, c.cluster)
	remove(ctx, c.object)
	c.reaches(ctx, "TenantDeleting")
	c.hosted.goes(ctx)
	c.goes(ctx)
	forceDelete(ctx, c.cluster)
}

func (c *clusterFixture) controlPlane(ctx context.Context) controlPlane {
	GinkgoHelper()
	return read(ctx, c.object.(controlPlane))
}

func (c *clusterFixture) tenantSpec(ctx context.Context) v1alpha1.TenantControlPlaneSpec {
	GinkgoHelper()
	return read(ctx, c.hosted.object.(tenant)).Spec
}

// published reads a Secret by the name under which Cluster API looks for it.
func (c *clusterFixture) published(ctx context.Context, purpose string) *corev1.Secret {
	GinkgoHelper()
	return read(ctx, &corev1.Secret{ObjectMeta: c.named(c.cluster.Name + "-" + purpose)})
}

func (c *clusterFixture) login(ctx context.Context) *rest.Config {
	GinkgoHelper()
	return must(clientcmd.RESTConfigFromKubeConfig(c.published(ctx, "kubeconfig").Data["value"]))
}

func (c *clusterFixture) clientCertificate(ctx context.Context) *x509.Certificate {
	GinkgoHelper()
	return must(kubeadm.ParseCertificates(c.login(ctx).CertData))[0]
}
