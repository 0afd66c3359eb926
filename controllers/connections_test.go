package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
)

var _ = Describe("A SQL tenant's connections", func() {
	var (
		w     *world
		store *owner
	)
	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx)
		store = w.storeOn(ctx, postgreSQL)
	})
	setLimit := func(ctx context.Context, limit int32) {
		edit(ctx, store.object.(dataStore), func(store dataStore) { store.Spec.MaxConnections = limit })
	}
	// shareOf returns the connections that are reserved for a tenant, and the limit of its login.
	shareOf := func(ctx context.Context, o *owner) []int {
		database := store.database()
		record := must(database.Record(ctx, o.schema()))
		return []int{record.Connections, must(database.(datastore.ConnectionLimiter).LoginLimit(ctx, record.Logins[0]))}
	}
	// forgetShare leaves a tenant as the last release did, with no reservation and no limit, and on a server that has no room.
	forgetShare := func(ctx context.Context, o *owner) {
		database := store.database()
		record := must(database.Record(ctx, o.schema()))
		record.Connections = 0
		Expect(database.SaveRecord(ctx, record)).To(Succeed())
		Expect(database.(datastore.ConnectionLimiter).LimitLogin(ctx, record.Logins[0], -1)).To(Succeed())
		setLimit(ctx, 1)
		w.restart()
	}

	It("are reserved before its pods start, and follow its replicas and kine's flags", func(ctx context.Context) {
		setLimit(ctx, 20)
		o := w.tenant(ctx, "demo", on(store), replicas(2)).resting("PodsStarting")
		Expect(o.stalls(ctx, "NoConnectionsLeft")).To(And(ContainSubstring("the 8 connections"), ContainSubstring("max_connections")))
		setLimit(ctx, 10_000)
		Expect(shareOf(ctx, o.settles(ctx))).To(Equal([]int{8, 22}))

		o.editTenant(ctx, set("controlPlane.deployment.extraArgs.kine", `["--datastore-max-open-connections=10"]`))
		Expect(shareOf(ctx, o.settles(ctx))).To(Equal([]int{20, 46}))

		setLimit(ctx, 20)
		o.editTenant(ctx, replicas(3))
		o.stalls(ctx, "NoConnectionsLeft")
		deployment, _ := o.workload(ctx)
		Expect(deployment).To(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))))

		By("still rolling new keys out")
		before := o.template(ctx).Annotations
		remove(ctx, &corev1.Secret{ObjectMeta: o.named("demo-" + v1alpha1.ResourceAPIServerCertificate)})
		o.stalls(ctx, "NoConnectionsLeft")
		Expect(o.template(ctx).Annotations).NotTo(Equal(before))
	})

	It("are not refused to a tenant of the last release, whose login is limited only after its pods' update", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", on(store), replicas(2)).resting("PodsStarting").settles(ctx)
		forgetShare(ctx, o)
		Expect(shareOf(ctx, o.settles(ctx))).To(Equal([]int{8, 0}))

		o.editTenant(ctx, replicas(0))
		Expect(shareOf(ctx, o.resting(reconciled).settles(ctx))).To(Equal([]int{8, 22}), "a sleeping tenant keeps its share")
	})

	It("are enough for two pods if a tenant of the last release is asleep", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", on(store), replicas(0)).settles(ctx)
		forgetShare(ctx, o)
		o.settles(ctx).editTenant(ctx, replicas(2))
		deployment, _ := o.resting("PodsStarting").settles(ctx).workload(ctx)
		Expect(deployment).To(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(2))))
	})

	It("don't keep it from leaving a server that has none left", func(ctx context.Context) {
		setLimit(ctx, 1)
		o := w.tenant(ctx, "demo", on(store))
		o.stalls(ctx, "NoConnectionsLeft")
		o.runPods()
		o.migratesTo(ctx, w.store)
	})

	It("are reserved before a migration stops it", func(ctx context.Context) {
		setLimit(ctx, 1)
		o := w.tenant(ctx, "demo").hasRun(ctx)
		o.editTenant(ctx, on(store))
		Expect(o.stalls(ctx, "NoConnectionsLeft")).To(ContainSubstring(store.object.GetName()))
		Expect(o.dataStatus(ctx).DataStore).To(Equal(w.store.object.GetName()))
	})
})
