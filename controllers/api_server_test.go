package controllers_test

import (
	"context"
	"fmt"
	"net"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/sandbox/binaries"
)

func (o *owner) connect(kubeconfig []byte) client.Client {
	GinkgoHelper()
	config := must(clientcmd.RESTConfigFromKubeConfig(kubeconfig))
	config.Dial, config.QPS = o.network.Dial, -1
	return must(client.NewWithWatch(config, client.Options{Scheme: cluster.Scheme(), Mapper: cluster.RESTMapper()}))
}

// admin returns a client with the tenant's admin kubeconfig. It dials the tenant's Service, whatever host the kubeconfig names.
func (o *owner) admin(ctx context.Context) client.WithWatch {
	GinkgoHelper()
	config := must(clientcmd.RESTConfigFromKubeConfig(o.secret(ctx, v1alpha1.ResourceAdminKubeconfig).Data[v1alpha1.KeySuperAdminConf]))
	service := o.serviceAddress(ctx)
	config.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return o.network.Dial(ctx, network, service)
	}
	config.QPS, config.Proxy = -1, http.ProxyURL(nil)
	return must(client.NewWithWatch(config, client.Options{Scheme: cluster.Scheme(), Mapper: cluster.RESTMapper()}))
}

func (o *owner) service(ctx context.Context) *corev1.Service {
	GinkgoHelper()
	return read(ctx, &corev1.Service{ObjectMeta: o.named(o.object.GetName())})
}

func (o *owner) serviceAddress(ctx context.Context) string {
	GinkgoHelper()
	spec := o.service(ctx).Spec
	return net.JoinHostPort(spec.ClusterIP, fmt.Sprint(spec.Ports[0].Port))
}

// fetch reads an object from a tenant's cluster.
func fetch[O any, T interface {
	*O
	client.Object
}](ctx context.Context, api client.Client, namespace, name string) T {
	GinkgoHelper()
	object := T(new(O))
	Expect(api.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)).To(Succeed())
	return object
}

// objectsInTenant lists the objects that Tenon manages in a tenant's cluster.
func objectsInTenant(ctx context.Context, api client.Client) []client.Object {
	GinkgoHelper()
	return listAll(ctx, api, []client.ObjectList{
		&corev1.ConfigMapList{}, &discoveryv1.EndpointSliceList{},
		&corev1.EndpointsList{}, &corev1.ServiceList{}, &corev1.ServiceAccountList{}, &appsv1.DeploymentList{}, &appsv1.DaemonSetList{},
		&admissionv1.ValidatingAdmissionPolicyList{}, &admissionv1.ValidatingAdmissionPolicyBindingList{},
		&rbacv1.RoleList{}, &rbacv1.RoleBindingList{}, &rbacv1.ClusterRoleList{}, &rbacv1.ClusterRoleBindingList{},
	}, client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy})
}

