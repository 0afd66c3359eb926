//go:build e2e

package data

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/watch"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

// resourceVersion returns the version from which a client that is now cut off would resume its watch.
func resourceVersion(ctx context.Context, tenant *rig.Tenant) string {
	GinkgoHelper()
	return rig.Must(tenant.Client(ctx).CoreV1().ConfigMaps(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})).ResourceVersion
}

// expectGone checks that a watch from an earlier version is told to list again.
func expectGone(ctx context.Context, tenant *rig.Tenant, version string) {
	GinkgoHelper()
	watcher := rig.Must(tenant.Client(ctx).CoreV1().ConfigMaps(metav1.NamespaceDefault).
		Watch(ctx, metav1.ListOptions{ResourceVersion: version}))
	defer watcher.Stop()
	var first watch.Event
	Eventually(ctx, watcher.ResultChan()).Should(Receive(&first))
	Expect(first.Object).To(HaveField("Code", BeEquivalentTo(http.StatusGone)))
}

var _ = Describe("A tenant with a node and a writer", Ordered, func() {
	var (
		postgres, mariadb rig.SQLStore
		storage           bucket
		tenant            *rig.Tenant
		node              *rig.Node
		writer            *rig.Writer
		marker            rig.Marker
		kubelet, keyFile  string
		firstArchive      string
	)

	// expectWhole checks that the tenant has lost no data. It also runs a new pod, to show that the kubelet, without a
	// restart, still acts on a watch that it began before the data was moved.
	expectWhole := func(ctx context.Context, writes rig.WriteLog) {
		GinkgoHelper()
		writes.ExpectIn(ctx, tenant)
		tenant.WaitForMarkers(ctx, marker)
		node.Run(ctx, "pod-"+rand.String(5), "sleep", "3600")
		Expect(node.Shell(ctx, "pidof kubelet")).To(Equal(kubelet))
	}

	BeforeAll(func(ctx context.Context) {
		postgres = cluster.NewSQLStore(ctx, v1alpha1.DriverPostgreSQL)
		mariadb = cluster.NewSQLStore(ctx, v1alpha1.DriverMySQL)
		storage = startBucket(ctx)
		tenant = cluster.NewTenant(ctx, cluster.NewNamespace(ctx), "moving", rig.Replicas(1), atPort(30777))
		DeferCleanup(tenant.EnsureDeleted)
		tenant.WaitForReady(ctx)
		node, writer, marker = tenant.Join(ctx), tenant.StartWriter(ctx), tenant.WriteMarker(ctx)
		kubelet, keyFile = node.Shell(ctx, "pidof kubelet"), filepath.Join(GinkgoT().TempDir(), "key")
	})

	It("is backed up to a bucket, with a key that is made for it, and gets a schedule", func(ctx context.Context) {
		tenant.Tenon(ctx, "backup", "--to", storage.url, "--key-file", keyFile)
		Expect(storage.archives()).To(ContainElement(ContainSubstring("_moving_"), &firstArchive))

		credentials := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: tenant.Namespace, Name: "storage"},
			StringData: storage.login,
		}
		Expect(cluster.Create(ctx, credentials)).To(Succeed())
		recipient := regexp.MustCompile(`age1\w+`).Find(rig.Must(os.ReadFile(keyFile)))
		tenant.Set(ctx, func(spec *v1alpha1.TenantControlPlaneSpec) {
			spec.Backup = &v1alpha1.Backup{
				Schedule:  "* * * * *",
				To:        storage.url,
				Recipient: string(recipient),
				Retention: 2,
				SecretRef: corev1.LocalObjectReference{Name: "storage"},
			}
		})
	})

	DescribeTable("moves, loses no write, and rotates its login with no failed request",
		func(ctx context.Context, store *rig.SQLStore) {
			tenant.MigrateTo(ctx, store.DataStore)
			expectWhole(ctx, writer.Acknowledged(ctx))

			old, traffic := string(tenant.Secret(ctx, v1alpha1.ResourceDataStoreCertificate).Data["username"]), tenant.StartTraffic(ctx)
			Expect(store.Server.Names(ctx)).To(ContainElement(old))
			tenant.Tenon(ctx, "rotate", v1alpha1.ResourceDataStoreCertificate)
			Eventually(ctx, store.Server.Names).ShouldNot(ContainElement(old))
			traffic.ExpectNoFailure()
		},
		Entry("to PostgreSQL", &postgres),
		Entry("to MySQL", &mariadb),
	)

	It("moves back to etcd, whose revision is lower, though the operator is killed", func(ctx context.Context) {
		seen := resourceVersion(ctx, tenant)
		cluster.KillOperator(ctx, func() { tenant.Set(ctx, rig.On(cluster.DefaultDataStore())) }, func() bool {
			return cluster.Read(ctx, tenant.TenantControlPlane) == nil &&
				!slices.Contains([]string{"", "Prepare"}, tenant.Status.Data.Step)
		})
		tenant.MigrateTo(ctx, cluster.DefaultDataStore())
		expectWhole(ctx, writer.Acknowledged(ctx))
		expectGone(ctx, tenant, seen)
	})

	It("has meanwhile been backed up on schedule, and pruned to its retention", func(ctx context.Context) {
		Eventually(ctx, storage.archives).Should(And(HaveLen(2), Not(ContainElement(firstArchive))))
		Eventually(ctx, func() *metav1.Time {
			Expect(cluster.Read(ctx, tenant.TenantControlPlane)).To(Succeed())
			return tenant.Status.LastBackup
		}).ShouldNot(BeNil())
		tenant.Set(ctx, func(spec *v1alpha1.TenantControlPlaneSpec) { spec.Backup = nil })
		Expect(tenon(ctx, "restore", "--from", storage.url, "--key-file", keyFile, "--dry-run")).To(ContainSubstring("name: moving"))
	})

	It("is deleted from every driver, and restored onto another, for the same node and kubeconfig", func(ctx context.Context) {
		writes, archive := writer.Acknowledged(ctx), filepath.Join(GinkgoT().TempDir(), "moving.tenon")
		tenant.Tenon(ctx, "backup", "--to", archive, "--key-file", keyFile)
		restore := []string{
			"restore", "--namespace", tenant.Namespace, "--from", archive, "--key-file", keyFile, "--datastore", postgres.Name,
		}
		Expect(tenon(ctx, restore...)).Error().To(MatchError(ContainSubstring("is never overwritten")))
		later, oldAdmin, seen := tenant.WriteMarker(ctx), tenant.Client(ctx), resourceVersion(ctx, tenant)

		tenant.Delete(ctx)
		for _, server := range []*testenv.SQL{postgres.Server, mariadb.Server} {
			schema := utilities.DerivedName(tenant.Namespace, tenant.Name)
			Expect(server.Names(ctx)).NotTo(ContainElement(Or(ContainSubstring(schema), HavePrefix("tenon_"))))
		}
		rig.Must(tenon(ctx, restore...))
		tenant.WaitForReady(ctx)
		Expect(oldAdmin.CoreV1().Secrets(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})).
			NotTo(HaveField("Items", ContainElement(HaveField("Name", later.Name))))
		expectWhole(ctx, writes)
		expectGone(ctx, tenant, seen)
		writer.Acknowledged(ctx)
	})
})
