package controllers_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/storageproxy/limits"
	"tenon.dev/tenon/internal/testing/testenv"
)

// runMeter starts the current operator's meter, which a manager would do.
func (w *world) runMeter() *world {
	meter := w.operator.Meter
	meter.Tick = 2 * time.Millisecond
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { meter.Run(ctx, func(client.ObjectKey) {}) })
	DeferCleanup(func() {
		stop()
		running.Wait()
	})
	return w
}

// ballast returns entries whose keys and values add up to exactly this many MiB.
func ballast(mebibytes int) datastore.Entries {
	return func(yield func(datastore.Entry, error) bool) {
		for i := range mebibytes {
			key := fmt.Sprintf("configmaps/%03d", i)
			if !yield(datastore.Entry{Key: key, Value: []byte(strings.Repeat("x", mebibyte-len("/"+key)))}, nil) {
				return
			}
		}
	}
}

// stores replaces the tenant's data, past any storage proxy, and runs passes until status has the new size.
func (o *owner) stores(ctx context.Context, mebibytes int) *owner {
	GinkgoHelper()
	Expect(o.data(ctx).Replace(ctx, ballast(mebibytes))).To(Succeed())
	return o.reportsSize(ctx, mebibytes)
}

func (o *owner) reportsSize(ctx context.Context, mebibytes int) *owner {
	GinkgoHelper()
	Eventually(ctx, func() *resource.Quantity { return o.settles(ctx).dataStatus(ctx).Size }).
		Should(And(Not(BeNil()), HaveField("Value()", BeEquivalentTo(mebibytes*mebibyte))))
	return o
}

// reportsSmallCapacity gives a DataStore's status a capacity whose eighth is 4 MiB. The spec must not reconcile it afterwards.
func (o *owner) reportsSmallCapacity(ctx context.Context) {
	GinkgoHelper()
	object := read(ctx, o.object.(dataStore))
	object.Status.Capacity = new(resource.MustParse("32Mi"))
	Expect(cluster.Status().Update(ctx, object)).To(Succeed())
}

// writeError tries to delete the tenant's data with its current login.
func (o *owner) writeError(ctx context.Context) error { return o.data(ctx).Replace(ctx, ballast(0)) }

// podWithoutProxy is a pod that the last release started.
func (o *owner) podWithoutProxy(ctx context.Context) *corev1.Pod {
	GinkgoHelper()
	pod := o.lingeringPod(ctx)
	edit(ctx, pod, func(pod *corev1.Pod) { delete(pod.Annotations, v1alpha1.AnnotationStorageProxy) })
	return pod
}

