//go:build e2e

package upgrade

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/utilities"
)

// Each spec builds on those before it.
var _ = Describe("An upgrade from the first release", Ordered, func() {
	var (
		current          = os.Getenv("TENON_E2E_CURRENT")
		namespace        string
		postgres         rig.SQLStore
		onEtcd, onSQL    *rig.Tenant
		markers          = map[*rig.Tenant]rig.Marker{}
		retained         *rig.Tenant
		retainedMarker   rig.Marker
		direct, pulled   member
		archive, keyFile string
	)

	BeforeAll(func(ctx context.Context) {
		Expect(run(ctx, "", "tenon", "version")).NotTo(Equal(run(ctx, "", current, "version")), "the sandbox should start with the release")
		namespace, postgres = cluster.NewNamespace(ctx), cluster.NewSQLStore(ctx, v1alpha1.DriverPostgreSQL)

		By("making a tenant with data on etcd, and one on PostgreSQL")
		onEtcd = cluster.NewTenant(ctx, namespace, "on-etcd", rig.Replicas(1), rig.AllAddons, func(spec *v1alpha1.TenantControlPlaneSpec) {
			spec.Registration = &v1alpha1.Registration{Labels: map[string]string{memberLabel: "on-etcd"}}
		})
		onSQL = cluster.NewTenant(ctx, namespace, "on-sql", rig.Replicas(1), rig.On(postgres.DataStore))
		retained = cluster.NewTenant(ctx, namespace, "retained", rig.Replicas(1), rig.Policy(v1alpha1.DeletionPolicyRetain))
		for _, tenant := range []*rig.Tenant{onEtcd, onSQL} {
			tenant.WaitForReady(ctx)
			markers[tenant] = tenant.WriteMarker(ctx)
		}

		By("deleting a third tenant, which retains its data")
		retained.WaitForReady(ctx)
		retainedMarker = retained.WriteMarker(ctx)
		cluster.Remove(ctx, retained.TenantControlPlane)

		By("registering one directly and the other by an agent, with a Work for each")
		direct, pulled = memberOf(onEtcd), joinByAgent(ctx, onSQL)
		direct.deliver(ctx, "before", shopManifest)
		pulled.deliver(ctx, "before", shopManifest)

		By("making an archive")
		folder := GinkgoT().TempDir()
		archive, keyFile = filepath.Join(folder, "on-etcd.tenon"), filepath.Join(folder, "key")
		onEtcd.Tenon(ctx, "backup", "--to", archive, "--key-file", keyFile)
		cluster.WaitForGone(ctx, retained.TenantControlPlane)
	})

	It("changes no key, restarts no pod and fails no request", func(ctx context.Context) {
		owners := []rig.Owner{
			cluster.DefaultDataStore().DataStore, postgres.DataStore.DataStore, onEtcd.TenantControlPlane, onSQL.TenantControlPlane,
			direct.MemberCluster, direct.ownWork, pulled.MemberCluster, pulled.ownWork,
		}
		pods := func() map[types.UID]int32 {
			etcd := cluster.Pods(ctx, v1alpha1.DefaultNamespace, client.MatchingLabels{v1alpha1.LabelName: v1alpha1.DefaultDataStore})
			return rig.Restarts(slices.Concat(etcd, onEtcd.Pods(ctx), onSQL.Pods(ctx)))
		}
		keysBefore, podsBefore, traffic := secretChecksums(ctx), pods(), onEtcd.StartTraffic(ctx)
		Expect(keysBefore).To(HaveKey(namespace + "/" + onEtcd.SecretName(v1alpha1.ResourceCA)))
		Expect(podsBefore).To(HaveLen(5))

		upgradeOperator(ctx, current)
		for _, owner := range owners {
			waitForPass(ctx, owner)
		}
		onEtcd.WaitForReady(ctx)
		onSQL.WaitForReady(ctx)

		Expect(secretChecksums(ctx)).To(Equal(keysBefore))
		Expect(pods()).To(Equal(podsBefore))
		traffic.ExpectNoFailure()
		for tenant, marker := range markers {
			tenant.WaitForMarkers(ctx, marker)
		}
	})

	It("goes on delivering Work, and prunes what the release delivered, except a Namespace", func(ctx context.Context) {
		direct.deliver(ctx, "after")
		direct.expectShopLeftBehind(ctx)
		pulled.deliver(ctx, "by-the-old-agent", shopManifest)
		pulled.expectOldAgentToGetWhatItUnderstands(ctx)
		pulled.expectShopRemovalToStall(ctx)
	})

	It("lets a new agent go on from the old one's state", func(ctx context.Context) {
		state := func() map[string][]byte {
			return onSQL.AsCluster(ctx).Secret(ctx, v1alpha1.DefaultNamespace, join.StateName).Data
		}
		before := state()
		pulled.stopAgent()
		startAgent(ctx, current, onSQL)
		pulled.deliver(ctx, "by-the-new-agent")
		pulled.expectShopLeftBehind(ctx)
		Expect(state()).To(Equal(before))
	})

	It("restores the release's archive", func(ctx context.Context) {
		// A restore to etcd would wait a minute for clients to list again.
		run(ctx, "", current, "restore", "--namespace", namespace, "--from", archive, "--key-file", keyFile,
			"--name", "restored", "--datastore", postgres.Name)
		restored := cluster.ExistingTenant(namespace, "restored")
		restored.WaitForMarkers(ctx, markers[onEtcd])
		for _, root := range resources.RootKeyHandlers {
			Expect(restored.Secret(ctx, root).Data).NotTo(Equal(onEtcd.Secret(ctx, root).Data), "a copy should have its own %s", root)
		}
	})

	It("has a copy of the keys of the release's retained data, and gives both to a tenant that adopts them", func(ctx context.Context) {
		schema, store := utilities.DerivedName(namespace, retained.Name), cluster.DefaultDataStore()
		Expect(run(ctx, "", current, "datastore", "list")).To(MatchRegexp(`retained +default +%s +Whole +Kept`, schema))
		run(ctx, "", "kubectl", "delete", "secrets", "--namespace", namespace, "--selector", v1alpha1.LabelName+"="+retained.Name)
		cluster.Edit(ctx, store.DataStore, func() {
			store.Spec.Adopt = []v1alpha1.Adoption{{Schema: schema, Namespace: namespace, Name: retained.Name}}
		})
		adopter := cluster.NewTenant(ctx, namespace, retained.Name, rig.Replicas(1))
		adopter.WaitForReady(ctx)
		adopter.WaitForMarkers(ctx, retainedMarker)
	})

	It("knows whose data the release stored, and erases it with the tenant", func(ctx context.Context) {
		etcd, login, database := cluster.DefaultDataStore().Admin(ctx), onEtcd.Login(ctx), utilities.DerivedName(namespace, onSQL.Name)
		Expect(login.EtcdEntries(ctx, etcd)).To(ContainElement(markers[onEtcd].Key))
		Expect(postgres.Server.Names(ctx)).To(ContainElement(ContainSubstring(database)))

		cluster.Remove(ctx, onEtcd.TenantControlPlane)
		onSQL.Delete(ctx)
		cluster.WaitForGone(ctx, onEtcd.TenantControlPlane)
		Expect(login.EtcdEntries(ctx, etcd)).To(BeEmpty())
		Expect(postgres.Server.Names(ctx)).NotTo(ContainElement(ContainSubstring(database)))
	})
})

