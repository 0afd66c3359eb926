package controllers_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

var _ = Describe("A ClusterWork", func() {
	var (
		f        *fleetFixture
		team     *corev1.Namespace
		baseline *owner
	)
	const fromPlatform = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: platform}}"
	// The fixture's own namespace is the operator's.
	BeforeEach(func(ctx context.Context) {
		f = newFleet(ctx)
		selected := labels.Set{"baseline": f.namespace}
		team = create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace + "-team", Labels: selected}})
		f.join(ctx, team.Name, "a")
		f.join(ctx, f.namespace, "a")
		baseline = &owner{world: f.world, atRest: reconciled, object: &v1alpha1.ClusterWork{
			ObjectMeta: metav1.ObjectMeta{Name: f.namespace},
			Spec: v1alpha1.ClusterWorkSpec{
				NamespaceSelector: metav1.LabelSelector{MatchLabels: selected},
				WorkSpec:          v1alpha1.WorkSpec{SecretRefs: []v1alpha1.LocalSecret{{Name: "source"}}},
			},
		}}
	})
	start := func(ctx context.Context) {
		create(ctx, &corev1.Secret{ObjectMeta: f.named("source"), StringData: map[string]string{"settings.yaml": fromPlatform}})
		f.works = append(f.works, f.add(ctx, baseline.object))
		f.round(ctx)
	}
	teamWork := func(ctx context.Context, name string, spec v1alpha1.WorkSpec) *owner {
		f.works = append(f.works, f.add(ctx, &v1alpha1.Work{ObjectMeta: metav1.ObjectMeta{Namespace: team.Name, Name: name}, Spec: spec}))
		return f.works[len(f.works)-1]
	}

	It("reaches the selected namespaces, and neither reads nor stores a Secret in them", func(ctx context.Context) {
		create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: team.Name, Name: "source"},
			StringData: map[string]string{"settings.yaml": strings.ReplaceAll(fromPlatform, "platform", "team")},
		})
		start(ctx)
		Expect(f.having(ctx, "platform")).To(ConsistOf("m0"))
		Expect(baseline.entryOf(ctx, team.Name+"/m0").Health).To(Equal(v1alpha1.WorkHealthy))
		var inTeam corev1.SecretList
		Expect(cluster.List(ctx, &inTeam, client.InNamespace(team.Name), client.MatchingLabels{v1alpha1.LabelKind: "ClusterWork"})).
			To(Succeed())
		Expect(inTeam.Items).To(BeEmpty())

		By("deleting nothing for a namespace's lost label, until the member is named")
		edit(ctx, team, func(namespace *corev1.Namespace) { namespace.Labels = nil })
		f.round(ctx)
		Expect(baseline.stalls(ctx, "NotSelected")).To(ContainSubstring(team.Name + "/m0"))
		Expect(f.having(ctx, "platform")).To(ConsistOf("m0"))
		baseline.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.RemoveFrom = []string{team.Name + "/m0"} })
		f.round(ctx)
		Expect(f.having(ctx, "platform")).To(BeEmpty())
	})

	It("wins against an older Work of the same name, and can be a Work's dependency", func(ctx context.Context) {
		rival := teamWork(ctx, baseline.object.GetName(), v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("team"))})
		dependent := teamWork(ctx, "app", v1alpha1.WorkSpec{
			DependsOn: []v1alpha1.WorkReference{{Kind: "ClusterWork", Name: baseline.object.GetName()}},
		})
		f.round(ctx)
		Expect(f.having(ctx, "team")).To(ConsistOf("m0"))
		Expect(dependent.says(ctx, conditionReady)).To(HavePrefix("False: DependencyMissing"))

		waitForNextSecond(rival.object)
		start(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "platform")).To(ConsistOf("m0"))
		Expect(rival.stalls(ctx, "Conflict")).
			To(ContainSubstring("ClusterWork %s sets .data.value to another value", baseline.object.GetName()))
		Expect(dependent.says(ctx, conditionHealthy)).To(HavePrefix("True"))

		By("deleting the Work, which leaves the ClusterWork's object")
		remove(ctx, rival.object)
		f.round(ctx)
		Expect(exists(ctx, rival.object)).To(BeFalse())
		Expect(f.having(ctx, "platform")).To(ConsistOf("m0"))
	})

	DescribeTable("is refused", func(ctx context.Context, mistake func(*v1alpha1.WorkSpec), cause string) {
		mistake(baseline.object.(*v1alpha1.ClusterWork).WorkSpec())
		Expect(cluster.Create(ctx, baseline.object)).To(MatchError(ContainSubstring(cause)))
	},
		Entry("with a Work as a dependency",
			func(spec *v1alpha1.WorkSpec) { spec.DependsOn = []v1alpha1.WorkReference{{Kind: "Work", Name: "a"}} },
			"only on other ClusterWorks"),
		Entry("with a member that has no namespace", func(spec *v1alpha1.WorkSpec) { spec.RemoveFrom = []string{"a"} }, "NAMESPACE/NAME"),
		Entry("with a value's bad name", func(spec *v1alpha1.WorkSpec) { spec.Values = v1alpha1.Values{"a b": ""} }, "a name must begin"),
		Entry("with an empty rollout", func(spec *v1alpha1.WorkSpec) { spec.Rollout = &v1alpha1.WorkRollout{} }, "set batchSize"),
		Entry("with a range of versions",
			func(spec *v1alpha1.WorkSpec) { spec.Helm = &v1alpha1.HelmChart{Chart: "oci://a/b", Version: "^1"} }, "spec.helm.version"),
	)
})

// waitForNextSecond makes an object older than the next one that is created. Creation times are in whole seconds.
func waitForNextSecond(older client.Object) {
	time.Sleep(time.Until(older.GetCreationTimestamp().Add(time.Second)))
}
