package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// The same API server binary runs whatever the image says. These specs check which version the operator asks for, and when.
var _ = Describe("A tenant's version", Ordered, func() {
	var o *owner
	version := func(tag string) func(tenant) { return set("kubernetes.version", tag) }
	image := func(ctx context.Context) string { return view{ctx, o}.container(apiServer).Image }
	runs := func(ctx context.Context, tag string) {
		GinkgoHelper()
		api := o.admin(ctx)
		Expect(o.tenantStatus(ctx).Version).To(Equal(tag))
		Expect(fetch[appsv1.DaemonSet](ctx, api, system, "kube-proxy").Spec.Template.Spec.Containers[0].Image).To(HaveSuffix(":" + tag))
		kubeadmConfig := fetch[corev1.ConfigMap](ctx, api, system, "kubeadm-config")
		Expect(kubeadmConfig.Data["ClusterConfiguration"]).To(ContainSubstring("kubernetesVersion: " + tag))
	}
	BeforeAll(func(ctx context.Context) {
		o = newWorld(ctx).runPods().tenant(ctx, "demo", replicas(1), version("v1.34.3"), set("addons.kubeProxy", "{}")).settles(ctx)
	})

	It("can't go back a minor", func(ctx context.Context) {
		earlier := read(ctx, o.object.(tenant)).DeepCopy()
		version("v1.33.4")(earlier)
		Expect(cluster.Update(ctx, earlier, client.DryRunAll)).To(beInvalidAt("spec.kubernetes.version"))
	})

	It("waits for a kubelet that would be too far behind", func(ctx context.Context) {
		api, template := o.admin(ctx), o.template(ctx)
		node := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: "laggard"},
			Status:     corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v1.31.9"}},
		}
		Expect(api.Create(ctx, node)).To(Succeed())
		o.editTenant(ctx, version("v1.35.0"))
		Expect(o.stalls(ctx, "KubeletTooOld")).To(And(ContainSubstring("spec.kubernetes.version"), ContainSubstring("laggard")))
		Expect(o.template(ctx)).To(Equal(template))
		runs(ctx, "v1.34.3")

		node.Status.NodeInfo.KubeletVersion = "v1.32.0"
		Expect(api.Status().Update(ctx, node)).To(Succeed())
		o.pass(ctx)
		Expect(image(ctx)).To(HaveSuffix(":v1.35.0"))
		Expect(api.Delete(ctx, node)).To(Succeed())
	})

	It("is still the old one in mid-rollout, for status and for the addons", func(ctx context.Context) {
		o.pass(ctx)
		runs(ctx, "v1.34.3")
		Expect(o.tenantStatus(ctx).Phase).To(Equal(v1alpha1.PhaseUpgrading))
	})

	It("skips no minor after two quick edits", func(ctx context.Context) {
		o.editTenant(ctx, version("v1.36.0"))
		o.pass(ctx)
		Expect(image(ctx)).To(HaveSuffix(":v1.35.0"))
		o.pods.Sync(ctx)
		o.pass(ctx)
		Expect(o.tenantStatus(ctx).Version).To(Equal("v1.35.0"))
		o.settles(ctx)
		runs(ctx, "v1.36.0")
	})

	It("changes in its sleep with no call to it, and it wakes on the new one", func(ctx context.Context) {
		o.editTenant(ctx, replicas(0))
		service := o.settles(ctx).serviceAddress(ctx)
		dials := o.network.Dials(service)
		o.editTenant(ctx, version("v1.37.0"))
		Expect(o.settles(ctx).tenantStatus(ctx).Phase).To(Equal(v1alpha1.PhaseSleeping))
		Expect(o.network.Dials(service)).To(Equal(dials))

		o.editTenant(ctx, replicas(1))
		o.pass(ctx)
		Expect(image(ctx)).To(HaveSuffix(":v1.37.0"))
		o.settles(ctx)
		runs(ctx, "v1.37.0")
	})
})