// upgradeOperator follows docs/upgrading-tenon.md, and waits until the last pod of the old operator has gone.
func upgradeOperator(ctx context.Context, program string) {
	GinkgoHelper()
	const image = "localhost/tenon:current"
	rig.ImportOperator(ctx, image, program)
	run(ctx, run(ctx, "", program, "install", "--image", image), "kubectl", "apply", "--filename=-")
	Eventually(ctx, func() []corev1.Pod {
		selector := client.MatchingLabels{"app.kubernetes.io/name": "tenon", "app.kubernetes.io/component": "manager"}
		return cluster.Pods(ctx, v1alpha1.DefaultNamespace, selector)
	}).Should(And(HaveLen(2), HaveEach(And(Satisfy(rig.Serves), HaveField("Spec.Containers", ConsistOf(HaveField("Image", image)))))))
}

// waitForPass waits until the running operator has reconciled an owner and found it Ready. It checks the operator's
// metric first, because the old operator may have written the owner's status.
func waitForPass(ctx context.Context, owner rig.Owner) {
	GinkgoHelper()
	kind := rig.Must(cluster.GroupVersionKindFor(owner)).Kind
	series := fmt.Sprintf("kind=%q,name=%q", kind, owner.GetName())
	Eventually(ctx, cluster.OperatorMetric).WithArguments("tenon_ready", series).Should(BeEquivalentTo(1), series)
	cluster.WaitForReady(ctx, owner)
}

// secretChecksums returns a checksum of the data of each Secret in the management cluster. It omits those that the first
// release didn't make: the copies of retained keys, and a Work's bundles and assignments.
func secretChecksums(ctx context.Context) map[string]string {
	GinkgoHelper()
	var secrets corev1.SecretList
	selector := rig.Must(labels.Parse(fmt.Sprintf("%s notin (%s, bundle, rollout)", v1alpha1.LabelResource, v1alpha1.ResourceRetainedKeys)))
	Expect(cluster.List(ctx, &secrets, client.MatchingLabelsSelector{Selector: selector})).To(Succeed())
	checksums := map[string]string{}
	for _, secret := range secrets.Items {
		checksums[client.ObjectKeyFromObject(&secret).String()] = utilities.Checksum(fmt.Sprint(secret.Data))
	}
	return checksums
}
