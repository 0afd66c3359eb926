package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

var _ = Describe("Placement", func() {
	// first is an etcd in the tier gold. second is a PostgreSQL in the tier silver.
	var (
		w             *world
		first, second *owner
	)
	BeforeEach(func(ctx context.Context) {
		w = newWorld(ctx).runPods()
		first, second = w.store.inTier(ctx, "gold").settles(ctx), w.storeOn(ctx, postgreSQL).inTier(ctx, "silver")
	})

	It("gives a tenant that names no DataStore the default one", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", func(t tenant) { t.Spec.DataStore = "" })
		Expect(o.reaches(ctx, "DataStoreNotFound")).To(ContainSubstring("DataStore default "))
		store := w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultDataStore}, Spec: etcd.Spec()})
		o.runsOn(ctx, store)
		remove(ctx, store.settles(ctx).object)
		store.pass(ctx)
		Expect(exists(ctx, store.object)).To(BeTrue())
	})

	It("chooses the match with the most room for each tenant, and moves nobody when labels change", func(ctx context.Context) {
		second.inTier(ctx, "gold")
		first.reportsUse(ctx, "4Gi", "1Gi")
		second.reportsUse(ctx, "8Gi", "4Gi")
		o := w.tenant(ctx, "a", selecting("gold"))
		Expect(o.operator.Plan(ctx, cluster, o.object.(tenant))).To(ContainElement(And(
			HaveField("Handler", tenantdata.ResourcePlacement),
			HaveField("Writes", ConsistOf(HaveField("Object.Data", ContainElement(ContainSubstring(second.object.GetName()))))),
		)))
		o.runsOn(ctx, second)
		w.restart()
		w.tenant(ctx, "b", selecting("gold")).runsOn(ctx, first)

		second.inTier(ctx, "silver")
		o.editTenant(ctx, retained)
		staysStill(ctx, o.runsOn(ctx, second))
		o.pass(ctx)
		Expect(o.operator.requests).To(BeEmpty())

		By("finding the data without the placement or the Secret that names its DataStore")
		remove(ctx, o.placement())
		remove(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreConfig))
		second.inTier(ctx, "gold").setClosed(ctx, true)
		o.runsOn(ctx, second)

		By("protecting the DataStore, even if the tenant's status is lost")
		Expect(cluster.Status().Patch(ctx, o.object, client.RawPatch(types.MergePatchType, []byte(`{"status":null}`)))).To(Succeed())
		remove(ctx, second.object)
		second.pass(ctx)
		Expect(second.condition(ctx, v1alpha1.ConditionReconciling).Reason).To(Equal("InUse"))
	})

	It("says why no DataStore can take a tenant", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", selecting("bronze"), inSchema("Upper"))
		why := func() string { return o.reaches(ctx, tenantdata.ReasonNoMatch) }
		Expect(why()).To(ContainSubstring("no DataStore matches spec.dataStoreSelector (tier=bronze)"))
		second.inTier(ctx, "bronze")
		Expect(why()).To(ContainSubstring("must be in lower case"))
		withOverride := set("dataStoreOverrides", "[{resource: /events, dataStore: "+first.object.GetName()+"}]")
		overriding := w.tenant(ctx, "overriding", selecting("bronze"), withOverride)
		first.inTier(ctx, "bronze")
		Expect(overriding.reaches(ctx, tenantdata.ReasonNoMatch)).To(And(
			ContainSubstring("works only with etcd"), ContainSubstring("is in the tenant's spec.dataStoreOverrides"),
		))

		unseen := w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: otherEtcd.Spec()})
		unseen.inTier(ctx, "bronze")
		first.reportsUse(ctx, "1Gi", "1Gi")
		Expect(why()).To(And(ContainSubstring(first.object.GetName()+" is full"), ContainSubstring(w.namespace+" is not available")))
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { spec.NamespaceSelector = o.object.(tenant).Spec.DataStoreSelector })
		Expect(why()).To(ContainSubstring("does not serve namespace"))
		first.setClosed(ctx, true)
		Expect(why()).To(ContainSubstring("is closed"))
		remove(ctx, first.object)
		Expect(why()).To(ContainSubstring("is being deleted"))
		Expect(o.secrets(ctx)).To(BeEmpty())

		o.editTenant(ctx, set("dataStoreSelector.matchExpressions", "[{key: a, operator: Near}]"))
		Expect(o.stalls(ctx, "SelectorInvalid")).To(ContainSubstring("Near"))
		o.delete(ctx)
		Expect(unseen.database().Record(ctx, o.schema())).To(BeNil())
	})

	It("stores its choice before the claim, and withdraws one on which nothing was claimed", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", selecting("gold"), set("dataStoreUsername", "root"))
		o.stalls(ctx, "UsernameTaken")
		Expect(read(ctx, o.placement()).Data).To(ContainElement(ContainSubstring(first.object.GetName())))
		first.setClosed(ctx, true)
		o.reaches(ctx, tenantdata.ReasonNoMatch)
		Expect(exists(ctx, o.placement())).To(BeFalse())

		first.setClosed(ctx, false)
		o.stalls(ctx, "UsernameTaken")
		o.editTenant(ctx, naming(second))
		o.stalls(ctx, "UsernameTaken")
		Expect(o.dataStatus(ctx)).To(migratedTo(second))
	})

	It("migrates for an edit of the spec only if the tenant's DataStore no longer fits it", func(ctx context.Context) {
		o := w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, first, "a")
		o.editTenant(ctx, selecting("gold"))
		o.runsOn(ctx, first)

		o.editTenant(ctx, selecting("bronze"))
		Expect(o.reaches(ctx, tenantdata.ReasonNoMatch)).To(HavePrefix("the tenant stays on DataStore " + first.object.GetName()))
		Expect(o.states(ctx)).NotTo(ContainElement(v1alpha1.StateBlocked))
		second.inTier(ctx, "bronze")
		o.runsUntil(ctx, migratedTo(second))
		o.settles(ctx).hasKeys(ctx, "a")

		o.editTenant(ctx, naming(second))
		o.runsOn(ctx, second)
		second.inTier(ctx, "silver")
		o.editTenant(ctx, selecting("bronze"))
		o.reaches(ctx, tenantdata.ReasonNoMatch)
		o.editTenant(ctx, naming(first))
		o.runsUntil(ctx, migratedTo(first))
		o.settles(ctx).hasKeys(ctx, "a")
	})

	It("starts a tenant on its retained data, in a DataStore that is closed and doesn't match", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", selecting("gold"), retained).hasRun(ctx)
		o.delete(ctx)
		first.setClosed(ctx, true)
		o = o.reapply(ctx, selecting("silver"))
		o.readsItsData(ctx)
		o.editTenant(ctx, set("deletionPolicy", "Delete"))
		o.runsOn(ctx, first).delete(ctx)
		Expect(o.etcdContents(ctx)).To(BeEmpty())
	})

	It("never starts empty a tenant whose namespace was deleted, while its retained data may be there", func(ctx context.Context) {
		o := w.team(ctx).tenant(ctx, "demo", selecting("silver"), retained).settles(ctx).writesKeys(ctx, second, "a")
		o.losesItsNamespace(ctx)
		second.setClosed(ctx, true)
		sqlServers[postgreSQL].Kill()
		second.force(ctx)
		second.reaches(ctx, "DataStoreUnreachable")

		o = o.reapply(ctx, selecting("gold"))
		Expect(o.reaches(ctx, "DataStoreUnreachable")).To(ContainSubstring("may hold this tenant's retained data"))
		w.tenant(ctx, "unrelated", selecting("gold")).runsOn(ctx, first)

		sqlServers[postgreSQL].Start(ctx)
		second.settles(ctx)
		Expect(o.stalls(ctx, "SchemaTaken")).To(ContainSubstring(second.object.GetName() + " holds the retained data"))
		edit(ctx, second.object.(dataStore), func(store dataStore) {
			store.Spec.Adopt = []v1alpha1.Adoption{{Schema: o.schema(), Namespace: o.namespace, Name: "demo"}}
		})
		o.runsOn(ctx, second).hasKeys(ctx, "a")

		By("losing the DataStore too")
		o.losesItsNamespace(ctx)
		forceDelete(ctx, second.object)
		Expect(o.reapply(ctx).reaches(ctx, "DataStoreNotFound")).To(ContainSubstring("tenon datastore erase"))
		Expect(first.database().Record(ctx, o.schema())).To(BeNil())
	})

	It("passes over a DataStore in which another tenant has the schema, and lets another name adopt data", func(ctx context.Context) {
		schema := inSchema(w.namespace)
		earlier := w.tenant(ctx, "earlier", schema, retained).hasRun(ctx)
		o := w.tenant(ctx, "later", selecting("gold"), schema)
		Expect(o.reaches(ctx, tenantdata.ReasonNoMatch)).To(ContainSubstring("already has the tenant's schema"))

		earlier.delete(ctx)
		first.setClosed(ctx, true)
		o.stalls(ctx, "SchemaTaken")
		o.mayAdopt(ctx)
		o.readsItsData(ctx)
		o.runsOn(ctx, first)
	})

	It("makes new tenants, overrides and migrations wait for a closed DataStore, and leaves its tenants alone", func(ctx context.Context) {
		existing := w.tenant(ctx, "existing").settles(ctx)
		returning := w.tenant(ctx, "returning").settles(ctx).writesKeys(ctx, first, "a").migratesTo(ctx, second)
		first.setClosed(ctx, true)
		staysStill(ctx, existing)

		fresh := w.tenant(ctx, "fresh")
		Expect(fresh.reaches(ctx, tenantdata.ReasonClosed)).To(ContainSubstring("is closed"))
		Expect(fresh.etcdContents(ctx)).To(BeEmpty())
		overriding := w.tenant(ctx, "overriding", on(w.storeOn(ctx, v1alpha1.DriverEtcd)),
			set("dataStoreOverrides", "[{resource: /events, dataStore: "+first.object.GetName()+"}]"))
		overriding.reaches(ctx, tenantdata.ReasonClosed)
		Expect(w.operator.Plan(ctx, cluster, fresh.object.(tenant))).To(ContainElement(HaveField("Reason", tenantdata.ReasonClosed)))
		returning.editTenant(ctx, on(first))
		returning.reaches(ctx, tenantdata.ReasonClosed)
		Expect(returning.dataStatus(ctx)).To(migratedTo(second))

		first.setClosed(ctx, false)
		fresh.runsOn(ctx, first)
		overriding.settles(ctx)
		returning.runsUntil(ctx, migratedTo(first))
	})

	It("drains the tenants with a selector to one fixed target each, and says why the others remain", func(ctx context.Context) {
		o := w.tenant(ctx, "chosen", selecting("gold")).settles(ctx).writesKeys(ctx, first, "a")
		named := w.tenant(ctx, "named").settles(ctx)
		first.setDraining(ctx, true)
		Expect(o.runsOn(ctx, first).report(ctx).Resource(tenantdata.ResourcePlacement).Message).To(ContainSubstring("is draining"))
		named.runsOn(ctx, first)
		Expect(first.drained(ctx)).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Message",
			"tenants that remain: 2. Of those, 1 kept here by spec.dataStore or its default ("+w.namespace+"/named), "+
				"1 without another DataStore to go to ("+w.namespace+"/chosen)")))

		second.inTier(ctx, "gold")
		o.runsUntil(ctx, atStep(tenantdata.StepVerify))
		Expect(first.drained(ctx).Message).To(ContainSubstring("1 migrating"))
		w.storeOn(ctx, v1alpha1.DriverEtcd).inTier(ctx, "gold").reportsUse(ctx, "1Ti", "0")
		second.inTier(ctx, "silver").setClosed(ctx, true)
		w.restart()
		o.runsUntil(ctx, migratedTo(second))
		o.runsOn(ctx, second).hasKeys(ctx, "a")

		named.delete(ctx)
		Expect(first.drained(ctx)).To(And(
			HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("Old copies to release: 1")),
		))
		first.setDraining(ctx, false)
		Expect(first.drained(ctx)).To(BeZero())
		o.runsOn(ctx, second)
	})

	It("doesn't drain a tenant to a DataStore in which another tenant has its schema", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", selecting("gold")).settles(ctx).writesKeys(ctx, first, "a")
		squatter := w.tenant(ctx, "squatter", on(second), inSchema(o.schema()), set("dataStoreUsername", w.namespace))
		squatter.settles(ctx).writesKeys(ctx, second, "theirs")
		second.inTier(ctx, "gold")
		first.setDraining(ctx, true)
		Expect(o.runsOn(ctx, first).report(ctx).Resource(tenantdata.ResourcePlacement).Message).
			To(ContainSubstring(second.object.GetName() + " already has the tenant's schema"))

		third := w.storeOn(ctx, mySQL).inTier(ctx, "gold")
		o.runsUntil(ctx, migratedTo(third))
		o.runsOn(ctx, third).hasKeys(ctx, "a")
		squatter.hasKeys(ctx, "theirs")
	})

	It("chooses again if a drain's target is closed before the tenant has claimed anything there", func(ctx context.Context) {
		o := w.tenant(ctx, "demo", selecting("gold")).settles(ctx).writesKeys(ctx, first, "a")
		second.inTier(ctx, "gold")
		first.setDraining(ctx, true)
		o.runsUntil(ctx, HaveField("Target", second.object.GetName()))
		second.setClosed(ctx, true)
		third := w.storeOn(ctx, mySQL).inTier(ctx, "gold")
		o.runsUntil(ctx, migratedTo(third))
		o.settles(ctx).hasKeys(ctx, "a")
		Expect(second.database().Record(ctx, o.schema())).To(BeNil())
	})
})

var _ = Describe("The manager's watches", func() {
	It("wake the tenants with a selector for a DataStore's labels, and a draining DataStore for its tenants", func(ctx context.Context) {
		w := newWorld(ctx)
		w.runManager(false)
		o := w.tenant(ctx, "demo", selecting("gold"))
		o.becomes(ctx, tenantdata.ReasonNoMatch)
		w.store.inTier(ctx, "gold")
		o.becomes(ctx, reconciled)
		w.store.setDraining(ctx, true)
		Eventually(ctx, w.store.condition).WithArguments(v1alpha1.ConditionDrained).
			Should(HaveField("Message", ContainSubstring(string(tenantdata.DrainNoTarget))))
	})
})
