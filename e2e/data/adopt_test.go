//go:build e2e

package data

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/kamajitest"
	"tenon.dev/tenon/internal/testing/rig"
)

// newOpenNamespace creates a namespace without Pod Security, because Kamaji's pods run as root.
func newOpenNamespace(ctx context.Context) string {
	GinkgoHelper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cluster.NewNamespace(ctx)}}
	cluster.Edit(ctx, namespace, func() { namespace.Labels = nil })
	return namespace.Name
}

// newKamajiTenant has another port and another cluster domain than Tenon's pods and tokens would assume.
// Its patches remove those of Kamaji's defaults that the sandbox's kubelet refuses.
func newKamajiTenant(ctx context.Context, k *kamaji, replicas int) *rig.Tenant {
	GinkgoHelper()
	tenant := cluster.ExistingTenant(newOpenNamespace(ctx), "moving")
	DeferCleanup(removeFromBothOperators, tenant, k)
	k.createTenant(ctx, tenant, fmt.Sprintf(`
kubernetes:
  version: %s
  kubelet:
    configurationJSONPatches:
      - {op: remove, path: /crashLoopBackOff}
      - {op: remove, path: /imagePullCredentialsVerificationPolicy}
controlPlane: {service: {serviceType: ClusterIP}, deployment: {replicas: %d}}
networkProfile: {port: 7443, clusterDomain: moving.example}
addons: %s`, cluster.Version, replicas, kamajiAddons))
	return tenant
}

// removeFromBothOperators runs while the datastore is still up. It also removes the DataStore that the takeover has created.
func removeFromBothOperators(ctx context.Context, tenant *rig.Tenant, k *kamaji) {
	GinkgoHelper()
	withoutFinalizers := client.RawPatch(client.Merge.Type(), []byte(`{"metadata": {"finalizers": null}}`))
	original := kamajitest.Object("TenantControlPlane", tenant.Namespace, tenant.Name)
	config := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: tenant.Namespace, Name: tenant.SecretName("datastore-config")}}
	for _, object := range []client.Object{original, config} {
		if cluster.Delete(ctx, object) == nil {
			Expect(client.IgnoreNotFound(cluster.Patch(ctx, object, withoutFinalizers))).To(Succeed())
		}
	}
	tenant.EnsureDeleted(ctx)
	cluster.Remove(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: "kamaji-" + k.dataStore}})
}

func kamajiPods(ctx context.Context, tenant *rig.Tenant) []corev1.Pod {
	return cluster.Pods(ctx, tenant.Namespace, client.MatchingLabels{kamajitest.LabelName: tenant.Name})
}

func waitForKamajiPods(ctx context.Context, tenant *rig.Tenant) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		deployment := &appsv1.Deployment{}
		g.Expect(cluster.Get(ctx, client.ObjectKeyFromObject(tenant), deployment)).To(Succeed())
		replicas := *deployment.Spec.Replicas
		g.Expect(deployment.Status).To(And(HaveField("AvailableReplicas", replicas), HaveField("UpdatedReplicas", replicas)))
		g.Expect(kamajiPods(ctx, tenant)).To(And(HaveLen(int(replicas)), HaveEach(Satisfy(rig.Serves))))
		g.Expect(tenant.Client(ctx).Discovery().ServerVersion()).Error().To(Succeed())
	}).Should(Succeed())
}

// kamajiFiles returns the owners, the finalizers and the content of the namespace's Secrets, and the spec of its Service.
func kamajiFiles(ctx context.Context, tenant *rig.Tenant) (files []string) {
	GinkgoHelper()
	var secrets corev1.SecretList
	Expect(cluster.List(ctx, &secrets, client.InNamespace(tenant.Namespace))).To(Succeed())
	for _, secret := range secrets.Items {
		var owners []string
		for _, owner := range secret.OwnerReferences {
			owners = append(owners, string(owner.UID))
		}
		content := sha256.Sum256(fmt.Append(nil, secret.Data))
		files = append(files, fmt.Sprint(secret.Name, secret.Labels, owners, secret.Finalizers, content))
	}
	service := &corev1.Service{}
	Expect(cluster.Get(ctx, client.ObjectKeyFromObject(tenant), service)).To(Succeed())
	return append(files, service.Spec.String())
}