var _ = Describe("A tenant with a real API server", Ordered, func() {
	var (
		o           *owner
		kubeconfigs map[string][]byte
		api         client.Client
	)
	precious := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "precious"},
		Data:       map[string][]byte{"key": []byte("plain text")},
	}
	clusterInfo := func(ctx context.Context) *corev1.ConfigMap {
		info := &corev1.ConfigMap{}
		Expect(api.Get(ctx, client.ObjectKey{Namespace: metav1.NamespacePublic, Name: "cluster-info"}, info)).To(Succeed())
		return info
	}

	BeforeAll(func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		o = w.tenant(ctx, "demo", replicas(1), w.everything(ctx), set("writePermissions.blockUpdate", "false")).settles(ctx)
		kubeconfigs = o.secret(ctx, v1alpha1.ResourceAdminKubeconfig).Data
		api = o.connect(kubeconfigs[v1alpha1.KeySuperAdminConf])
		Expect(api.Create(ctx, precious.DeepCopy())).To(Succeed())
	})

	It("reports where and what it serves", func(ctx context.Context) {
		status := o.tenantStatus(ctx)
		Expect(status.Phase).To(Equal(v1alpha1.PhaseReady))
		Expect(status.Version).To(Equal(binaries.DefaultKubernetes))
		Expect(status.Replicas).To(BeEquivalentTo(1))
		Expect(status.Kubeconfig.Admin.SecretName).To(Equal("demo-admin-kubeconfig"))
		Expect(clusterInfo(ctx).Data["kubeconfig"]).To(ContainSubstring("https://" + status.ControlPlaneEndpoint + "\n"))
		Expect(o.condition(ctx, v1alpha1.ConditionAvailable).Status).To(Equal(metav1.ConditionTrue))
		Expect(o.operator.series("tenon_provisioning_duration_seconds", nil)).To(ConsistOf(1.0))
		Expect(must(etcd.Store.Record(ctx, o.schema())).Started).To(BeTrue())
	})

	It("admits all four administrators' kubeconfigs", func(ctx context.Context) {
		Expect(kubeconfigs).To(HaveLen(4))
		for key, kubeconfig := range kubeconfigs {
			Expect(o.connect(kubeconfig).Get(ctx, client.ObjectKeyFromObject(precious), &corev1.Secret{})).To(Succeed(), key)
		}
	})

	It("stores Secrets encrypted", func(ctx context.Context) {
		stored := must(etcd.Get(ctx, datastore.EtcdPrefix(v1alpha1.DriverEtcd, o.schema())+"/secrets/", clientv3.WithPrefix())).Kvs
		Expect(stored).To(HaveLen(1))
		Expect(string(stored[0].Value)).To(And(HavePrefix("k8s:enc:secretbox:"), Not(ContainSubstring("plain text"))))
	})

	It("is left alone between resyncs, and not written to by one", func(ctx context.Context) {
		endpoint, versions := o.tenantStatus(ctx).ControlPlaneEndpoint, versionsOf(objectsInTenant(ctx, api))
		dials := o.network.Dials(endpoint)
		Expect(o.pass(ctx).RequeueAfter).To(And(BeNumerically(">", 0), BeNumerically("<=", o.resync)))
		Expect(o.network.Dials(endpoint)).To(Equal(dials))
		o.advance(o.resync)
		o.pass(ctx)
		Expect(o.network.Dials(endpoint)).To(BeNumerically(">", dials))
		Expect(versionsOf(objectsInTenant(ctx, api))).To(Equal(versions))
	})

	It("costs one attempt to connect while it is out of reach, and still gets its keys", func(ctx context.Context) {
		endpoint := o.tenantStatus(ctx).ControlPlaneEndpoint
		dials, admin := o.network.Dials(endpoint), o.secret(ctx, v1alpha1.ResourceAdminKubeconfig)
		o.network.Route(endpoint, "")
		annotate(ctx, admin, v1alpha1.AnnotationRotate, "")
		o.force(ctx)
		o.pass(ctx)
		Expect(o.condition(ctx, v1alpha1.ConditionReady).Reason).To(Equal("APIUnreachable"))
		Expect(o.network.Dials(endpoint)).To(Equal(dials + 1))
		Expect(read(ctx, admin).Annotations).NotTo(HaveKey(v1alpha1.AnnotationRotate))
		o.pods.Sync(ctx)
		o.settles(ctx)
	})

	It("gets its deleted objects back at a resync", func(ctx context.Context) {
		contents := func() map[string]string {
			contents := map[string]string{}
			for _, object := range objectsInTenant(ctx, api) {
				contents[object.GetNamespace()+"/"+describe(object)] = contentOf(object)
			}
			return contents
		}
		before := contents()
		for _, object := range objectsInTenant(ctx, api) {
			Expect(api.Delete(ctx, object)).To(Succeed())
		}
		Expect(contents()).To(BeEmpty())
		o.advance(o.resync)
		o.settles(ctx)
		Expect(contents()).To(Equal(before))
	})

	It("gets an edit repaired on request, and keeps the signatures in cluster-info", func(ctx context.Context) {
		info := clusterInfo(ctx)
		kubeconfig := info.Data["kubeconfig"]
		info.Data = map[string]string{"kubeconfig": "other", "jws-kubeconfig-abcdef": "signature"}
		Expect(api.Update(ctx, info)).To(Succeed())
		o.force(ctx)
		o.settles(ctx)
		Expect(clusterInfo(ctx).Data).To(Equal(map[string]string{"kubeconfig": kubeconfig, "jws-kubeconfig-abcdef": "signature"}))
	})

	It("keeps an object of its own under one of our names", func(ctx context.Context) {
		info := clusterInfo(ctx)
		info.Labels = nil
		Expect(api.Update(ctx, info)).To(Succeed())
		o.force(ctx)
		Expect(o.stalls(ctx, "Conflict")).To(ContainSubstring("cluster-info"))
		Expect(clusterInfo(ctx).ResourceVersion).To(Equal(info.ResourceVersion))
		Expect(api.Delete(ctx, info)).To(Succeed())
		o.settles(ctx)
	})

	It("sleeps, is restored beside its Secrets, and wakes with its data for the old kubeconfig", func(ctx context.Context) {
		o.editTenant(ctx, replicas(0))
		Expect(o.settles(ctx).tenantStatus(ctx).Phase).To(Equal(v1alpha1.PhaseSleeping))
		Expect(o.condition(ctx, v1alpha1.ConditionAvailable).Status).To(Equal(metav1.ConditionFalse))
		forceDelete(ctx, o.object)
		for _, child := range o.children(ctx) {
			if kindOf(child) != "Secret" {
				remove(ctx, child)
			}
		}
		o.restart()
		o = o.reapply(ctx, replicas(1)).settles(ctx)

		found := &corev1.Secret{}
		api = o.connect(kubeconfigs[v1alpha1.KeyAdminSvc])
		Expect(api.Get(ctx, client.ObjectKeyFromObject(precious), found)).To(Succeed())
		Expect(found.Data).To(Equal(precious.Data))
		Expect(clusterInfo(ctx).Data["kubeconfig"]).To(ContainSubstring(o.tenantStatus(ctx).ControlPlaneEndpoint))
		o.delete(ctx)
		Expect(o.etcdContents(ctx)).To(BeEmpty())
	})
})
