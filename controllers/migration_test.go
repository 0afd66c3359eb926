package controllers_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/tenant/migration"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

var stepsBeforeResume = []tenantdata.Step{
	tenantdata.StepPrepare, tenantdata.StepCopy, tenantdata.StepVerify, tenantdata.StepStop, tenantdata.StepSwitch,
}

func (o *owner) dataStatus(ctx context.Context) v1alpha1.DataStatus {
	GinkgoHelper()
	return o.tenantStatus(ctx).Data
}

// runsUntil runs passes until the tenant's status.data matches.
func (o *owner) runsUntil(ctx context.Context, want OmegaMatcher) {
	GinkgoHelper()
	Eventually(ctx, func() v1alpha1.DataStatus {
		_ = o.step(ctx) // The status says how it went.
		return o.dataStatus(ctx)
	}).Should(want, func() string { return fmt.Sprint(o.report(ctx).Conditions) })
}

// comesTo runs passes until a migration is at a step, unless it is there already.
func (o *owner) comesTo(ctx context.Context, step tenantdata.Step) {
	GinkgoHelper()
	if o.storedPlacement(ctx).Step != step {
		o.runsUntil(ctx, atStep(step))
	}
}

func atStep(step tenantdata.Step) OmegaMatcher { return HaveField("Step", string(step)) }

// migratedTo matches the status.data of a tenant that is on this DataStore, with no migration under way.
func migratedTo(store *owner) OmegaMatcher {
	return And(HaveField("DataStore", store.object.GetName()), atStep(""))
}

func (o *owner) migratesTo(ctx context.Context, store *owner) *owner {
	GinkgoHelper()
	o.editTenant(ctx, on(store))
	o.runsUntil(ctx, migratedTo(store))
	return o.settles(ctx)
}

