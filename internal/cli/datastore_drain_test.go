package cli

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

var _ = Describe("tenon datastore drain", func() {
	type tenant = *v1alpha1.TenantControlPlane
	var (
		source, target *v1alpha1.DataStore
		named, chosen  tenant
	)
	newStore := func(ctx context.Context, name string) *v1alpha1.DataStore {
		GinkgoHelper()
		store := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: name}}
		store.Spec.Managed = &v1alpha1.ManagedEtcd{}
		Expect(management.Create(ctx, store)).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return management.Delete(ctx, store) })
		store.Status.Conditions = []metav1.Condition{
			{Type: v1alpha1.ConditionAvailable, Status: metav1.ConditionTrue, Reason: "Connected", LastTransitionTime: metav1.Now()},
		}
		Expect(management.Status().Update(ctx, store)).To(Succeed())
		return store
	}
	reread := func(ctx context.Context, object client.Object) client.Object {
		GinkgoHelper()
		Expect(management.Get(ctx, client.ObjectKeyFromObject(object), object)).To(Succeed())
		return object
	}
	reports := func(ctx context.Context, t tenant, data v1alpha1.DataStatus, rows ...v1alpha1.ResourceStatus) {
		GinkgoHelper()
		reread(ctx, t)
		t.Status.Data = data
		reportFor(ctx, t, t.Generation, v1alpha1.ConditionReady, "", rows...)
	}
	newTenant := func(ctx context.Context, name string, spec v1alpha1.TenantControlPlaneSpec) tenant {
		GinkgoHelper()
		t := &v1alpha1.TenantControlPlane{ObjectMeta: inNamespace(name), Spec: spec}
		t.Spec.Kubernetes.Version = defaultTenantVersion
		Expect(management.Create(ctx, t)).To(Succeed())
		reports(ctx, t, v1alpha1.DataStatus{DataStore: source.Name})
		return t
	}
	drain := func(args ...string) *invocation {
		return tenon(append([]string{"datastore", "drain", source.Name}, args...)...)
	}
	expectNoChange := func(ctx context.Context) {
		GinkgoHelper()
		Expect(reread(ctx, source).GetGeneration()).To(BeEquivalentTo(1))
		Expect(reread(ctx, named).GetGeneration()).To(BeEquivalentTo(1))
	}
	BeforeEach(func(ctx context.Context) {
		source, target = newStore(ctx, testNamespace+"-old"), newStore(ctx, testNamespace+"-new")
		named = newTenant(ctx, "named", v1alpha1.TenantControlPlaneSpec{DataStore: source.Name})
		chosen = newTenant(ctx, "chosen", v1alpha1.TenantControlPlaneSpec{DataStoreSelector: &metav1.LabelSelector{}})
	})

	It("edits the tenants that name the DataStore, follows them all, and can be run again", func(ctx context.Context) {
		interrupted := drain("--to", target.Name)
		interrupted.waitsWith("2 to go")
		interrupted.interrupt()
		interrupted.fails()
		Expect(reread(ctx, source)).To(HaveField("Spec.Draining", true))
		Expect(reread(ctx, named)).To(HaveField("Spec.DataStore", target.Name))
		Expect(reread(ctx, chosen).GetGeneration()).To(BeEquivalentTo(1))

		moved := v1alpha1.DataStatus{DataStore: target.Name, Kept: []string{source.Name}}
		reports(ctx, named, moved)
		reports(ctx, chosen, v1alpha1.DataStatus{DataStore: target.Name, Source: source.Name, Target: target.Name, Step: "Resume"})
		draining := drain()
		draining.waitsWith("1 to go; " + testNamespace + "/chosen is migrating")
		reports(ctx, chosen, moved)
		Expect(draining.succeeds()).To(HaveSuffix("is drained\n"))
		for _, name := range []string{"named", "chosen"} {
			Expect(draining.complaints()).
				To(ContainSubstring("-n %s tcp %s tenon.dev/release-source=%s\n", testNamespace, name, source.Name))
		}
	})

	It("counts a tenant that names no DataStore as a tenant of the default one", func(ctx context.Context) {
		source = newStore(ctx, v1alpha1.DefaultDataStore)
		newTenant(ctx, "plain", v1alpha1.TenantControlPlaneSpec{})
		Expect(drain("--to", target.Name, "--dry-run=server").succeeds()).
			To(ContainSubstring("tenant %s/plain now names DataStore %s (dry run)", testNamespace, target.Name))
	})

	It("changes nothing in a dry run, or unless every tenant without a selector can go to the target", func(ctx context.Context) {
		for _, mode := range []string{"--dry-run", "--dry-run=server"} {
			Expect(drain("--to", target.Name, mode).succeeds()).
				To(And(ContainSubstring("/named now names"), ContainSubstring("/chosen is not edited")))
		}
		Expect(drain().fails()).To(ContainSubstring("pass --to"))
		Expect(drain("--to", source.Name).fails()).To(ContainSubstring("another DataStore"))
		Expect(drain("--to", "absent").fails()).To(ContainSubstring("there is no DataStore absent"))
		Expect(tenon("datastore", "drain", "absent").fails()).To(ContainSubstring("there is no DataStore absent"))
		edit(ctx, target, func(store *v1alpha1.DataStore) {
			store.Spec.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": "other"}}
		})
		Expect(drain("--to", target.Name).fails()).To(ContainSubstring("/named: %s does not serve namespace", target.Name))
		edit(ctx, target, func(store *v1alpha1.DataStore) { store.Spec.Closed = true })
		Expect(drain("--to", target.Name).fails()).To(ContainSubstring("is closed"))
		expectNoChange(ctx)
	})

	It("fails with the tenants that can't leave by themselves", func(ctx context.Context) {
		newTenant(ctx, "overriding", v1alpha1.TenantControlPlaneSpec{
			DataStore: target.Name, DataStoreOverrides: []v1alpha1.DataStoreOverride{{Resource: "/events", DataStore: source.Name}},
		})
		drain("--to", target.Name, "--wait=false").succeeds()
		noMatch := statusRow(tenantdata.ResourcePlacement, v1alpha1.StateHeld, "nothing matches")
		noMatch.Reason = tenantdata.ReasonNoMatch
		reports(ctx, chosen, v1alpha1.DataStatus{DataStore: source.Name}, noMatch)
		reports(ctx, named, v1alpha1.DataStatus{DataStore: source.Name, Source: source.Name, Target: target.Name, Step: "Failed"},
			statusRow(tenantdata.ResourceMigration, v1alpha1.StateStalled, "the copy failed"))
		Expect(drain("--to", target.Name).fails()).To(And(
			ContainSubstring("/chosen is without another DataStore to go to: nothing matches"),
			ContainSubstring("/named is stalled in a migration: the copy failed"),
			ContainSubstring("/overriding is kept here by spec.dataStoreOverrides"),
		))
	})
})
