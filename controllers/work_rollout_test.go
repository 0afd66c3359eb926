package controllers_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
)

const (
	conditionReady   = v1alpha1.ConditionReady
	conditionHealthy = v1alpha1.ConditionHealthy
)

// rolledOut creates a Work whose version "1" has reached every member, and that gives later versions out in batches.
func (f *fleetFixture) rolledOut(ctx context.Context, rollout v1alpha1.WorkRollout) *owner {
	GinkgoHelper()
	w := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1"))})
	f.round(ctx)
	w.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.Rollout = &rollout })
	return w
}

var _ = Describe("A Work's rollout", func() {
	It("stops a version that never becomes healthy at its first batch, and heals those members first", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a", "a", "a", "a")
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 2})
		good := w.workStatus(ctx).Version
		stopped := func() []float64 { return f.operator.series("tenon_work_rollout_stopped", labels.Set{"name": "app"}) }

		w.setManifests(ctx, settingsManifest("2"), deploymentManifest("web"))
		f.round(ctx)
		f.restart()
		f.nextBatch(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m0", "m1"))
		Expect(w.says(ctx, conditionReady)).To(MatchRegexp("^False: RollingOut: .* Deployment .*/web is not healthy on member m0"))
		Expect(w.entryOf(ctx, "m4")).To(And(
			HaveField("Version", good), HaveField("Health", v1alpha1.WorkHealthy), HaveField("Message", "waiting for its batch")))
		Expect(stopped()).To(ConsistOf(0.0))

		By("stalling at the deadline, whatever else is edited")
		f.advance(10 * time.Minute)
		w.editWork(ctx, func(spec *v1alpha1.WorkSpec) {
			spec.Rollout.BatchSize, spec.ClusterSelector.MatchLabels = 3, labels.Set{"region": "a"}
		})
		f.round(ctx)
		Expect(w.says(ctx, v1alpha1.ConditionStalled)).
			To(MatchRegexp("^True: RolloutStopped: .* Deployment .*/web is not healthy on member m0"))
		Expect(stopped()).To(ConsistOf(1.0))
		Expect(f.operator.series("tenon_work_members", labels.Set{"health": "unhealthy"})).To(ConsistOf(2.0))
		Expect(f.operator.series("tenon_work_updated_members", nil)).To(ConsistOf(2.0))

		By("repairing the old version on a member that waits")
		remove(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: f.members[4].home, Name: "settings"}})
		f.round(ctx)
		Expect(f.having(ctx, "1")).To(ConsistOf("m2", "m3", "m4"))

		By("putting the old version back")
		w.setManifests(ctx, settingsManifest("1"))
		f.round(ctx)
		Expect(f.having(ctx, "1")).To(HaveLen(5))
		f.nextBatch(ctx)
		Expect(w.workStatus(ctx)).To(And(HaveField("Version", good), HaveField("Healthy", BeEquivalentTo(5))))
		Expect(w.says(ctx, conditionReady)).To(HavePrefix("True"))
		Expect(w.secrets(ctx)).To(HaveLen(3), "the bad version's bundle should be gone")

		By("writing nothing while nothing changes")
		f.advance(time.Hour)
		for _, o := range []*owner{w, f.members[0].owner} {
			o.pass(ctx)
			Expect(f.operator.writes()).To(BeEmpty())
		}
	})

	It("gives another bad version to the members that are already broken", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a", "a")
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 1})
		w.setManifests(ctx, settingsManifest("2"), deploymentManifest("web"))
		f.round(ctx)
		markAvailable(ctx, f.members[0].home)
		f.round(ctx)
		Expect(w.says(ctx, conditionReady)).To(ContainSubstring("m0 must stay healthy and in contact for 10s"))
		Expect(f.members[0].pass(ctx).RequeueAfter).To(BeNumerically("<=", 10*time.Second))
		f.nextBatch(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m0", "m1"))

		w.setManifests(ctx, settingsManifest("3"), manifestOf("{apiVersion: v1, kind: ConfigMap, metadata: {name: Bad_Name}}"))
		f.round(ctx)
		f.nextBatch(ctx)
		Expect(f.having(ctx, "3")).To(ConsistOf("m1"))
		Expect(w.says(ctx, v1alpha1.ConditionStalled)).To(MatchRegexp("^True: RolloutStopped: .*Bad_Name failed on member m1"))

		By("staying stopped when that member goes offline, until it is paused")
		f.members[1].goOffline(ctx)
		f.advance(time.Hour)
		f.round(ctx)
		Expect(f.having(ctx, "3")).To(ConsistOf("m1"))
		annotate(ctx, f.members[1].object, v1alpha1.AnnotationPaused, "true")
		f.round(ctx)
		Expect(f.having(ctx, "3")).To(ConsistOf("m0", "m1"))
	})

	It("goes label by label, and gives the finished version to a new member at once", func(ctx context.Context) {
		f := newFleet(ctx, "west", "east", "none", "east", "east")
		edit(ctx, f.members[2].object.(member), func(m member) { m.Labels = nil })
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 2, ByLabel: "region"})
		w.setManifests(ctx, settingsManifest("2"))
		for _, reached := range [][]string{{"m1", "m3"}, {"m1", "m3", "m4"}, {"m0", "m1", "m3", "m4"}, {"m0", "m1", "m2", "m3", "m4"}} {
			f.nextBatch(ctx)
			Expect(f.having(ctx, "2")).To(Equal(reached))
		}
		f.nextBatch(ctx)
		f.join(ctx, f.namespace, "a")
		f.join(ctx, f.namespace, "b")
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(HaveLen(7))
		Expect(w.says(ctx, conditionHealthy)).To(HavePrefix("True"))
	})

	It("passes over a member that is offline or goes offline, which catches up when it returns", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a", "a")
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 1})
		f.members[0].goOffline(ctx)
		f.members[1].offline = true // The hub has yet to notice.
		w.setManifests(ctx, settingsManifest("2"))
		f.round(ctx)
		f.members[1].goOffline(ctx)
		f.nextBatch(ctx)
		Expect(w.says(ctx, conditionReady)).To(ContainSubstring("m1 has just gone offline"))
		Expect(f.having(ctx, "2")).To(BeEmpty())

		f.advance(time.Minute)
		f.round(ctx)
		f.nextBatch(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m2"))
		Expect(w.entryOf(ctx, "m0").Health).To(Equal(v1alpha1.WorkOffline))
		Expect(w.says(ctx, conditionHealthy)).To(MatchRegexp("^Unknown: .* m0, m1"))

		f.members[0].comeOnline(ctx)
		f.members[1].comeOnline(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(HaveLen(3))
		Expect(w.says(ctx, conditionHealthy)).To(HavePrefix("True"))
	})

	It("passes over a tenant that sleeps, which catches up when it wakes", func(ctx context.Context) {
		f := newFleet(ctx, "a")
		t := f.runPods().tenant(ctx, "asleep").settles(ctx)
		source := &v1alpha1.HostedSource{Name: "asleep"}
		hosted := f.add(ctx, &v1alpha1.MemberCluster{ObjectMeta: f.named("asleep"), Spec: v1alpha1.MemberClusterSpec{Hosted: source}})
		hosted.reaches(ctx, v1alpha1.ReasonTenantSleeping)
		rollout := &v1alpha1.WorkRollout{BatchSize: 1}
		w := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1")), Rollout: rollout})
		f.round(ctx)
		f.nextBatch(ctx)
		Expect(f.having(ctx, "1")).To(ConsistOf("m0"))
		Expect(w.entryOf(ctx, "asleep").Health).To(Equal(v1alpha1.WorkAsleep))

		t.editTenant(ctx, replicas(1))
		t.settles(ctx)
		hosted.settles(ctx)
		w.pass(ctx)
		hosted.settles(ctx)
		Expect(w.settles(ctx).workStatus(ctx).Healthy).To(BeEquivalentTo(2))
	})

	It("stops when two whole batches have gone offline, as they do if the version cuts members off", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a", "a")
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 1})
		w.setManifests(ctx, settingsManifest("2"))
		for _, m := range f.members[:2] {
			f.round(ctx)
			m.goOffline(ctx)
			f.advance(time.Minute)
		}
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m0", "m1"))
		Expect(w.says(ctx, v1alpha1.ConditionStalled)).To(MatchRegexp(`^True: RolloutStopped: .*went offline.*\(m0, m1\)`))
	})

	It("waits for a member that has reported health, and has not been heard from since", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a")
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 1})
		f.clock.SetTime(read(ctx, f.members[0].lease()).CreationTimestamp.Add(70 * time.Second))
		w.setManifests(ctx, settingsManifest("2"))
		f.round(ctx)
		f.nextBatch(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m0"))
		Expect(w.says(ctx, conditionReady)).To(ContainSubstring("m0 must stay healthy and in contact"))
	})

	It("doesn't count as finished while no member has tried the version", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a")
		w := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 1})
		for _, m := range f.members {
			m.goOffline(ctx)
		}
		w.setManifests(ctx, settingsManifest("2"))
		f.nextBatch(ctx)
		for _, m := range f.members {
			m.comeOnline(ctx)
		}
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m0"))
	})

	It("doesn't give a member that is selected again the version that it had when it was orphaned", func(ctx context.Context) {
		f := newFleet(ctx, "a")
		w, m := f.rolledOut(ctx, v1alpha1.WorkRollout{BatchSize: 1}), f.members[0]
		w.editWork(ctx, func(spec *v1alpha1.WorkSpec) {
			spec.DeletionPolicy, spec.ClusterSelector.MatchLabels = v1alpha1.RemovalOrphan, labels.Set{"region": "b"}
		})
		f.round(ctx)
		w.setManifests(ctx, settingsManifest("2"))
		edit(ctx, m.object.(member), func(m member) { m.Labels["region"] = "b" })
		m.pass(ctx)
		Expect(m.order(ctx).Action).To(BeEmpty())
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m0"))
	})

	It("passes over an agent of the first release, and says that it is too old", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a")
		f.members[0].oldAgent = true
		f.members[0].runAgent(ctx)
		w := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("${n}")), Values: v1alpha1.Values{"n": "1"}})
		f.round(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "1")).To(HaveLen(2))
		Expect(w.says(ctx, conditionReady)).To(HavePrefix("True"))
		Expect(w.says(ctx, conditionHealthy)).To(MatchRegexp("^Unknown: AgentOutdated: .* m0"))

		w.editWork(ctx, func(spec *v1alpha1.WorkSpec) {
			spec.Values["n"], spec.Rollout = "2", &v1alpha1.WorkRollout{BatchSize: 1}
		})
		f.round(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m1"))
		Expect(w.says(ctx, conditionReady)).To(MatchRegexp("^False: AgentOutdated: upgrade the agent on m0.*spec.rollout"))

		f.members[0].oldAgent = false
		f.round(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(HaveLen(2))
	})
})