// The tenant sleeps, so that a step takes no time. The end-to-end tests move one that serves.
var _ = Describe("A migration", func() {
	var o, source, target *owner
	BeforeEach(func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		source, target = w.store, w.storeOn(ctx, postgreSQL)
		o = w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, source, "a", "b")
	})

	It("goes round every driver, and brings back nothing that was deleted", func(ctx context.Context) {
		third := o.storeOn(ctx, mySQL)
		o.migratesTo(ctx, target).hasKeys(ctx, "a", "b")
		login := o.secret(ctx, v1alpha1.ResourceDataStoreCertificate)
		Expect(login.Annotations).To(HaveKeyWithValue(v1alpha1.AnnotationReason, "InputsChanged"))
		o.writesKeys(ctx, target, "b", "c").migratesTo(ctx, third).hasKeys(ctx, "b", "c")
		o.writesKeys(ctx, third, "c", "d").migratesTo(ctx, source).hasKeys(ctx, "c", "d")
		Expect(o.dataStatus(ctx).Kept).To(ConsistOf(target.object.GetName(), third.object.GetName()))
		staysStill(ctx, o)

		o.delete(ctx)
		for _, store := range []*owner{source, target, third} {
			Expect(store.database().Record(ctx, o.schema())).To(BeNil())
			Expect(store.database().HasData(ctx, o.schema())).To(BeFalse())
		}
	})

	It("keeps the source and its DataStore until it is released, and never runs on it by mistake", func(ctx context.Context) {
		source.settles(ctx)
		o.migratesTo(ctx, target)
		advice := v1alpha1.AnnotationReleaseSource + "=" + source.object.GetName()
		Expect(o.condition(ctx, v1alpha1.ConditionSourceKept).Message).To(ContainSubstring(advice))
		remove(ctx, source.object)
		source.pass(ctx)
		Expect(exists(ctx, source.object)).To(BeTrue())
		Expect(source.database().Record(ctx, o.schema())).To(And(
			HaveField("CopyState", datastore.CopyMigratedAway),
			HaveField("Logins", BeEmpty()),
		))

		for name, stays := range map[*owner]bool{target: true, source: false} {
			annotate(ctx, o.object, v1alpha1.AnnotationReleaseSource, name.object.GetName())
			o.settles(ctx).hasKeys(ctx, "a", "b")
			Expect(name.database().HasData(ctx, o.schema())).To(Equal(stays))
			Expect(o.object.GetAnnotations()).NotTo(HaveKey(v1alpha1.AnnotationReleaseSource))
		}
		Expect(o.condition(ctx, v1alpha1.ConditionSourceKept)).To(BeZero())
		source.goes(ctx)
	})

	It("copies while the pods serve, and cuts off one that doesn't stop", func(ctx context.Context) {
		login, pod := o.data(ctx), o.lingeringPod(ctx)
		edit(ctx, pod, func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/on-a-dead-node"} })
		DeferCleanup(forceDelete, pod)
		o.editTenant(ctx, on(target))
		o.runsUntil(ctx, atStep(tenantdata.StepStop))
		Expect(read(ctx, pod).DeletionTimestamp).To(BeNil())
		Expect(login.Replace(ctx, keysNamed("last"))).To(Succeed())

		o.runsUntil(ctx, atStep(tenantdata.StepSwitch))
		Expect(read(ctx, pod).DeletionTimestamp).NotTo(BeNil())
		Expect(login.Replace(ctx, keysNamed("too late"))).To(testenv.BeDenied())
		o.runsUntil(ctx, atStep(tenantdata.StepResume))
		Expect(datastore.DigestOf(login.Scan(ctx, ""))).Error().To(testenv.BeDenied())
		forceDelete(ctx, pod)
		o.migratesTo(ctx, target).hasKeys(ctx, "last")
	})

	It("finishes in one attempt, though etcd compacts and the administrators' logins are renewed", func(ctx context.Context) {
		other := o.storeOn(ctx, v1alpha1.DriverEtcd)
		o.editTenant(ctx, on(other))
		o.runsUntil(ctx, atStep(tenantdata.StepCopy))
		var last string
		Eventually(ctx, func() v1alpha1.DataStatus {
			if step := tenantdata.Step(o.dataStatus(ctx).Step); step != tenantdata.StepSwitch {
				Expect(step).NotTo(Equal(tenantdata.StepPrepare))
				last = utilities.RandomHex(4)
				o.writesKeys(ctx, source, last)
				must(etcd.Compact(ctx, must(etcd.Get(ctx, "any")).Header.Revision))
				edit(ctx, source.object.(dataStore), func(store dataStore) { store.Spec = etcd.Spec() })
				edit(ctx, other.object.(dataStore), func(store dataStore) { store.Spec = otherEtcd.Spec() })
				o.advance(6 * time.Minute)
			}
			_ = o.step(ctx) // The status says how it went.
			return o.dataStatus(ctx)
		}).Should(atStep(tenantdata.StepSwitch))
		o.migratesTo(ctx, other).hasKeys(ctx, last)
	})

	It("starts over if the tenant's own login is rotated during the copy", func(ctx context.Context) {
		o.editTenant(ctx, on(target))
		o.runsUntil(ctx, atStep(tenantdata.StepVerify))
		annotate(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreCertificate), v1alpha1.AnnotationRotate, "")
		o.migratesTo(ctx, target).hasKeys(ctx, "a", "b")
	})

	DescribeTable("leaves a source that is full, and erases its data there", func(ctx context.Context, driver v1alpha1.Driver) {
		full := o.storeOn(ctx, driver)
		o.migratesTo(ctx, full)
		makeRoom := full.fill(ctx)
		full.reachesOverTime(ctx, "DataStoreFull")
		o.editTenant(ctx, on(source))
		o.runsUntil(ctx, atStep(tenantdata.StepSwitch))

		By("going on, because the full source can't take the tenant back")
		o.editTenant(ctx, on(full))
		o.runsUntil(ctx, atStep(tenantdata.StepResume))
		o.migratesTo(ctx, source).writesKeys(ctx, source, "a", "b", "c")
		if driver.SQL() {
			makeRoom(ctx)
		}
		annotate(ctx, o.object, v1alpha1.AnnotationReleaseSource, full.object.GetName())
		o.settles(ctx).hasKeys(ctx, "a", "b", "c")
		Expect(full.database().HasData(ctx, o.schema())).To(BeFalse())
	}, Entry("etcd", v1alpha1.DriverEtcd), Entry("PostgreSQL", postgreSQL), Entry("MySQL", mySQL))

	It("is given up at any step by setting the field back", func(ctx context.Context) {
		for _, step := range stepsBeforeResume {
			By(string(step))
			o.editTenant(ctx, on(target))
			o.runsUntil(ctx, atStep(step))
			o.migratesTo(ctx, source).hasKeys(ctx, "a", "b")
			Expect(target.database().Record(ctx, o.schema())).To(BeNil())
			o.writesKeys(ctx, source, "a", "b")
		}
	})

	It("goes back to the source if the copy differs, and tries again only when asked", func(ctx context.Context) {
		other := o.storeOn(ctx, v1alpha1.DriverEtcd)
		o.editTenant(ctx, on(other))
		o.runsUntil(ctx, atStep(tenantdata.StepVerify))
		must(otherEtcd.Put(ctx, "/"+o.schema()+"/a", "damaged"))
		Expect(o.stalls(ctx, "MigrationFailed")).To(ContainSubstring("differs"))
		o.hasKeys(ctx, "a", "b")
		o.force(ctx)
		o.migratesTo(ctx, other).hasKeys(ctx, "a", "b")
	})

	It("erases a copy that has filled its target, and starts over once there is room", func(ctx context.Context) {
		other := o.storeOn(ctx, v1alpha1.DriverEtcd)
		o.editTenant(ctx, on(other))
		o.runsUntil(ctx, atStep(tenantdata.StepVerify))
		Expect(other.database().HasData(ctx, o.schema())).To(BeTrue())
		makeRoom := other.fill(ctx)
		o.reachesOverTime(ctx, "DataStoreFull")
		Expect(other.database().HasData(ctx, o.schema())).To(BeFalse())
		o.hasKeys(ctx, "a", "b")
		makeRoom(ctx)
		o.advance(time.Minute)
		o.migratesTo(ctx, other).hasKeys(ctx, "a", "b")
	})

	It("stops trying a target that is lost time and again", func(ctx context.Context) {
		server := sqlServers[postgreSQL]
		o.editTenant(ctx, on(target))
		lose := func() {
			o.runsUntil(ctx, atStep(tenantdata.StepStop))
			server.Kill()
			o.runsUntil(ctx, Not(atStep(tenantdata.StepStop)))
			server.Start(ctx)
		}
		for range migration.MaxLosses {
			lose()
		}
		Expect(o.stalls(ctx, "MigrationFailed")).To(ContainSubstring("lost 5 times"))
		o.hasKeys(ctx, "a", "b")
		o.force(ctx)
		lose()
		o.migratesTo(ctx, target).hasKeys(ctx, "a", "b")
	})

	It("goes back to the source if the pods can't be stopped", func(ctx context.Context) {
		o.pods = nil
		o.editTenant(ctx, func(t tenant) { replicas(1)(t); on(target)(t) })
		o.runsUntil(ctx, atStep(tenantdata.StepStop))
		remove(ctx, o.secret(ctx, v1alpha1.ResourceServiceAccountKey))
		o.pass(ctx)
		Expect(o.dataStatus(ctx)).To(atStep(tenantdata.StepStop))
		o.writesKeys(ctx, source, "still served")
		o.advance(migration.StopTimeout)
		o.runsUntil(ctx, atStep(tenantdata.StepFailed))
		o.hasKeys(ctx, "still served")
	})

	It("goes back to the source if the switch never ends, but not to one that is dead", func(ctx context.Context) {
		o.migratesTo(ctx, target)
		o.editTenant(ctx, on(o.storeOn(ctx, v1alpha1.DriverEtcd)))
		o.runsUntil(ctx, atStep(tenantdata.StepSwitch))
		// The Deployment's controller has hung, and its ReplicaSet still wants to replace this pod.
		o.pods = nil
		pod := o.lingeringPod(ctx)
		edit(ctx, pod, func(pod *corev1.Pod) { pod.Finalizers = []string{"example.com/hold"} })
		deployment := read(ctx, &appsv1.Deployment{ObjectMeta: o.named("demo")})
		deployment.Status.UnavailableReplicas = 1
		Expect(cluster.Status().Update(ctx, deployment)).To(Succeed())
		o.pass(ctx)
		o.advance(migration.SwitchTimeout - time.Second)
		o.pass(ctx)
		Expect(o.dataStatus(ctx)).To(atStep(tenantdata.StepSwitch))
		o.advance(time.Second)
		sqlServers[postgreSQL].Kill()
		o.pass(ctx)
		Expect(o.dataStatus(ctx)).To(atStep(tenantdata.StepSwitch))
		sqlServers[postgreSQL].Start(ctx)
		o.runsUntil(ctx, atStep(tenantdata.StepFailed))
		forceDelete(ctx, pod)
		o.runPods()
		Expect(o.stalls(ctx, "MigrationFailed")).To(ContainSubstring("could not start within 15m"))
		o.hasKeys(ctx, "a", "b")
		o.writesKeys(ctx, target, "writable")
	})

	It("never gives up a verified copy for a source that has lost the data", func(ctx context.Context) {
		o.editTenant(ctx, on(target))
		o.runsUntil(ctx, atStep(tenantdata.StepSwitch))
		Expect(source.database().Erase(ctx, must(source.database().Record(ctx, o.schema())))).To(Succeed())
		sqlServers[postgreSQL].Kill()
		o.reaches(ctx, "DataStoreUnreachable")
		Expect(o.dataStatus(ctx)).To(atStep(tenantdata.StepSwitch))
		sqlServers[postgreSQL].Start(ctx)
		o.migratesTo(ctx, target).hasKeys(ctx, "a", "b")
	})

	It("can leave a target on which the pods never serve, and give up one that never answers", func(ctx context.Context) {
		o.pods = nil
		o.editTenant(ctx, func(t tenant) { replicas(1)(t); on(target)(t) })
		o.runsUntil(ctx, atStep(tenantdata.StepResume))
		o.editTenant(ctx, on(source))
		o.runsUntil(ctx, HaveField("Target", source.object.GetName()))
		o.editTenant(ctx, replicas(0))
		o.runPods()
		o.migratesTo(ctx, source).hasKeys(ctx, "a", "b")

		sqlServers[postgreSQL].Kill()
		annotate(ctx, o.object, v1alpha1.AnnotationReleaseSource, target.object.GetName())
		o.reaches(ctx, "DataStoreUnreachable")
		remove(ctx, target.object)
		Expect(o.settles(ctx).dataStatus(ctx).Kept).To(BeEmpty())
	})

	It("stops nothing for a target that can't take the data", func(ctx context.Context) {
		refused := func(store *owner, reason string) {
			GinkgoHelper()
			o.editTenant(ctx, on(store))
			Expect(o.reachesOverTime(ctx, reason)).To(ContainSubstring(store.object.GetName()))
			Expect(o.dataStatus(ctx)).To(atStep(tenantdata.StepPrepare))
			o.migratesTo(ctx, source).hasKeys(ctx, "a", "b")
		}
		refused(&owner{object: &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: "mistyped"}}}, "DataStoreNotFound")
		refused(o.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: o.namespace}, Spec: etcd.Spec()}), "SameDatabase")

		username := set("dataStoreUsername", o.namespace)
		squatter := o.tenant(ctx, "squatter", on(target), inSchema(o.schema()), username).settles(ctx).writesKeys(ctx, target, "theirs")
		refused(target, "SchemaTaken")
		squatter.hasKeys(ctx, "theirs")

		full := o.storeOn(ctx, mySQL)
		full.fill(ctx)
		refused(full, "DataStoreFull")
	})
})

