package controllers_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

var _ = Describe("A TenantPool", func() {
	const otherTemplate = "admins: {groups: [testers]}"
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })
	withTemplate := func(fields string) func(*v1alpha1.TenantPoolSpec) {
		return func(spec *v1alpha1.TenantPoolSpec) { spec.Template.Raw = templateWith(fields) }
	}

	It("is Ready only while it is full, and counts its tenants in status and in metrics", func(ctx context.Context) {
		p := w.pool(ctx, 2, 3)
		Expect(p.reaches(ctx, "Filling")).To(ContainSubstring("0 of 2"))
		Expect(p.status(ctx)).To(Equal(v1alpha1.TenantPoolStatus{Starting: 2}))
		p.fills(ctx).claim(ctx, "first").gets(ctx)
		p.reaches(ctx, "Filling")
		p.fills(ctx).claim(ctx, "second").gets(ctx)
		p.reaches(ctx, "AtMax")
		Expect(p.status(ctx)).To(Equal(v1alpha1.TenantPoolStatus{Available: 1, Claimed: 2}))
		Expect(w.operator.series("tenon_pool_tenants", labels.Set{"state": "claimed"})).To(ConsistOf(2.0))
		Expect(w.operator.series("tenon_claim_wait_seconds", nil)).To(ConsistOf(2.0))
		p.delete(ctx)
		Expect(w.operator.series("", labels.Set{"name": "ci"})).To(BeEmpty())
	})

	It("starts ten tenants at a time", func(ctx context.Context) {
		p := w.pool(ctx, 12, 12)
		p.reaches(ctx, "Filling")
		Expect(p.tenants(ctx)).To(HaveLen(10))
		Expect(p.fills(ctx).tenants(ctx)).To(HaveLen(12))
	})

	It("of size zero starts a tenant for a waiting claim, and drops it if the claim goes", func(ctx context.Context) {
		p := w.pool(ctx, 0, 5).fills(ctx)
		claim := p.claim(ctx, "job")
		claim.reaches(ctx, "PoolEmpty")
		p.settles(ctx)
		Expect(p.status(ctx)).To(Equal(v1alpha1.TenantPoolStatus{Starting: 1, Waiting: 1}))
		claim.delete(ctx)
		p.settles(ctx)
		Expect(p.tenants(ctx)).To(BeEmpty())
	})

	DescribeTable("replaces only its unclaimed tenants when its template changes", func(ctx context.Context, limit int32, atOnce int) {
		p := w.pool(ctx, 2, limit).fills(ctx)
		claimed := p.claim(ctx, "job").gets(ctx)
		p.fills(ctx).edit(ctx, withTemplate(otherTemplate))
		p.reaches(ctx, "Replacing")
		Expect(p.status(ctx)).To(And(HaveField("Starting", BeEquivalentTo(atOnce)), HaveField("Available", BeEquivalentTo(atOnce))))
		Expect(p.fills(ctx).tenants(ctx)).To(ConsistOf(
			HaveField("ResourceVersion", claimed.ResourceVersion),
			HaveField("Spec.Admins.Groups", ConsistOf("testers")),
			HaveField("Spec.Admins.Groups", ConsistOf("testers")),
		))
	}, Entry("with room", int32(10), 2), Entry("at spec.max", int32(3), 1))

	It("hands out a tenant of the new template before one of the old", func(ctx context.Context) {
		p := w.pool(ctx, 1, 5).fills(ctx)
		p.edit(ctx, withTemplate(otherTemplate))
		p.reaches(ctx, "Replacing")
		p.startTenants(ctx)
		Expect(p.claim(ctx, "job").gets(ctx).Spec.Admins.Groups).To(ConsistOf("testers"))
	})

	DescribeTable("keeps its tenants, and names the cause, if its template has", func(ctx context.Context, fields, cause string) {
		p := w.pool(ctx, 1, 1).fills(ctx)
		before := p.names(ctx)
		p.edit(ctx, withTemplate(fields))
		p.pass(ctx)
		stalled := p.condition(ctx, v1alpha1.ConditionStalled)
		Expect(stalled).To(And(HaveField("Reason", "TemplateInvalid"), HaveField("Message", ContainSubstring(cause))))
		p.pass(ctx)
		Expect(p.condition(ctx, v1alpha1.ConditionStalled)).To(Equal(stalled))
		Expect(p.names(ctx)).To(Equal(before))
		Expect(p.claim(ctx, "job").gets(ctx).Name).To(BeElementOf(before))
	},
		Entry("a misspelt field", "adons: {}", `unknown field "adons"`),
		Entry("a value of the wrong type", "dataStore: [a]", "dataStore"),
		Entry("a value that the API server refuses", "controlPlane: {deployment: {replicas: 99}}", "spec.controlPlane.deployment.replicas"),
		Entry("zero replicas", "controlPlane: {deployment: {replicas: 0}}", "set spec.size to 0"),
		Entry("a shared CA", "certificates: {caSecretRef: {name: shared}}", "would then open all the others"),
		Entry("retained data", "deletionPolicy: Retain", "would pile up"),
		Entry("a schema", "dataStoreSchema: shared", "dataStoreSchema"),
		Entry("a hostname", "controlPlane: {ingress: {hostname: a.example.com}}", "an address of its own"),
		Entry("a node port", "controlPlane: {service: {serviceType: NodePort}}", "an address of its own"),
	)

	It("repeats why a new tenant waits or is stalled, and tells its waiting claims of a stall", func(ctx context.Context) {
		p := w.pool(ctx, 1, 5)
		tryTemplate := func(fields string) {
			p.edit(ctx, withTemplate(fields))
			p.reaches(ctx, "Filling")
			(&owner{world: w, object: p.tenants(ctx)[0]}).pass(ctx)
		}
		tryTemplate("dataStore: absent")
		Expect(p.reaches(ctx, "Filling")).To(ContainSubstring("absent"))
		forceDelete(ctx, p.tenants(ctx)[0])
		tryTemplate("dataStore: " + w.store.object.GetName() + ", controlPlane: {deployment: {extraArgs: {apiServer: [--secure-port=1]}}}")
		Expect(p.stalls(ctx, "TenantStalled")).To(ContainSubstring("secure-port"))
		Expect(p.claim(ctx, "job").reaches(ctx, "PoolStalled")).To(ContainSubstring("secure-port"))
	})

	DescribeTable("leaves claimed tenants, and copies of its tenants, when it is", func(ctx context.Context, empty func(poolFixture)) {
		p := w.pool(ctx, 2, 5).fills(ctx)
		copied := restored(p.tenants(ctx)[0])
		copied.Name = "a-copy"
		create(ctx, copied)
		claim := p.claim(ctx, "job")
		claimed := claim.gets(ctx)
		empty(p)
		Expect(p.names(ctx)).To(ConsistOf(claimed.Name, copied.Name))
		claim.delete(ctx)
		Expect(p.names(ctx)).To(ConsistOf(copied.Name))
	},
		Entry("deleted", func(p poolFixture) { p.delete(context.Background()) }),
		Entry("scaled to zero", func(p poolFixture) {
			p.edit(context.Background(), func(spec *v1alpha1.TenantPoolSpec) { spec.Size = 0 })
			p.settles(context.Background())
		}),
	)

	It("doesn't delete a tenant that is claimed just before the deletion", func(ctx context.Context) {
		p := w.pool(ctx, 1, 5).fills(ctx)
		t := p.tenants(ctx)[0]
		p.edit(ctx, func(spec *v1alpha1.TenantPoolSpec) { spec.Size = 0 })
		w.operator.intercept = func(write request, send sender) (*http.Response, error) {
			if write.Method == http.MethodDelete {
				annotate(ctx, t, v1alpha1.AnnotationClaim, "rival/1")
			}
			return send()
		}
		p.settles(ctx)
		Expect(p.names(ctx)).To(ConsistOf(t.Name))
	})

	It("gives a referenced member a tenant that no job then gets, and refills", func(ctx context.Context) {
		p := w.pool(ctx, 1, 5).fills(ctx)
		selector := metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelPool: "ci"}}
		spec := v1alpha1.MemberClusterSpec{Referenced: &v1alpha1.ReferencedSource{Selector: selector}}
		m := w.add(ctx, &v1alpha1.MemberCluster{ObjectMeta: w.named("member"), Spec: spec}).resting("TenantNotAvailable").settles(ctx)
		claim := p.claim(ctx, "job")
		claim.reaches(ctx, "PoolEmpty")
		p.fills(ctx)
		Expect(claim.gets(ctx).Name).NotTo(Equal(read(ctx, m.object.(member)).Status.Tenant))
		p.settles(ctx)
		Expect(p.status(ctx)).To(Equal(v1alpha1.TenantPoolStatus{Available: 1, Claimed: 2}))
	})

	It("refuses a size above its max", func(ctx context.Context) {
		p := w.pool(ctx, 1, 5)
		tooLarge := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 6}}`))
		Expect(cluster.SubResource("scale").Patch(ctx, p.object, tooLarge, client.WithSubResourceBody(&autoscalingv1.Scale{}))).
			To(MatchError(ContainSubstring("can't be more than spec.max")))
	})

	It("and its claims are woken by the manager's watches", func(ctx context.Context) {
		w.store.settles(ctx)
		p := w.pool(ctx, 0, 5)
		p.edit(ctx, withTemplate("dataStore: "+w.store.object.GetName()))
		w.runManager(false)
		claim := p.claim(ctx, "job")
		Eventually(ctx, p.status).Should(Equal(v1alpha1.TenantPoolStatus{Starting: 1, Waiting: 1}))
		t := &owner{world: w, object: p.tenants(ctx)[0]}
		t.becomes(ctx, "PodsStarting")
		annotate(ctx, t.object, v1alpha1.AnnotationPaused, "true")
		Eventually(ctx, t.condition).WithArguments(v1alpha1.ConditionPaused).ShouldNot(BeZero())
		Expect(cluster.Status().Patch(ctx, t.object, client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Ready"}}`)))).
			To(Succeed())
		claim.becomes(ctx, reconciled)
		Eventually(ctx, p.status).Should(Equal(v1alpha1.TenantPoolStatus{Claimed: 1}))
		forceDelete(ctx, t.object)
		Eventually(ctx, exists).WithArguments(claim.object).Should(BeFalse())
	})
})