var _ = Describe("A tenant's stored size", func() {
	full := func(ctx context.Context, o *owner) string {
		return o.condition(ctx, v1alpha1.ConditionStorageFull).Reason
	}

	DescribeTable("is reported, and limited at its quota and far above", func(ctx context.Context, driver v1alpha1.Driver) {
		w := newWorld(ctx).runMeter()
		store := w.storeOn(ctx, driver)
		o := w.tenant(ctx, "demo", on(store), set("storage.quota", "4Mi")).settles(ctx)
		neighbour := w.tenant(ctx, "neighbour", on(store)).settles(ctx).stores(ctx, 1)
		series := labels.Set{"namespace": w.namespace, "name": "demo", "datastore": store.object.GetName()}

		Expect(full(ctx, o.stores(ctx, 3))).To(BeEmpty())
		Expect(o.dataStatus(ctx).Quota.String()).To(Equal("4Mi"))
		Expect(w.operator.series("tenon_tenant_storage_bytes", series)).To(ConsistOf(3.0 * mebibyte))
		Expect(w.operator.series("tenon_tenant_storage_quota_bytes", series)).To(ConsistOf(4.0 * mebibyte))
		Expect(read(ctx, store.settles(ctx).object.(dataStore)).Status.Used.String()).To(Equal("4Mi"))

		Expect(o.stores(ctx, 4).condition(ctx, v1alpha1.ConditionStorageFull).Message).
			To(And(ContainSubstring("quota of 4Mi"), ContainSubstring("delete objects, or raise spec.storage.quota")))
		Expect(w.operator.events).To(ContainElement(And(HaveField("Type", "Warning"), HaveField("Reason", "QuotaReached"))))
		Expect(full(ctx, o.stores(ctx, 1))).To(BeEmpty())

		By("getting around the proxy")
		Expect(full(ctx, o.stores(ctx, 21))).To(Equal("WritesRevoked"))
		Expect(o.writeError(ctx)).To(testenv.BeDenied())
		Expect(neighbour.writeError(ctx)).To(Succeed())

		By("getting a new login, after all others were revoked")
		database := store.database()
		Expect(database.Revoke(ctx, must(database.Record(ctx, o.schema())))).To(Succeed())
		annotate(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreCertificate), v1alpha1.AnnotationRotate, "")
		Expect(o.settles(ctx).writeError(ctx)).To(testenv.BeDenied())

		By("raising the quota a little, and deleting")
		o.editTenant(ctx, set("storage.quota", "5Mi"))
		Expect(full(ctx, o.settles(ctx))).To(Equal("QuotaReached"))
		Expect(full(ctx, o.stores(ctx, 1))).To(BeEmpty())

		forceDelete(ctx, o.object)
		o.pass(ctx)
		Expect(w.operator.series("", series)).To(BeEmpty())
	},
		Entry("on etcd", v1alpha1.DriverEtcd), Entry("on PostgreSQL", postgreSQL), Entry("on MySQL", mySQL),
	)

	It("costs no request while it stays the same, and no write after a restart", func(ctx context.Context) {
		o := newWorld(ctx).runMeter().tenant(ctx, "demo", set("storage.quota", "4Mi")).settles(ctx).stores(ctx, 4)
		must(o.login(ctx).Put(ctx, o.dataKey(), "small"))
		size := func() []float64 { return o.operator.series("tenon_tenant_storage_bytes", nil) }
		Eventually(size).Should(ConsistOf(BeNumerically(">", 4*mebibyte)))
		isQuiet(ctx, o)

		o.restart()
		o.pass(ctx)
		Expect(o.operator.writes()).To(BeEmpty())
		o.runMeter()
		Eventually(func() int64 {
			return o.operator.Meter.Size(client.ObjectKeyFromObject(o.object), o.store.object.GetName())
		}).ShouldNot(BeZero())
		o.pass(ctx)
		Expect(o.operator.writes()).To(BeEmpty())
		Expect(full(ctx, o)).To(Equal("QuotaReached"))
	})

	It("from before quotas gets a floor once its pods have the proxy", func(ctx context.Context) {
		w := newWorld(ctx)
		w.store.reportsSmallCapacity(ctx)
		o := w.tenant(ctx, "demo").hasRun(ctx)
		Expect(o.quotas(ctx)).To(Equal([]int64{4}), "a new tenant has the default")
		record := must(etcd.Store.Record(ctx, o.schema()))
		record.Allowance = datastore.Allowance{}
		Expect(etcd.Store.SaveRecord(ctx, record)).To(Succeed())
		oldPod := o.podWithoutProxy(ctx)
		w.restart()
		w.runMeter()

		for _, mebibytes := range []int{5, 6} {
			Expect(o.stores(ctx, mebibytes).dataStatus(ctx).Quota).To(BeNil())
			Expect(o.quotas(ctx)).To(ConsistOf(BeNumerically(">", 1e6)))
			Expect(full(ctx, o)).To(BeEmpty())
		}
		remove(ctx, oldPod)
		Expect(o.settles(ctx).quotas(ctx)).To(Equal([]int64{22}))
		Expect(o.stores(ctx, 7).quotas(ctx)).To(Equal([]int64{22}))

		By("setting a quota far below the size")
		w.editStore(ctx, tenantQuota("4Mi"))
		Expect(full(ctx, o.settles(ctx))).To(Equal("QuotaReached"))
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { spec.TenantQuota = nil })
		w.restart()
		Expect(o.settles(ctx).quotas(ctx)).To(Equal([]int64{22}))
	})

	It("isn't copied into an etcd that it could fill", func(ctx context.Context) {
		w := newWorld(ctx).runPods().runMeter()
		source, target := w.store, w.storeOn(ctx, v1alpha1.DriverEtcd)
		o := w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, source, "a").stores(ctx, 5)
		store := read(ctx, target.object.(dataStore))
		store.Status.Capacity = new(resource.MustParse("6Mi"))
		Expect(cluster.Status().Update(ctx, store)).To(Succeed())
		o.editTenant(ctx, on(target))
		Expect(o.stalls(ctx, "TargetTooSmall")).To(ContainSubstring(store.Name + " has room for 4Mi"))
		Expect(otherEtcd.Store.HasData(ctx, o.schema())).To(BeFalse())
	})

	It("gets a floor in a DataStore whose default quota is too small", func(ctx context.Context) {
		w := newWorld(ctx).runPods().runMeter()
		source, target := w.store, w.storeOn(ctx, postgreSQL)
		target.reportsSmallCapacity(ctx)
		o := w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, source, "a").stores(ctx, 5)

		By("refusing to move under a quota that a user has set")
		edit(ctx, target.object.(dataStore), func(store dataStore) { tenantQuota("5Mi")(&store.Spec) })
		o.editTenant(ctx, on(target))
		Expect(o.stalls(ctx, "QuotaTooSmall")).To(ContainSubstring("quota of 5Mi in DataStore " + target.object.GetName()))
		edit(ctx, target.object.(dataStore), func(store dataStore) { store.Spec.TenantQuota = nil })

		Expect(o.migratesTo(ctx, target).reportsSize(ctx, 5).quotas(ctx)).To(Equal([]int64{21}))
		Expect(full(ctx, o)).To(BeEmpty())
	})

	It("stays read-only through a cancelled migration, and a new quota never opens a migration's source", func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		source, target := w.store, w.storeOn(ctx, v1alpha1.DriverEtcd)
		o := w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, source, "a")
		record := must(etcd.Store.Record(ctx, o.schema()))
		record.Allowance.ReadOnly = true
		Expect(etcd.Store.SaveRecord(ctx, record)).To(Succeed())

		o.editTenant(ctx, on(target))
		o.comesTo(ctx, tenantdata.StepSwitch)
		o.editTenant(ctx, on(source))
		o.runsUntil(ctx, migratedTo(source))
		Expect(o.settles(ctx).writeError(ctx)).To(testenv.BeDenied())

		o.editTenant(ctx, on(target))
		o.comesTo(ctx, tenantdata.StepStop)
		oldLogin := o.data(ctx)
		o.editTenant(ctx, set("storage.quota", "1Gi"))
		// The ConfigMap is written just after the quota's handler, and before the migration closes the source itself.
		var attempt error
		o.operator.intercept = func(write request, send sender) (*http.Response, error) {
			if strings.HasSuffix(write.Path, limits.Resource) {
				attempt = oldLogin.Replace(ctx, ballast(0))
			}
			return send()
		}
		o.pass(ctx)
		o.operator.intercept = nil
		Expect(attempt).To(testenv.BeDenied())
		o.runsUntil(ctx, migratedTo(target))
		o.settles(ctx).hasKeys(ctx, "a")
		Expect(o.writeError(ctx)).To(Succeed())
	})

	It("gets a floor when it is restored", func(ctx context.Context) {
		w := newWorld(ctx).runPods().runMeter()
		w.store.reportsSmallCapacity(ctx)
		o := w.tenant(ctx, "demo", restoring).resting("Restoring").settles(ctx)
		Expect(o.data(ctx).Replace(ctx, ballast(5))).To(Succeed())
		annotate(ctx, o.object, v1alpha1.AnnotationRestore, v1alpha1.RestoreLoaded)
		o.runsUntil(ctx, HaveField("Quota", Not(BeNil())))
		Expect(o.quotas(ctx)).To(Equal([]int64{21}))
	})
})
