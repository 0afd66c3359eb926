package controllers_test

import (
	"context"
	"slices"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup/relay"
	"tenon.dev/tenon/internal/resources/pod"
)

var _ = Describe("A managed etcd's pods", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })
	rendered := func(ctx context.Context, spec v1alpha1.ManagedEtcd) managedEtcd {
		m := w.managedEtcd(ctx, spec)
		m.reaches(ctx, "MembersStarting")
		return m
	}

	DescribeTable("ask for memory that follows the size",
		func(ctx context.Context, size, memory string) {
			container := rendered(ctx, v1alpha1.ManagedEtcd{Size: new(resource.MustParse(size))}).template(ctx).Spec.Containers[0]
			Expect(container.Resources.Requests.Memory().String()).To(Equal(memory))
		},
		Entry(nil, "1Gi", "296Mi"),
		Entry(nil, "1Ti", "1075Mi"),
	)

	It("have the placement and the resources of the spec", func(ctx context.Context) {
		spec := v1alpha1.ManagedEtcd{
			NodeSelector:      map[string]string{"disk": "fast"},
			Tolerations:       []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}},
			Resources:         new(pod.Requests("2", "4Gi")),
			PriorityClassName: new(""),
		}
		Expect(rendered(ctx, spec).template(ctx).Spec).To(And(
			HaveField("NodeSelector", spec.NodeSelector),
			HaveField("Tolerations", spec.Tolerations),
			HaveField("PriorityClassName", BeEmpty()),
			HaveField("Containers", ConsistOf(HaveField("Resources", BeComparableTo(*spec.Resources)))),
		))
	})

	It("get their default PriorityClass back, and are never given one that doesn't exist", func(ctx context.Context) {
		m := rendered(ctx, v1alpha1.ManagedEtcd{})
		before := m.template(ctx)
		class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.DefaultEtcdPriorityClass}}
		remove(ctx, class)
		m.pass(ctx)
		Expect(read(ctx, class).Name).To(Equal(before.Spec.PriorityClassName))

		m.edit(ctx, func(spec *v1alpha1.ManagedEtcd) { spec.PriorityClassName = &w.namespace })
		Expect(m.stalls(ctx, "PriorityClassMissing")).To(ContainSubstring("spec.managed.priorityClassName"))
		Expect(m.template(ctx)).To(Equal(before))
		create(ctx, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}})
		m.reaches(ctx, "MembersStarting")
		Expect(m.template(ctx).Spec.PriorityClassName).To(Equal(w.namespace))
	})

	DescribeTable("keep the last release's template after an upgrade of the operator",
		func(ctx context.Context, members int, release func(context.Context, managedEtcd)) {
			m := rendered(ctx, v1alpha1.ManagedEtcd{Replicas: int32(members)})
			edit(ctx, m.statefulSet(ctx), func(old *appsv1.StatefulSet) {
				old.Annotations = nil
				spec := &old.Spec.Template.Spec
				spec.Affinity, spec.PriorityClassName, spec.Containers[0].Resources = nil, "", pod.Requests("100m", "256Mi")
			})
			edit(ctx, &corev1.ConfigMap{ObjectMeta: m.named("etcd-" + m.object.GetName() + "-roster")}, func(roster *corev1.ConfigMap) {
				delete(roster.Data, "volume-size")
			})
			old := m.template(ctx)
			m.reaches(ctx, "MembersStarting")
			Expect(m.template(ctx)).To(Equal(old))
			Expect(m.condition(ctx, v1alpha1.ConditionUpdatePending).Message).To(ContainSubstring(v1alpha1.AnnotationReconcile))

			release(ctx, m)
			m.reaches(ctx, "MembersStarting")
			Expect(m.template(ctx).Spec.PriorityClassName).To(Equal(v1alpha1.DefaultEtcdPriorityClass))
			Expect(m.statefulSet(ctx).Annotations).NotTo(HaveKey(v1alpha1.AnnotationHeldAt))
		},
		Entry("until the user asks", 1, func(ctx context.Context, m managedEtcd) { m.force(ctx) }),
		Entry("until the spec changes them", 3, func(ctx context.Context, m managedEtcd) {
			m.edit(ctx, func(spec *v1alpha1.ManagedEtcd) { spec.Resources = new(pod.Requests("1", "1Gi")) })
		}),
		Entry("until a CA is rotated", 3, func(ctx context.Context, m managedEtcd) { m.rotate(ctx, "", "peer-ca") }),
	)

	It("are reached only by those that need them, unless the policy is disabled", func(ctx context.Context) {
		m := rendered(ctx, v1alpha1.ManagedEtcd{})
		policy := read(ctx, &networkingv1.NetworkPolicy{ObjectMeta: m.named(m.statefulSet(ctx).Name)})
		members := m.template(ctx).Labels
		Expect(selects(&policy.Spec.PodSelector, members)).To(BeTrue())

		recipient := must(age.GenerateX25519Identity()).Recipient().String()
		o := w.tenant(ctx, "demo", set("backup", "{schedule: '0 3 * * *', to: 's3://b', secretRef: {name: s}, recipient: "+recipient+"}"))
		backup := read(ctx, &batchv1.CronJob{ObjectMeta: o.settles(ctx).named("demo-backup")}).Spec.JobTemplate.Spec.Template.Labels
		installed := manifests()
		operator, _, _ := unstructured.NestedStringMap(installed[len(installed)-1].Object, "spec", "template", "metadata", "labels")

		const sameNamespace, otherNamespace = true, false
		const client, peer, metrics = 2379, 2380, 2381
		Expect(openPorts(policy, sameNamespace, members)).To(ConsistOf(peer, metrics))
		Expect(openPorts(policy, sameNamespace, operator)).To(ConsistOf(client, metrics))
		for _, podLabels := range []map[string]string{o.template(ctx).Labels, backup, relay.Pod(o.object.(tenant)).Labels} {
			Expect(openPorts(policy, otherNamespace, podLabels)).To(ConsistOf(client, metrics), "%v", podLabels)
		}
		for _, podLabels := range []map[string]string{members, operator, nil} {
			Expect(openPorts(policy, otherNamespace, podLabels)).To(ConsistOf(metrics), "%v", podLabels)
		}
		Expect(openPorts(policy, sameNamespace, labels.Merge(members, labels.Set{v1alpha1.LabelName: "other"}))).To(ConsistOf(metrics))

		m.edit(ctx, func(spec *v1alpha1.ManagedEtcd) { spec.DisableNetworkPolicy = true })
		m.reaches(ctx, "MembersStarting")
		Expect(exists(ctx, policy)).To(BeFalse())
	})
})

func selects(selector *metav1.LabelSelector, set map[string]string) bool {
	return must(metav1.LabelSelectorAsSelector(selector)).Matches(labels.Set(set))
}

// openPorts lists the ports that a policy opens to a pod. The pod's namespace has no labels.
func openPorts(policy *networkingv1.NetworkPolicy, inSameNamespace bool, podLabels map[string]string) (ports []int) {
	isPod := func(peer networkingv1.NetworkPolicyPeer) bool {
		inNamespace := peer.NamespaceSelector == nil && inSameNamespace || selects(peer.NamespaceSelector, nil)
		return inNamespace && selects(peer.PodSelector, podLabels)
	}
	for _, rule := range policy.Spec.Ingress {
		if len(rule.From) == 0 || slices.ContainsFunc(rule.From, isPod) {
			for _, port := range rule.Ports {
				ports = append(ports, port.Port.IntValue())
			}
		}
	}
	return ports
}
