package cli

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

var _ = Describe("create", func() {
	tenants := func(ctx context.Context) []v1alpha1.TenantControlPlane {
		GinkgoHelper()
		var list v1alpha1.TenantControlPlaneList
		Expect(management.List(ctx, &list, client.InNamespace(testNamespace))).To(Succeed())
		return list.Items
	}

	It("shows progress until the tenant is ready, and says what to do next", func(ctx context.Context) {
		create := tenon("create", "demo")
		create.waitsWith("waiting for the operator")

		report(ctx, v1alpha1.ConditionReconciling, "working",
			statusRow("ca", v1alpha1.StateReady, ""),
			statusRow("disruption-budget", v1alpha1.StateSkipped, ""),
			statusRow("deployment", v1alpha1.StateWaiting, "no pod is ready"),
			statusRow("cluster-info", v1alpha1.StateBlocked, "needs deployment"))
		create.waitsWith("1 of 3 resources ready; deployment waiting: no pod is ready\n")

		report(ctx, v1alpha1.ConditionReady, "")
		Expect(create.succeeds()).To(Equal("tenantcontrolplane.tenon.dev/demo created\n"))
		Expect(create.complaints()).To(MatchRegexp(`tenon kubeconfig .*-n %s demo > demo.kubeconfig`, testNamespace))
	})

	It("sends its flags", func(ctx context.Context) {
		tenon("create", "demo", "--version=v1.33.4", "--replicas=1", "--datastore=other", "--wait=false").succeeds()
		tenant := demoTenant(ctx)
		Expect(tenant.Spec.Kubernetes.Version).To(Equal("v1.33.4"))
		Expect(tenant.Replicas()).To(BeEquivalentTo(1))
		Expect(tenant.Spec.DataStore).To(Equal("other"))
	})

	It("sends a selector that means what it means to kubectl", func(ctx context.Context) {
		tenon("create", "demo", "--datastore-selector=tier=a,tier=b,zone!=c,!old,disk in (ssd,nvme),new", "--wait=false").succeeds()
		spec := demoTenant(ctx).Spec
		Expect(spec.DataStore).To(BeEmpty())
		Expect(strings.Split(metav1.FormatLabelSelector(spec.DataStoreSelector), ",")).
			To(ConsistOf("disk in (nvme", "ssd)", "new", "!old", "tier=a", "tier in (b)", "zone notin (c)"))
	})

	It("says how to wake a tenant with no replicas", func(ctx context.Context) {
		create := tenon("create", "demo", "--replicas=0")
		report(ctx, v1alpha1.ConditionReady, "")
		create.succeeds()
		Expect(create.complaints()).To(ContainSubstring("kubectl scale"))
	})

	DescribeTable("ignores the status of an earlier generation",
		func(ctx context.Context, condition string) {
			create := tenon("create", "demo")
			tenant := demoTenant(ctx)
			edit(ctx, tenant, func(t *v1alpha1.TenantControlPlane) { t.Spec.Kubernetes.Version = "v1.34.4" })
			reportFor(ctx, tenant, tenant.Generation-1, condition, "")
			create.waitsWith("waiting for the operator")
		},
		Entry(nil, v1alpha1.ConditionReady),
		Entry(nil, v1alpha1.ConditionStalled),
	)

	Describe("stops waiting", func() {
		It("when the tenant stalls", func(ctx context.Context) {
			create := tenon("create", "demo")
			report(ctx, v1alpha1.ConditionStalled, "Secret demo-ca is not ours")
			Expect(create.fails()).To(HaveSuffix("is stalled (Because): Secret demo-ca is not ours\n"))
		})

		It("when it is paused", func(ctx context.Context) {
			create := tenon("create", "demo")
			edit(ctx, demoTenant(ctx), func(t *v1alpha1.TenantControlPlane) {
				t.Annotations = map[string]string{"tenon.dev/paused": "true"}
			})
			Expect(create.fails()).To(MatchRegexp("is paused: .* tcp demo tenon.dev/paused-"))
		})

		It("when it is being deleted", func(ctx context.Context) {
			create := tenon("create", "demo")
			tenant := demoTenant(ctx)
			edit(ctx, tenant, func(t *v1alpha1.TenantControlPlane) { t.Finalizers = []string{v1alpha1.Finalizer} })
			Expect(management.Delete(ctx, tenant)).To(Succeed())
			Expect(create.fails()).To(ContainSubstring("is being deleted"))
		})

		It("when it is gone", func(ctx context.Context) {
			create := tenon("create", "demo")
			Expect(management.Delete(ctx, demoTenant(ctx))).To(Succeed())
			Expect(create.fails()).To(ContainSubstring("there is no tenant"))
		})

		It("at the timeout", func() {
			Expect(tenon("create", "demo", "--timeout=300ms").fails()).To(ContainSubstring("after 300ms (--timeout), at: "))
		})

		It("on an interrupt, and leaves the tenant", func(ctx context.Context) {
			create := tenon("create", "demo")
			create.waitsWith("waiting for the operator")
			create.interrupt()
			Expect(create.fails()).To(HaveSuffix("error: interrupted\n"))
			Expect(tenants(ctx)).To(HaveLen(1))
		})
	})

	It("prints a minimal manifest without a cluster", func() {
		for _, format := range []string{"yaml", "json"} {
			Expect(invoke("create", "demo", "--dry-run", "-o", format, "--kubeconfig", tempFile(nil)).succeeds()).To(MatchYAML(`
apiVersion: tenon.dev/v1alpha1
kind: TenantControlPlane
metadata: {name: demo}
spec: {kubernetes: {version: v1.34.3}}`))
		}
	})

	It("shows the defaults, and creates nothing, in a dry run on the server", func(ctx context.Context) {
		Expect(tenon("create", "demo", "--dry-run=server", "-o", "yaml").succeeds()).To(ContainSubstring("replicas: 2"))
		Expect(tenants(ctx)).To(BeEmpty())
	})

	It("refuses a name that is taken", func() {
		tenon("create", "demo", "--wait=false").succeeds()
		Expect(tenon("create", "demo").fails()).To(ContainSubstring("already exists: choose another name"))
	})

	DescribeTable("creates nothing from bad input",
		func(ctx context.Context, args []string, complaint string) {
			Expect(tenon(append([]string{"create"}, args...)...).fails()).To(ContainSubstring(complaint))
			Expect(tenants(ctx)).To(BeEmpty())
		},
		Entry("name", []string{"1st"}, "start with a letter"),
		Entry("version", []string{"demo", "--version=1.34"}, "written in full"),
		Entry("replicas", []string{"demo", "--replicas=-1"}, "spec.controlPlane.deployment.replicas"),
		Entry("selector", []string{"demo", "--datastore-selector=a=b=c"}, "--datastore-selector: "),
		Entry("empty selector", []string{"demo", "--datastore-selector="}, "the selector is empty"),
		Entry("numeric selector", []string{"demo", "--datastore-selector=size>1"}, "compares numbers"),
		Entry("selector and name", []string{"demo", "--datastore-selector=a", "--datastore=b"}, "[datastore datastore-selector]"),
		Entry("output", []string{"demo", "-o", "toml"}, "allowed formats are"),
		Entry("dry run", []string{"demo", "--dry-run=maybe"}, "use client, server or none"),
	)
})
