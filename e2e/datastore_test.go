//go:build e2e

package e2e

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/rig"
)

// beDroppedByAStoppingMember matches the errors of writes that are in flight while an etcd member stops or transfers
// leadership. It doesn't match every Unavailable error: gRPC also uses that code for a failed handshake or a refused
// connection, which a rotation must never cause.
var beDroppedByAStoppingMember = MatchRegexp(`etcdserver: (request timed out|leader changed|server stopped)|raft proposal dropped|` +
	`code = Unavailable desc = (error reading from server: (EOF|read tcp \S+ read: connection reset)|` +
	`closing transport due to: .* received prior goaway)`)

func dataStoreSpecs() {
	It("names a volume that can't bind", func(ctx context.Context) {
		managed := &v1alpha1.ManagedEtcd{Replicas: 1, StorageClassName: new("missing")}
		store := cluster.NewDataStore(ctx, v1alpha1.DataStoreSpec{Managed: managed})
		waiting := cluster.WaitForCondition(ctx, store.DataStore, v1alpha1.ConditionReconciling, "VolumeNotBound")
		Expect(waiting.Message).To(ContainSubstring(store.Claim(0).Name))
		Expect(meta.IsStatusConditionFalse(store.Status.Conditions, v1alpha1.ConditionReady)).To(BeTrue())
	})

	It("grows from one member to three, grows in size and rotates its CAs, with its data", Label("slow"), func(ctx context.Context) {
		store := cluster.NewDataStore(ctx, v1alpha1.DataStoreSpec{Managed: &v1alpha1.ManagedEtcd{Replicas: 1}})
		tenant := cluster.NewTenant(ctx, cluster.NewNamespace(ctx), "growing", rig.On(store), rig.Replicas(1))
		tenant.WaitForReady(ctx)
		marker := tenant.WriteMarker(ctx)
		firstMember := store.WaitForMembers(ctx, 1, marker)[0]

		cluster.Edit(ctx, store.DataStore, func() { store.Spec.Managed.Replicas = 3 })
		Expect(store.WaitForMembers(ctx, 3, marker)).To(ContainElement(firstMember))
		tenant.WaitForMarkers(ctx, marker, tenant.WriteMarker(ctx))

		By("raising its size, for which the sandbox's volumes have room")
		cluster.Edit(ctx, store.DataStore, func() { store.Spec.Managed.Size = new(resource.MustParse("20Gi")) })
		store.WaitForReady(ctx)
		Eventually(ctx, func() string {
			Expect(cluster.Get(ctx, client.ObjectKeyFromObject(store.DataStore), store.DataStore)).To(Succeed())
			return store.Status.Capacity.String()
		}).Should(Equal("8Gi"))
		store.WaitForMembers(ctx, 3, marker)

		By("rotating both of its CAs")
		traffic, old := tenant.StartTraffic(ctx), tenant.Secret(ctx, v1alpha1.ResourceDataStoreCertificate).Data["ca.crt"]
		store.RotateCAs(ctx)
		Eventually(ctx, func() string { return string(tenant.Secret(ctx, v1alpha1.ResourceDataStoreCertificate).Data["ca.crt"]) }).
			ShouldNot(ContainSubstring(string(old)))
		tenant.WaitForReady(ctx)
		failures := traffic.Failures()
		Expect(failures).NotTo(ContainElement(Not(beDroppedByAStoppingMember)))
		Expect(len(failures)).To(BeNumerically("<=", 100), "ten seconds' writes are an outage, whatever their errors")
		store.WaitForMembers(ctx, 3, marker, tenant.WriteMarker(ctx))
	})

	It("serves a tenant from an external etcd within its quota, and leaves nothing of it there", func(ctx context.Context) {
		namespace, endpoint, keys := cluster.NewNamespace(ctx), cluster.FreeAddress(), cluster.NewPKI("root")
		etcd, _ := cluster.StartExternalEtcd(ctx, endpoint, keys)
		store := cluster.NewDataStore(ctx, v1alpha1.DataStoreSpec{
			Endpoints: []string{endpoint},
			TLSConfig: &v1alpha1.TLSConfig{
				CertificateAuthority: inSecret(ctx, namespace, keys.CA),
				ClientCertificate:    inSecret(ctx, namespace, keys.Admin),
			},
		})
		store.WaitForReady(ctx)
		tenant := cluster.NewTenant(ctx, namespace, "outside", rig.On(store), rig.Replicas(1), func(spec *v1alpha1.TenantControlPlaneSpec) {
			spec.Storage.Quota = new(resource.MustParse("16Mi"))
		})
		// The tenant's finalizer needs etcd, which stops when this spec ends.
		DeferCleanup(tenant.EnsureDeleted)
		tenant.WaitForReady(ctx)
		marker, login := tenant.WriteMarker(ctx), tenant.Login(ctx)
		Expect(login.EtcdEntries(ctx, etcd)).To(ContainElement(marker.Key))
		Expect(login.EtcdEntries(ctx, defaultStore.Admin(ctx))).To(BeEmpty())
		fillAndEmpty(ctx, tenant)

		tenant.Delete(ctx)
		Expect(login.EtcdEntries(ctx, etcd)).To(BeEmpty())
	})
}

func inSecret(ctx context.Context, namespace string, pair kubeadm.PEM) v1alpha1.KeyPair {
	GinkgoHelper()
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "etcd-"},
		Data:       map[string][]byte{corev1.TLSCertKey: pair.Certificate, corev1.TLSPrivateKeyKey: pair.Key},
	}
	Expect(cluster.Create(ctx, secret)).To(Succeed())
	value := func(key string) v1alpha1.Value {
		return v1alpha1.Value{SecretReference: &v1alpha1.SecretReference{Namespace: namespace, Name: secret.Name, KeyPath: key}}
	}
	return v1alpha1.KeyPair{Certificate: value(corev1.TLSCertKey), PrivateKey: value(corev1.TLSPrivateKeyKey)}
}
