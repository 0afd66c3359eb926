package controllers_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/plan"
	"tenon.dev/tenon/internal/testing/charttest"
)

var _ = Describe("The plan of a Work", func() {
	const workWith = "{apiVersion: tenon.dev/v1alpha1, kind: Work, metadata: {name: app}, spec: {clusterSelector: {}, %s}}"
	planOf := func(ctx context.Context, f *fleetFixture, manifests ...string) *plan.WorkPlan {
		GinkgoHelper()
		plans := must(f.newPlanner(ctx).Plan(ctx, fileOf(manifests...))).Works
		Expect(plans).To(HaveLen(1))
		return plans[0]
	}

	It("says what would change on which member and in which batch, and changes nothing", func(ctx context.Context) {
		f := newFleet(ctx, "west", "east", "east")
		f.members[2].setValues(ctx, v1alpha1.Values{"n": "1"})
		pinned := withPrune(manifestOf("{apiVersion: v1, kind: ConfigMap, metadata: {name: pinned}}"), "false")
		w := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1"), pinned, serviceManifest("[{port: 80}]"))})
		f.round(ctx)
		before := w.secrets(ctx)

		planned := planOf(ctx, f, fmt.Sprintf(workWith, `rollout: {byLabel: region}, values: {"n": "2"}, secretRefs: [{name: source}],
			manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: "${n}"}}]`),
			`{apiVersion: v1, kind: Secret, metadata: {name: source},
			stringData: {a: "{apiVersion: v1, kind: ConfigMap, metadata: {name: pin}, data: {pin: '314159'}}"}}`)
		const rest = "deletes Service web; leaves behind ConfigMap pinned"
		Expect(planned.Members).To(Equal([]plan.MemberPlan{
			{Name: "m1", Batch: 1, Effect: "adds ConfigMap pin; changes ConfigMap settings; " + rest},
			{Name: "m2", Batch: 1, Effect: "adds ConfigMap pin; " + rest},
			{Name: "m0", Batch: 2, Effect: "adds ConfigMap pin; changes ConfigMap settings; " + rest},
		}))
		Expect(planned.Diffs).To(HaveLen(2))
		Expect(planned.Diffs[0]).To(And(HaveField("Members", "m0, m1"), HaveField("Text", ContainSubstring(`+  value: "2"`))))
		Expect(fmt.Sprint(planned)).NotTo(ContainSubstring("314159"))
		Expect(planned.Stalls()).To(BeFalse())
		Expect(w.secrets(ctx)).To(Equal(before))
	})

	It("renders a chart as the operator then does, and names what would stall", func(ctx context.Context) {
		f, registry := newFleet(ctx, "a"), charttest.StartRegistry("127.0.0.1")
		registry.Push("1.0.0", charttest.Shop().Archive("1.0.0"))
		create(ctx, &corev1.Secret{ObjectMeta: f.named("registry"), Data: registry.PullSecret()})
		helm := fmt.Sprintf("targetNamespace: %s, helm: {chart: %q, version: 1.0.0, pullSecretRef: {name: registry}}",
			f.members[0].home, registry.Chart())
		planned := planOf(ctx, f, fmt.Sprintf(workWith, helm))
		Expect(planned.Members).To(ConsistOf(HaveField("Effect", HavePrefix("adds Basket"))))
		Expect(planned.SkippedHooks).To(HaveLen(1))

		manifest := manifestOf(workWith, helm)
		manifest.SetNamespace(f.namespace)
		create(ctx, manifest)
		w := &owner{world: f.world, object: &v1alpha1.Work{ObjectMeta: f.named("app")}}
		DeferCleanup(func(ctx context.Context) { forceDelete(ctx, w.object) })
		f.works = append(f.works, w)
		f.round(ctx)
		Expect(w.workStatus(ctx).Version).To(Equal(planned.Version))
		Expect(planOf(ctx, f, fmt.Sprintf(workWith, helm)).Members).To(ConsistOf(HaveField("Effect", "no change")))

		missing := planOf(ctx, f, fmt.Sprintf(workWith, `values: {}, manifests: [{kind: "${kind}"}]`))
		Expect(missing.Reason).To(Equal("ValueMissing"))
		Expect(missing.Stalls()).To(BeTrue())
	})
})