var _ = Describe("A restore", func() {
	It("keeps the pods stopped until the data is loaded, and never offers data that has been run on", func(ctx context.Context) {
		w := newWorld(ctx)
		o := w.tenant(ctx, "demo", replicas(1), on(w.storeOn(ctx, postgreSQL)), restoring)
		o.reaches(ctx, "Restoring")
		Expect(o.report(ctx).Resource(migration.ResourceRestore).State).To(Equal(v1alpha1.StateReady))
		Expect(view{ctx, o}.deployment().Spec.Replicas).To(HaveValue(BeZero()))

		Expect(o.data(ctx).Replace(ctx, keysNamed("a"))).To(Succeed())
		annotate(ctx, o.object, v1alpha1.AnnotationRestore, v1alpha1.RestoreLoaded)
		o.reaches(ctx, "PodsStarting")
		Expect(o.object.GetAnnotations()).NotTo(HaveKey(v1alpha1.AnnotationRestore))

		o.editTenant(ctx, restoring)
		o.stalls(ctx, "RestoreRefused")

		adopter := w.tenant(ctx, "adopter", restoring)
		must(etcd.Put(ctx, adopter.dataKey(), "precious"))
		adopter.mayAdopt(ctx)
		adopter.stalls(ctx, "RestoreRefused")
	})
})

func restoring(t tenant) {
	metav1.SetMetaDataAnnotation(&t.ObjectMeta, v1alpha1.AnnotationRestore, "an-archive")
}
