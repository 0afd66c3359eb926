package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
)

var _ = Describe("A plan", Ordered, ContinueOnFailure, func() {
	var o *owner
	BeforeAll(func(ctx context.Context) { o = newWorld(ctx).runPods().tenant(ctx, "demo", replicas(1)).settles(ctx) })

	changed := func() map[string]float64 {
		counts := map[string]float64{}
		for _, handler := range o.handlers() {
			selector := labels.Set{"kind": resources.KindTenant, "resource": handler, "result": "changed"}
			counts[handler] = o.operator.series("tenon_resource_duration_seconds", selector)[0]
		}
		return counts
	}

	predicts := func(ctx context.Context, path, value string, rolls bool) {
		change := set(path, value)
		if path == "" {
			change = func(tenant) {}
			annotate(ctx, o.secret(ctx, value), v1alpha1.AnnotationRotate, "")
		}
		edited := read(ctx, o.object.(tenant)).DeepCopy()
		change(edited)
		Expect(cluster.Update(ctx, edited, client.DryRunAll)).To(Succeed())

		versions, keys, template, counts := versionsOf(o.children(ctx)), o.keys(ctx), o.template(ctx), changed()
		reconnect := o.network.Cut()
		forecasts := must(o.newOperator().Plan(ctx, cluster, edited))
		reconnect()
		Expect(versionsOf(o.children(ctx))).To(Equal(versions))
		Expect(controllers.Rolls(ctx, cluster, forecasts)).To(Equal(rolls))

		o.editTenant(ctx, change)
		keysAfter, after := o.settles(ctx).keys(ctx), changed()
		Expect(!equality.Semantic.DeepEqual(o.template(ctx), template)).To(Equal(rolls))
		Expect(forecasts).To(HaveLen(len(o.handlers())))
		for _, forecast := range forecasts {
			Expect(forecast.Changed).To(Equal(after[forecast.Handler] > counts[forecast.Handler]), "%+v", forecast.Handler)
			if key := keysAfter[forecast.Handler]; key != "" && key != keys[forecast.Handler] {
				Expect(forecast.Regenerated).To(BeEquivalentTo(o.report(ctx).Resource(forecast.Handler).Reason), forecast.Handler)
			} else {
				Expect(forecast.Regenerated).To(BeEmpty(), forecast.Handler)
			}
		}
	}

	// All edits share one spec, because each spec would start the API server again.
	It("predicts exactly the writes of each kind of edit", func(ctx context.Context) {
		for _, edit := range []struct {
			what, path, value string
			rolls             bool
		}{
			{"nothing new", "deletionPolicy", "Retain", false},
			{"more replicas", "controlPlane.deployment.replicas", "2", false},
			{"a Service's label", "controlPlane.service.additionalMetadata.labels", "{a: b}", false},
			{"a flag", "controlPlane.deployment.extraArgs.scheduler", "[--v=2]", true},
			{"a name in the certificate", "networkProfile.certSANs", "[demo.example.com]", true},
			{"an address", "networkProfile.address", "192.0.2.1", true},
			{"an addon", "addons.coreDNS", "{}", false},
			{"a quota", "storage.quota", "1Gi", false},
			{"an admin", "admins.users", "[ada]", false},
			{"a credential that no pod reads", "certificates.metricsClient", "true", false},
			{"the lifetime of every certificate", "certificates.validity", "9000h", true},
			{"a rotation that is asked for", "", v1alpha1.ResourceAdminKubeconfig, false},
			{"fewer replicas", "controlPlane.deployment.replicas", "1", false},
			{"a version", "kubernetes.version", "v1.34.4", true},
		} {
			By(edit.what)
			predicts(ctx, edit.path, edit.value, edit.rolls)
		}
	})

	It("says what would stall, and plans a tenant that does not exist", func(ctx context.Context) {
		edited := read(ctx, o.object.(tenant)).DeepCopy()
		set("controlPlane.deployment.extraArgs.apiServer", "[--etcd-prefix=/other]")(edited)
		Expect(o.operator.Plan(ctx, cluster, edited)).To(ContainElement(HaveField("Reason", "FlagRefused")))

		fresh := &v1alpha1.TenantControlPlane{ObjectMeta: o.named("fresh"), Spec: o.object.(tenant).Spec}
		Expect(cluster.Create(ctx, fresh, client.DryRunAll)).To(Succeed())
		Expect(o.operator.Plan(ctx, cluster, fresh)).To(ContainElements(
			And(HaveField("Handler", v1alpha1.ResourceCA), HaveField("Regenerated", string(secrets.Missing))),
			And(HaveField("Handler", resources.ResourceDeployment), HaveField("Changed", true)),
		))
		Expect((&owner{world: o.world, object: fresh}).children(ctx)).To(BeEmpty())
	})
})
