package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

var _ = Describe("A change that only the operator makes to the pods", func() {
	var (
		o   *owner
		old corev1.PodTemplateSpec
	)
	isPending := func(ctx context.Context) bool {
		return o.settles(ctx).condition(ctx, v1alpha1.ConditionUpdatePending).Status == metav1.ConditionTrue
	}
	BeforeEach(func(ctx context.Context) {
		o = unstartedTenant.settled(ctx)
		old, o.mirror = o.template(ctx), "mirror.example.com/k8s"
		o.restart()
		Expect(isPending(ctx)).To(BeTrue())
		Expect(o.template(ctx)).To(Equal(old))
	})

	It("is held through edits that need no rollout", func(ctx context.Context) {
		for _, change := range []func(tenant){replicas(3), retained, set("addons.coreDNS", "{}"), set("controlPlane.deployment.additionalMetadata.labels", "{a: b}")} {
			o.editTenant(ctx, change)
			Expect(isPending(ctx)).To(BeTrue())
			Expect(o.template(ctx)).To(Equal(old))
		}
	})

	DescribeTable("is released by", func(ctx context.Context, release func(context.Context)) {
		release(ctx)
		Expect(isPending(ctx)).To(BeFalse())
		Expect(o.template(ctx).Spec.Containers).To(HaveEach(HaveField("Image", HavePrefix("mirror.example.com/k8s/kube-"))))
	},
		Entry("tenon.dev/reconcile", func(ctx context.Context) { o.force(ctx) }),
		Entry("a rotation", func(ctx context.Context) { o.ask(ctx, startRotation, v1alpha1.ResourceAPIServerCertificate) }),
		Entry("sleep", func(ctx context.Context) { o.resting(reconciled).editTenant(ctx, replicas(0)) }),
	)
})

var _ = It("A user's change to the pods is never held", func(ctx context.Context) {
	for _, c := range []showcase{podShowcase(), insideShowcase(), gatewayShowcase()} {
		w := newWorld(ctx)
		o := w.tenant(ctx, "demo", c.prepare(ctx, w), replicas(2))
		for _, f := range c.fields {
			edited := read(ctx, o.object.(tenant))
			// Some fields can't change, or only with others.
			if set(f.path, f.value)(edited); cluster.Update(ctx, edited) == nil {
				_, _ = o.operator.reconcile(ctx, o.object)
				Expect(o.condition(ctx, v1alpha1.ConditionUpdatePending)).To(BeZero(), f.path)
			}
		}
	}
})
