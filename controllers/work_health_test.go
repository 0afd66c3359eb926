package controllers_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

func serviceManifest(ports string) *unstructured.Unstructured {
	return manifestOf("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: %s}}", ports)
}

func portsOf(ctx context.Context, service *corev1.Service) (ports []int32) {
	for _, port := range read(ctx, service).Spec.Ports {
		ports = append(ports, port.Port)
	}
	return ports
}

func annotated(object *unstructured.Unstructured, annotations ...string) *unstructured.Unstructured {
	values := map[string]string{}
	for _, annotation := range annotations {
		values[annotation] = "true"
	}
	object.SetAnnotations(values)
	return object
}

var _ = DescribeTableSubtree("A Work's objects", func(start func(context.Context) *workFixture) {
	var s *workFixture
	BeforeEach(func(ctx context.Context) {
		s = start(ctx).deliver(ctx)
		s.change(ctx, func(spec *v1alpha1.WorkSpec) { spec.TargetNamespace = s.namespace })
	})
	// resync applies every object again, without waiting for a watch.
	resync := func(ctx context.Context, reason string) v1alpha1.WorkStatus {
		GinkgoHelper()
		s.member.force(ctx)
		return s.yields(ctx, reason)
	}

	It("are not Healthy while a Deployment's pods never start", func(ctx context.Context) {
		status := s.deliver(ctx, deploymentManifest("web")).yields(ctx, reconciled)
		object := "Deployment " + s.namespace + "/web"
		Expect(s.work.says(ctx, conditionHealthy)).To(HavePrefix("False: Unhealthy: %s is not healthy on member demo: ", object))
		Expect(status.Members).To(ConsistOf(And(HaveField("Health", v1alpha1.WorkUnhealthy), HaveField("Object", object))))

		markAvailable(ctx, s.namespace)
		Expect(resync(ctx, reconciled).Healthy).To(BeEquivalentTo(1))
		Expect(s.work.says(ctx, conditionHealthy)).To(HavePrefix("True"))
	})

	It("keep the older Work's value when two Works disagree", func(ctx context.Context) {
		secret := manifestOf("{apiVersion: v1, kind: Secret, metadata: {name: agreed}, stringData: {key: same}}")
		s.deliver(ctx, secret).yields(ctx, reconciled)
		waitForNextSecond(s.work.object)
		spec := v1alpha1.WorkSpec{TargetNamespace: s.namespace, Manifests: manifestsOf(secret, settingsManifest("newer"))}
		newer := s.add(ctx, &v1alpha1.Work{ObjectMeta: s.named("a-newer"), Spec: spec})
		value := func() string { return read(ctx, &corev1.ConfigMap{ObjectMeta: s.named("settings")}).Data["value"] }
		newer.pass(ctx)
		s.yields(ctx, reconciled)
		newer.settles(ctx)
		Expect(value()).To(Equal("newer"))

		s.deliver(ctx, secret, settingsManifest("older")).yields(ctx, reconciled)
		resync(ctx, reconciled)
		Expect(newer.stalls(ctx, "Conflict")).To(ContainSubstring("settings failed on member demo: the older Work app sets .data.value"))
		Expect(newer.workStatus(ctx).Failures).To(HaveLen(1))
		Expect(newer.says(ctx, conditionHealthy)).To(HavePrefix("False: Conflict"))
		Expect(value()).To(Equal("older"))

		By("giving the field up with the older Work's manifest")
		s.deliver(ctx, secret).yields(ctx, reconciled)
		resync(ctx, reconciled)
		newer.settles(ctx)
		Expect(value()).To(Equal("newer"))
	})

	It("take a value on which two Works of the same age change their minds together", func(ctx context.Context) {
		spec := v1alpha1.WorkSpec{TargetNamespace: s.namespace, Manifests: manifestsOf(settingsManifest("1"))}
		twins := []*owner{
			s.add(ctx, &v1alpha1.Work{ObjectMeta: s.named("one"), Spec: spec}),
			s.add(ctx, &v1alpha1.Work{ObjectMeta: s.named("two"), Spec: spec}),
		}
		for _, value := range []string{"1", "2"} {
			for _, twin := range twins {
				twin.setManifests(ctx, settingsManifest(value))
				twin.pass(ctx)
			}
			s.run(ctx)
			for _, twin := range twins {
				twin.settles(ctx)
			}
		}
	})

	It("stay if someone has told Helm to keep them", func(ctx context.Context) {
		s.deliver(ctx, settingsManifest("1"), s.configMap("plain")).yields(ctx, reconciled)
		annotate(ctx, &corev1.ConfigMap{ObjectMeta: s.named("settings")}, "helm.sh/resource-policy", "keep")
		Expect(s.deliver(ctx, s.configMap("plain")).yields(ctx, reconciled).LeftBehind).To(ConsistOf(leftBehind("settings", "Protected")))
	})

	DescribeTable("get back a Service's port that was changed by hand",
		func(ctx context.Context, ports string, byHand func(*corev1.ServiceSpec), want ...int32) {
			service := &corev1.Service{ObjectMeta: s.named("web")}
			s.deliver(ctx, serviceManifest(ports)).yields(ctx, reconciled)
			edit(ctx, service, func(service *corev1.Service) { byHand(&service.Spec) })
			resync(ctx, reconciled)
			Expect(portsOf(ctx, service)).To(ConsistOf(want))
		},
		Entry("the only one", "[{port: 80}]", func(spec *corev1.ServiceSpec) { spec.Ports[0].Port = 81 }, int32(80)),
		Entry("one of several, beside one that was added", "[{name: a, port: 80}, {name: b, port: 443}]", func(spec *corev1.ServiceSpec) {
			spec.Ports[1].Port = 444
			spec.Ports = append([]corev1.ServicePort{{Name: "debug", Port: 9000}}, spec.Ports...)
		}, int32(80), int32(443), int32(9000)),
	)

	It("run a Job with a TTL once for each version of its manifest", func(ctx context.Context) {
		job := &batchv1.Job{ObjectMeta: s.named("migrate")}
		version := func(n int) *unstructured.Unstructured {
			return manifestOf(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {ttlSecondsAfterFinished: 60,
				template: {spec: {restartPolicy: Never, containers: [{name: main, image: "migrate:%d"}]}}}}`, n)
		}
		expire := func() { remove(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)) }
		fail := func() {
			read(ctx, job).Status = batchv1.JobStatus{StartTime: new(metav1.Now()), Conditions: []batchv1.JobCondition{
				{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue}, {Type: batchv1.JobFailed, Status: corev1.ConditionTrue},
			}}
			Expect(cluster.Status().Update(ctx, job)).To(Succeed())
			resync(ctx, reconciled)
		}
		s.deliver(ctx, version(1)).yields(ctx, reconciled)
		expire()
		s.restart()
		resync(ctx, reconciled)
		s.deliver(ctx, version(1), s.configMap("unrelated")).yields(ctx, reconciled)
		Expect(exists(ctx, job)).To(BeFalse())
		Expect(s.work.says(ctx, conditionHealthy)).To(HavePrefix("True"))

		By("running a new version, also while the last one waits for its TTL")
		s.deliver(ctx, version(2)).yields(ctx, reconciled)
		fail()
		s.deliver(ctx, version(3)).yields(ctx, reconciled)
		Expect(read(ctx, job).Spec.Template.Spec.Containers[0].Image).To(Equal("migrate:3"))

		By("running a version that came while the last one was running")
		running := job.UID
		s.deliver(ctx, annotated(version(3), "again")).yields(ctx, reconciled)
		fail()
		Expect(read(ctx, job).UID).NotTo(Equal(running))

		By("remembering that it failed")
		fail()
		expire()
		resync(ctx, reconciled)
		Expect(exists(ctx, job)).To(BeFalse())
		Expect(s.work.says(ctx, conditionHealthy)).To(MatchRegexp("^False: .*the Job failed"))
	})

	It("are created again for an immutable field only with the annotation, and only if they may be deleted", func(ctx context.Context) {
		deployment := &appsv1.Deployment{ObjectMeta: s.named("web")}
		s.deliver(ctx, deploymentManifest("first")).yields(ctx, reconciled)
		original := read(ctx, deployment).UID
		refused := func(object *unstructured.Unstructured, cause string) {
			GinkgoHelper()
			Expect(s.deliver(ctx, object).yields(ctx, "ManifestFailed").Failures).To(ConsistOf(HaveField("Message", MatchRegexp(cause))))
		}
		refused(deploymentManifest("second"), `immutable field \(spec.selector\).* tenon.dev/recreate: "true"`)
		refused(annotated(deploymentManifest("Not valid"), v1alpha1.AnnotationRecreate), "Invalid value")
		Expect(read(ctx, deployment).UID).To(Equal(original))

		s.deliver(ctx, annotated(deploymentManifest("second"), v1alpha1.AnnotationRecreate)).yields(ctx, reconciled)
		Expect(read(ctx, deployment).Spec.Selector.MatchLabels).To(HaveKeyWithValue("app", "second"))
		Expect(s.eventMessages("Deleted")).To(ConsistOf(fmt.Sprintf("deleted Deployment %s/web on demo", s.namespace)))

		By("sparing what holds data, and what was there before")
		claim := annotated(s.claim(), v1alpha1.AnnotationRecreate)
		s.deliver(ctx, claim).yields(ctx, reconciled)
		Expect(unstructured.SetNestedStringSlice(claim.Object, []string{"ReadWriteMany"}, "spec", "accessModes")).To(Succeed())
		refused(claim, "it is protected")
		theirs := deploymentManifest("theirs")
		theirs.SetNamespace(s.namespace)
		create(ctx, theirs)
		refused(annotated(deploymentManifest("ours"), v1alpha1.AnnotationRecreate), "no Work created it")
		Expect(existing(ctx, claim, theirs)).To(HaveLen(2))
	})
},
	Entry("on a Direct member", directFixture),
	Entry("through an agent", agentFixture),
)

// The manager's resync is a day, and its clock stands still. So only a watch can cause a repair.
var _ = It("The hub repairs drift and sees health when an object changes on a Direct member", func(ctx context.Context) {
	s := directFixture(ctx).deliver(ctx, serviceManifest("[{port: 80}]"), deploymentManifest("web"), settingsManifest("1"))
	s.change(ctx, func(spec *v1alpha1.WorkSpec) { spec.TargetNamespace = s.namespace })
	s.runManager(false)
	Eventually(ctx, s.work.says).WithArguments(conditionHealthy).Should(HavePrefix("False"))
	markAvailable(ctx, s.namespace)
	Eventually(ctx, s.work.says).WithArguments(conditionHealthy).Should(HavePrefix("True"))

	service, settings := &corev1.Service{ObjectMeta: s.named("web")}, &corev1.ConfigMap{ObjectMeta: s.named("settings")}
	edit(ctx, service, func(service *corev1.Service) { service.Spec.Ports[0].Port = 81 })
	Eventually(ctx, portsOf).WithArguments(service).Should(ConsistOf(int32(80)))

	By("missing no change while the connection is down")
	mend := s.network.Cut()
	remove(ctx, settings)
	mend()
	Eventually(ctx, exists).WithArguments(settings).Should(BeTrue())
})