func adoptArgs(tenant *rig.Tenant, flags ...string) []string {
	return slices.Concat([]string{"adopt", tenant.Name, "--namespace", tenant.Namespace}, flags)
}

func expectBackWithKamaji(ctx context.Context, tenant *rig.Tenant, files []string) {
	GinkgoHelper()
	waitForKamajiPods(ctx, tenant)
	Expect(kamajiFiles(ctx, tenant)).To(Equal(files))
	Expect(cluster.Get(ctx, client.ObjectKeyFromObject(tenant), &v1alpha1.TenantControlPlane{})).
		To(MatchError(apierrors.IsNotFound, "IsNotFound"))
	Eventually(ctx, tenant.Children).Should(BeEmpty())
	original := kamajitest.Object("TenantControlPlane", tenant.Namespace, tenant.Name)
	Expect(cluster.Get(ctx, client.ObjectKeyFromObject(original), original)).To(Succeed())
	Expect(original.GetAnnotations()).NotTo(HaveKey(kamajitest.AnnotationPaused))
}

// oldTokenClient returns a client with a service-account token that the tenant has issued just now.
func oldTokenClient(ctx context.Context, tenant *rig.Tenant) *http.Client {
	GinkgoHelper()
	token := rig.Must(tenant.Client(ctx).CoreV1().ServiceAccounts(metav1.NamespaceDefault).
		CreateToken(ctx, "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))
	config := rest.AnonymousClientConfig(tenant.Config(ctx, v1alpha1.KeyAdminConf))
	config.BearerToken = token.Status.Token
	return rig.Must(rest.HTTPClientFor(config))
}

// storedSecrets returns the tenant's Secrets as the default DataStore has them.
func storedSecrets(ctx context.Context, tenant *rig.Tenant) (values []string) {
	GinkgoHelper()
	prefix := tenant.Login(ctx).Prefix() + "secrets/"
	for _, pair := range rig.Must(cluster.DefaultDataStore().Admin(ctx).Get(ctx, prefix, clientv3.WithPrefix())).Kvs {
		values = append(values, string(pair.Value))
	}
	return values
}

var _ = Describe("Taking over from Kamaji", func() {
	journey := func(ctx context.Context, driver v1alpha1.Driver) {
		k := installKamaji(ctx, driver)
		tenant := newKamajiTenant(ctx, k, 2)
		node := tenant.JoinForeign(ctx)
		caller := node.StartCaller(ctx, "caller")
		kubelet, marker := node.Shell(ctx, "pidof kubelet"), tenant.WriteMarker(ctx)
		withOldToken, files := oldTokenClient(ctx, tenant), kamajiFiles(ctx, tenant)
		traffic, writer := tenant.StartTraffic(ctx), tenant.StartWriter(ctx)

		By("a dry run")
		report := tenant.Tenon(ctx, "adopt", "--dry-run")
		GinkgoWriter.Println(report)
		Expect(report).To(ContainSubstring("--service-account-issuer=https://kubernetes.default.svc.cluster.local"))
		Expect(kamajiFiles(ctx, tenant)).To(Equal(files))

		By("taking the tenant over, and giving it back, with a kill after each write")
		Expect(rig.KillAfterEachWrite(ctx, adoptArgs(tenant)...)).To(BeNumerically(">", 15))
		Expect(kamajiPods(ctx, tenant)).To(BeEmpty())
		tenant.WaitForReady(ctx)
		writtenByTenon := tenant.WriteMarker(ctx)
		Expect(rig.KillAfterEachWrite(ctx, adoptArgs(tenant, "--undo")...)).To(BeNumerically(">", 15))
		expectBackWithKamaji(ctx, tenant, files)
		tenant.WaitForMarkers(ctx, marker, writtenByTenon)

		By("taking it over for good")
		tenant.Tenon(ctx, "adopt")
		inside := tenant.Client(ctx)
		proxy := rig.Must(inside.AppsV1().DaemonSets(metav1.NamespaceSystem).Get(ctx, "kube-proxy", metav1.GetOptions{}))
		Expect(proxy.OwnerReferences).To(BeEmpty())
		Expect(inside.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})).
			To(HaveField("Items", BeEmpty()))
		traffic.ExpectNoFailure()
		caller.ExpectNoFailure(ctx)

		if !driver.SQL() {
			By("leaving the etcd of Kamaji's chart, which pauses the API")
			Expect(tenon(ctx, adoptArgs(tenant, "--finish")...)).Error().To(MatchError(ContainSubstring("Kamaji's Helm release")))
			source := "kamaji-" + k.dataStore
			tenant.MigrateTo(ctx, cluster.DefaultDataStore())
			Expect(tenon(ctx, adoptArgs(tenant, "--undo")...)).Error().To(MatchError(ContainSubstring("its data has moved")))
			Expect(tenon(ctx, adoptArgs(tenant, "--finish")...)).Error().To(MatchError(ContainSubstring("release-source=" + source)))
			cluster.Edit(ctx, tenant.TenantControlPlane, func() { tenant.Annotations[v1alpha1.AnnotationReleaseSource] = source })
			Eventually(ctx, func() ([]string, error) {
				err := cluster.Read(ctx, tenant.TenantControlPlane)
				return tenant.Status.Data.Kept, err
			}).Should(BeEmpty())
			Expect(storedSecrets(ctx, tenant)).To(HaveEach(Not(HavePrefix("k8s:enc:"))))
		}

		By("finishing, with a kill after each write, and uninstalling Kamaji")
		traffic = tenant.StartTraffic(ctx)
		Expect(rig.KillAfterEachWrite(ctx, adoptArgs(tenant, "--finish")...)).To(BeNumerically(">", 3))
		k.uninstall(ctx)
		tenant.WaitForReady(ctx)
		traffic.ExpectNoFailure()
		if !driver.SQL() {
			Expect(storedSecrets(ctx, tenant)).To(HaveEach(HavePrefix("k8s:enc:")))
		}
		Expect(tenant.Secret(ctx, v1alpha1.ResourceDataStoreConfig).Data).NotTo(HaveKey("DB_PASSWORD"))
		writer.Acknowledged(ctx).ExpectIn(ctx, tenant)
		tenant.WaitForMarkers(ctx, marker, writtenByTenon)
		answer := rig.Must(withOldToken.Get(tenant.Config(ctx, v1alpha1.KeyAdminConf).Host + "/api"))
		Expect(answer).To(HaveHTTPStatus(http.StatusOK))
		Expect(answer.Body.Close()).To(Succeed())
		Expect(node.Shell(ctx, "pidof kubelet")).To(Equal(kubelet))
		Eventually(ctx, node.Run(ctx, "afterwards", "sh", "-c", "echo started; sleep inf").Logs).Should(Equal("started"))
	}

	DescribeTable("keeps the address, the keys, the data and the node, and fails no request", journey,
		Entry("on the etcd of Kamaji's chart", v1alpha1.DriverEtcd),
		Entry("on PostgreSQL", Label("slow"), v1alpha1.DriverPostgreSQL),
		Entry("on MySQL", Label("slow"), v1alpha1.DriverMySQL),
	)

	It("goes back from each of its writes", Label("slow"), func(ctx context.Context) {
		tenant := newKamajiTenant(ctx, installKamaji(ctx, v1alpha1.DriverEtcd), 1)
		markers := []rig.Marker{tenant.WriteMarker(ctx)}
		files, traffic := kamajiFiles(ctx, tenant), tenant.StartTraffic(ctx)
		for writes, killed := int32(1), true; killed; writes++ {
			killed = rig.KillAfterWrites(ctx, writes, adoptArgs(tenant)...)
			markers = append(markers, tenant.WriteMarker(ctx))
			tenant.Tenon(ctx, "adopt", "--undo")
			expectBackWithKamaji(ctx, tenant, files)
			tenant.WaitForMarkers(ctx, markers...)
		}
		traffic.ExpectNoFailure()
	})

	It("goes on after an unfinished undo, even if Kamaji's tenant is deleted meanwhile", Label("slow"), func(ctx context.Context) {
		tenant := newKamajiTenant(ctx, installKamaji(ctx, v1alpha1.DriverEtcd), 1)
		marker, traffic := tenant.WriteMarker(ctx), tenant.StartTraffic(ctx)
		undoUntil := func(isReached func() bool) {
			tenant.Tenon(ctx, "adopt")
			for !isReached() {
				Expect(rig.KillAfterWrites(ctx, 1, adoptArgs(tenant, "--undo")...)).To(BeTrue())
			}
		}
		leadsToKamaji := func() bool {
			service := &corev1.Service{}
			Expect(cluster.Get(ctx, client.ObjectKeyFromObject(tenant), service)).To(Succeed())
			return service.Spec.Selector[kamajitest.LabelName] != ""
		}
		undoUntil(func() bool { return tenant.Secret(ctx, v1alpha1.ResourceCA).Labels[kamajitest.LabelName] != "" })
		undoUntil(func() bool {
			return cluster.Read(ctx, tenant.TenantControlPlane) != nil || tenant.DeletionTimestamp != nil
		})
		undoUntil(leadsToKamaji)

		cluster.Remove(ctx, kamajitest.Object("TenantControlPlane", tenant.Namespace, tenant.Name))
		Expect(tenon(ctx, adoptArgs(tenant, "--undo")...)).Error().To(MatchError(ContainSubstring("has been deleted")))
		tenant.Tenon(ctx, "adopt")
		Expect(kamajiPods(ctx, tenant)).To(BeEmpty())
		tenant.WaitForMarkers(ctx, marker)
		traffic.ExpectNoFailure()
	})

	It("keeps serving if Tenon's pods can't start, and survives a deletion of Tenon's tenant", Label("slow"), func(ctx context.Context) {
		tenant := newKamajiTenant(ctx, installKamaji(ctx, v1alpha1.DriverEtcd), 1)
		marker, files := tenant.WriteMarker(ctx), kamajiFiles(ctx, tenant)
		for cluster.Read(ctx, tenant.TenantControlPlane) != nil {
			Expect(rig.KillAfterWrites(ctx, 1, adoptArgs(tenant)...)).To(BeTrue())
		}
		tenant.Set(ctx, func(spec *v1alpha1.TenantControlPlaneSpec) {
			spec.ControlPlane.Deployment.NodeSelector = map[string]string{"no-such": "node"}
		})

		By("losing Kamaji's only pod meanwhile")
		Eventually(ctx, tenant.Secret).WithArguments(v1alpha1.ResourceDataStoreConfig).Should(HaveField("Data", HaveKey("nonce")))
		Eventually(ctx, tenant.Pods).ShouldNot(BeEmpty())
		lost := kamajiPods(ctx, tenant)[0]
		cluster.Remove(ctx, &lost)
		cluster.WaitForGone(ctx, &lost)
		Eventually(ctx, kamajiPods).WithArguments(tenant).Should(ConsistOf(Satisfy(rig.Serves)))
		tenant.WaitForMarkers(ctx, marker)

		By("deleting Tenon's tenant")
		cluster.Remove(ctx, tenant.TenantControlPlane)
		cluster.WaitForGone(ctx, tenant.TenantControlPlane)
		tenant.WaitForMarkers(ctx, marker)
		Eventually(ctx, func() error {
			_, err := tenon(ctx, "datastore", "erase", tenant.Namespace+"/"+tenant.Name, "--yes")
			return err
		}).Should(MatchError(ContainSubstring("may be using this data")))
		Expect(tenon(ctx, adoptArgs(tenant, "--undo")...)).Error().To(MatchError(ContainSubstring("bring it back")))
		tenant.Tenon(ctx, "adopt")
		tenant.WaitForMarkers(ctx, marker)
		tenant.Tenon(ctx, "adopt", "--undo")
		expectBackWithKamaji(ctx, tenant, files)
		tenant.WaitForMarkers(ctx, marker)
	})
})
