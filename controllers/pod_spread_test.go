package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// The scheduler ignores a pod's topology spread constraints on a node without a zone label.
var _ = It("A tenant's pods avoid each other's nodes, unless the user has rules for that", func(ctx context.Context) {
	o := unstartedTenant.settled(ctx)
	affinityWith := func(edits ...func(tenant)) *corev1.Affinity {
		for _, edit := range edits {
			o.editTenant(ctx, edit)
		}
		return o.settles(ctx).template(ctx).Spec.Affinity
	}
	avoidOwnRevision := HaveField("PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution", ContainElement(And(
		HaveField("PodAffinityTerm.TopologyKey", corev1.LabelHostname),
		HaveField("PodAffinityTerm.LabelSelector.MatchLabels", o.template(ctx).Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels),
		HaveField("PodAffinityTerm.MatchLabelKeys", ConsistOf(appsv1.DefaultDeploymentUniqueLabelKey)),
	)))
	Expect(affinityWith()).To(avoidOwnRevision)

	const onPool = `{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		{nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}}}`
	Expect(affinityWith(set(inDeployment+"affinity", onPool))).To(And(avoidOwnRevision, HaveField("NodeAffinity", Not(BeNil()))))

	const overRacks = "[{topologyKey: rack, maxSkew: 2, whenUnsatisfiable: DoNotSchedule}]"
	Expect(affinityWith(set(inDeployment+"topologySpreadConstraints", overRacks)).PodAntiAffinity).To(BeNil())
})