var _ = Describe("A Work's dependencies", func() {
	on := func(name string) []v1alpha1.WorkReference { return []v1alpha1.WorkReference{{Name: name}} }

	It("hold it back on each member until the other Work's current version is healthy there", func(ctx context.Context) {
		f := newFleet(ctx, "a", "a")
		app := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1")), DependsOn: on("base")})
		Expect(app.stalls(ctx, "DependencyMissing")).To(ContainSubstring("Work base, which does not exist"))

		base := f.work(ctx, "base", v1alpha1.WorkSpec{Manifests: manifestsOf(deploymentManifest("web"))})
		f.round(ctx)
		markAvailable(ctx, f.members[1].home)
		f.round(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "1")).To(ConsistOf("m1"))
		Expect(app.says(ctx, conditionReady)).To(Equal("False: Waiting: member m0 is waiting for Work base to be healthy"))

		By("editing both at once")
		scaled := deploymentManifest("web")
		scaled.Object["spec"].(map[string]any)["minReadySeconds"] = 5
		base.setManifests(ctx, scaled)
		app.setManifests(ctx, settingsManifest("2"))
		f.round(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(BeEmpty())
		markAvailable(ctx, f.members[1].home)
		f.round(ctx)
		f.round(ctx)
		Expect(f.having(ctx, "2")).To(ConsistOf("m1"))
	})

	It("don't count a Work that has stalled on its new version, or has stopped selecting the member", func(ctx context.Context) {
		f := newFleet(ctx, "a")
		source := &corev1.Secret{ObjectMeta: f.named("source")}
		source.StringData = map[string]string{"a": "{apiVersion: v1, kind: ConfigMap, metadata: {name: base}}"}
		base := f.work(ctx, "base", v1alpha1.WorkSpec{SecretRefs: []v1alpha1.LocalSecret{{Name: create(ctx, source).Name}}})
		f.round(ctx)
		remove(ctx, source)
		app := f.work(ctx, "app", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1")), DependsOn: on("base")})
		f.round(ctx)
		Expect(app.says(ctx, conditionReady)).To(HaveSuffix("waiting for Work base to be healthy"))
		base.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.ClusterSelector.MatchLabels = labels.Set{"region": "b"} })
		f.round(ctx)
		Expect(app.says(ctx, conditionReady)).To(HaveSuffix("which doesn't select this member"))
		Expect(f.having(ctx, "1")).To(BeEmpty())
	})

	It("name a cycle, which changes nothing on any member", func(ctx context.Context) {
		f := newFleet(ctx, "a")
		first := f.work(ctx, "first", v1alpha1.WorkSpec{Manifests: manifestsOf(settingsManifest("1"))})
		f.round(ctx)
		second := f.work(ctx, "second", v1alpha1.WorkSpec{DependsOn: on("third")})
		f.work(ctx, "third", v1alpha1.WorkSpec{DependsOn: on("first")})
		first.editWork(ctx, func(spec *v1alpha1.WorkSpec) {
			spec.Manifests, spec.DependsOn = manifestsOf(settingsManifest("2")), on("second")
		})
		f.round(ctx)
		Expect(first.stalls(ctx, "DependencyCycle")).To(ContainSubstring("(first -> second -> third -> first)"))
		Expect(second.stalls(ctx, "DependencyCycle")).To(ContainSubstring("(second -> third -> first -> second)"))
		Expect(first.says(ctx, conditionHealthy)).To(HavePrefix("Unknown"))
		Expect(f.having(ctx, "1")).To(ConsistOf("m0"))

		first.editWork(ctx, func(spec *v1alpha1.WorkSpec) { spec.DependsOn = on("first") })
		Expect(first.stalls(ctx, "DependencyCycle")).To(ContainSubstring("(first -> first)"))
	})
})
