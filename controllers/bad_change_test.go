package controllers_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline/secrets"
)

const brokenAuthentication = `apiVersion: apiserver.config.k8s.io/v1beta1
kind: AuthenticationConfiguration
jwt:
- issuer: {url: "https://issuer.invalid", audiences: [demo]}
  claimMappings: {username: {expression: "claims.sub +"}}
`

var _ = Describe("A bad change", Ordered, ContinueOnFailure, func() {
	var (
		o        *owner
		goodSpec v1alpha1.TenantControlPlaneSpec
		good     corev1.PodTemplateSpec
	)
	correct := func(ctx context.Context) {
		GinkgoHelper()
		o.editTenant(ctx, func(t tenant) { t.Spec = *goodSpec.DeepCopy() })
		Expect(o.settles(ctx).condition(ctx, v1alpha1.ConditionStalled)).To(BeZero())
	}
	wentBack := func(ctx context.Context, reason string) {
		GinkgoHelper()
		Expect(o.template(ctx)).To(Equal(good))
		Expect(o.condition(ctx, v1alpha1.ConditionAvailable).Status).To(Equal(metav1.ConditionTrue))
		Expect(o.states(ctx)).NotTo(ContainElement(v1alpha1.StateBlocked))
		Expect(o.operator.events).To(ContainElement(And(HaveField("Type", corev1.EventTypeWarning), HaveField("Reason", reason))))
	}
	configMap := func(name string) *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: o.named(name)} }
	deployment := func(ctx context.Context) appsv1.DeploymentSpec {
		return read(ctx, &appsv1.Deployment{ObjectMeta: o.named("demo")}).Spec
	}
	write := func(ctx context.Context, name, content string) {
		edit(ctx, configMap(name), func(stored *corev1.ConfigMap) { stored.Data["file"] = content })
	}
	copies := func(ctx context.Context) (names []string) {
		for _, child := range o.children(ctx) {
			if strings.HasPrefix(child.GetName(), "demo-copy-") {
				names = append(names, child.GetName())
			}
		}
		return names
	}

	BeforeAll(func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		create(ctx, &corev1.Secret{ObjectMeta: w.named("token"), Data: secrets.Data{"token": []byte("first")}})
		o = w.tenant(ctx, "demo", replicas(1), w.everything(ctx), set("writePermissions.blockUpdate", "false"),
			set("controlPlane.deployment.additionalVolumes", `[
				{name: own, configMap: {name: own}}, {name: token, secret: {secretName: token}},
				{name: admin, secret: {secretName: demo-admin-kubeconfig}}]`)).settles(ctx)
		goodSpec = read(ctx, o.object.(tenant)).DeepCopy().Spec
	})
	BeforeEach(func(ctx context.Context) {
		o.logs = nil
		correct(ctx)
		good, o.operator.events = o.template(ctx), nil
	})

	DescribeTable("goes back from pods that can't start, and names the cause", func(
		ctx context.Context, fault podFault, patience time.Duration, reason, cause string,
	) {
		o.editTenant(ctx, badFlag)
		if patience > 0 {
			faulty := o.startFaultyPod(ctx, fault)
			o.advance(patience / 2)
			o.pass(ctx)
			Expect(o.condition(ctx, v1alpha1.ConditionStalled)).To(BeZero(), "a slow start is no failure")
			Expect(o.condition(ctx, v1alpha1.ConditionReady).Status).To(Equal(metav1.ConditionFalse))
			remove(ctx, faulty)
		}
		Expect(o.fails(ctx, fault, patience, reason)).To(And(ContainSubstring(cause), ContainSubstring(lastGood)))
		wentBack(ctx, reason)
	},
		Entry("a crash", crashing, time.Duration(0), "ContainerCrashing", "unknown flag: --no-such-flag"),
		Entry("too little memory", exiting("OOMKilled", ""), time.Duration(0), "ContainerCrashing", "out of memory"),
		Entry("a missing image", missingImage, time.Minute, "ImageUnavailable", "localhost/missing:v1"),
		Entry("a container that is refused", waiting("CreateContainerConfigError", "runs as root"), time.Minute,
			"ContainerInvalid", "runs as root"),
		Entry("no room", podFault(unschedulable), 80*time.Second, "Unschedulable", "Insufficient memory"),
		Entry("a volume that never comes", waiting("ContainerCreating", ""), 6*time.Minute, "PodNotReady", "kubectl describe"),
	)

	It("goes back from pods that a quota refuses", func(ctx context.Context) {
		o.editTenant(ctx, badFlag)
		o.pass(ctx)
		o.refusePods(ctx, "exceeded quota: compute")
		o.advance(80 * time.Second)
		o.pass(ctx)
		o.pass(ctx)
		Expect(o.stalls(ctx, "PodsRefused")).To(ContainSubstring("exceeded quota: compute"))
		wentBack(ctx, "PodsRefused")
	})

	DescribeTable("starts no pod for a spec that is refused", func(ctx context.Context, change func(tenant), reason, cause string) {
		o.editTenant(ctx, change)
		Expect(o.stalls(ctx, reason)).To(And(ContainSubstring(cause), ContainSubstring(lastGood)))
		wentBack(ctx, reason)
	},
		Entry("a reserved flag", set("controlPlane.deployment.extraArgs.scheduler", `["--kubeconfig=/x"]`), "FlagRefused", "--kubeconfig"),
		Entry("an invalid pod", set("controlPlane.deployment.additionalContainers", "[{name: imageless}]"), "Invalid", "image"),
		Entry("a missing file", set("kubernetes.audit.configMapName", "typo"), "ConfigInvalid", "ConfigMap typo"),
		Entry("a missing Secret", set("controlPlane.deployment.additionalContainers",
			"[{name: own, image: own, envFrom: [{secretRef: {name: typo}}]}]"),
			"ConfigInvalid", "additionalContainers[0] names Secret typo"),
		Entry("an invalid file of the user's own", func(t tenant) {
			t.Spec.Addons.Konnectivity = nil
			set("controlPlane.deployment", `{
				extraArgs: {apiServer: ["--egress-selector-config-file=/own/file"]},
				additionalVolumeMounts: {apiServer: [{name: own, mountPath: /own}]}}`)(t)
		}, "ConfigInvalid", "/own/file"),
	)

	It("keeps the last good file while the user's is broken", func(ctx context.Context) {
		write(ctx, "authentication", brokenAuthentication)
		Expect(o.stalls(ctx, "ConfigInvalid")).To(ContainSubstring("claimMappings.username.expression"))
		wentBack(ctx, "ConfigInvalid")
		Expect(o.mountedFiles(ctx)).To(HaveKeyWithValue("authentication.yaml", BeEquivalentTo(authentication)))
		write(ctx, "authentication", authentication)
	})

	It("keeps the files of objects that are deleted, for an operator that has just started", func(ctx context.Context) {
		files := o.mountedFiles(ctx)
		Expect(files).To(HaveLen(4))
		remove(ctx, configMap("own"))
		remove(ctx, configMap("audit"))
		o.restart()
		o.stalls(ctx, "ConfigInvalid")
		wentBack(ctx, "ConfigInvalid")
		Expect(o.mountedFiles(ctx)).To(Equal(files))

		o.configMap(ctx, "own", map[string]string{"file": "content"})
		o.configMap(ctx, "audit", map[string]string{"file": auditPolicy})
		Expect(o.settles(ctx).template(ctx)).To(Equal(good))
	})

	It("goes back from a mounted file that fails, and rolls out one that works", func(ctx context.Context) {
		before := copies(ctx)
		write(ctx, "own", "fatal")
		o.fails(ctx, crashing, 0, "ContainerCrashing")
		Expect(o.mountedFiles(ctx)).To(HaveKeyWithValue("file", BeEquivalentTo("content")))
		Expect(copies(ctx)).To(Equal(before))

		write(ctx, "own", "content")
		edit(ctx, &corev1.Secret{ObjectMeta: o.named("token")}, func(secret *corev1.Secret) { secret.Data["token"] = []byte("second") })
		Expect(o.settles(ctx).mountedFiles(ctx)).To(HaveKeyWithValue("token", BeEquivalentTo("second")))
		Expect(copies(ctx)).To(ContainElements(before), "the change is on probation")
		o.advance(10 * time.Minute)
		o.settles(ctx)
		Expect(copies(ctx)).To(And(HaveLen(len(before)), Not(Equal(before))))
	})

	It("keeps an addon that the failed edit turns off", func(ctx context.Context) {
		o.editTenant(ctx, func(t tenant) { badFlag(t); t.Spec.Addons.Konnectivity = nil })
		o.fails(ctx, crashing, 0, "ContainerCrashing")
		wentBack(ctx, "ContainerCrashing")
		fetch[appsv1.DaemonSet](ctx, o.admin(ctx), system, "konnectivity-agent")
		Expect(o.service(ctx).Spec.Ports).To(ContainElement(HaveField("Name", "konnectivity-server")))
	})

	It("goes back from a program that fails only once it leads", func(ctx context.Context) {
		o.editTenant(ctx, set("controlPlane.deployment.extraArgs.controllerManager", `["--node-cidr-mask-size=14"]`))
		o.pass(ctx)
		o.pods.Sync(ctx)
		o.releaseLease(ctx, "kube-controller-manager")
		o.pass(ctx)
		Expect(o.condition(ctx, v1alpha1.ConditionReady).Status).To(Equal(metav1.ConditionFalse), "the pods are ready, but nothing leads")

		o.crashes("kube-controller-manager", "mask size")
		o.pass(ctx)
		o.logs = nil
		Expect(o.stalls(ctx, "ContainerCrashing")).To(MatchRegexp("kube-controller-manager keeps exiting.*mask size.*" + lastGood))
		wentBack(ctx, "ContainerCrashing")
	})

	It("goes back from a program that crashes minutes after it had seemed to work", func(ctx context.Context) {
		o.editTenant(ctx, set("controlPlane.deployment.resources.controllerManager", "{limits: {memory: 64Mi}}"))
		o.settles(ctx).advance(5 * time.Minute)
		o.releaseLease(ctx, "kube-controller-manager")
		o.crashes("kube-controller-manager", "out of memory")
		o.pass(ctx)
		o.logs = nil
		Expect(o.stalls(ctx, "ContainerCrashing")).To(ContainSubstring(lastGood))
		wentBack(ctx, "ContainerCrashing")
	})

	It("goes back from pods that are ready, but can't be reached", func(ctx context.Context) {
		o.editTenant(ctx, set("controlPlane.deployment.podAdditionalMetadata.labels", "{network: closed}"))
		o.pass(ctx)
		o.pods.Sync(ctx)
		o.network.Route(o.serviceAddress(ctx), "")
		o.checkLeases(ctx)
		o.pass(ctx)
		o.pass(ctx)
		Expect(o.stalls(ctx, "APIUnreachable")).To(ContainSubstring(lastGood))
		wentBack(ctx, "APIUnreachable")
	})

	It("keeps an old pod, whatever the strategy allows", func(ctx context.Context) {
		o.editTenant(ctx, set("controlPlane.deployment.strategy", `{type: RollingUpdate, rollingUpdate: {maxUnavailable: "100%"}}`))
		o.pass(ctx)
		Expect(deployment(ctx).Strategy.RollingUpdate.MaxUnavailable.String()).To(Equal("0"))
		o.settles(ctx)
		Expect(deployment(ctx).Strategy.RollingUpdate.MaxUnavailable.String()).To(Equal("100%"))
	})

	It("takes no old crash, and no container that runs again, for a failure", func(ctx context.Context) {
		o.editTenant(ctx, badFlag)
		for _, change := range []func(*corev1.ContainerStatus){
			func(status *corev1.ContainerStatus) { status.State.Running = &corev1.ContainerStateRunning{} },
			func(status *corev1.ContainerStatus) {
				status.LastTerminationState.Terminated.FinishedAt = metav1.NewTime(o.clock.Now().Add(-day))
			},
		} {
			faulty := o.startFaultyPod(ctx, func(made metav1.Time) corev1.PodStatus {
				status := crashing(made)
				change(&status.ContainerStatuses[0])
				return status
			})
			o.pass(ctx)
			o.pass(ctx)
			Expect(o.condition(ctx, v1alpha1.ConditionStalled)).To(BeZero())
			remove(ctx, faulty)
		}
		o.editTenant(ctx, func(t tenant) { t.Spec = *goodSpec.DeepCopy() })
		o.pass(ctx)
	})

	It("tries a crash again only when asked", func(ctx context.Context) {
		o.editTenant(ctx, set("controlPlane.deployment.extraArgs.apiServer", `["--event-ttl=3h"]`))
		o.fails(ctx, crashing, 0, "ContainerCrashing")
		o.advance(day)
		o.stalls(ctx, "ContainerCrashing")
		Expect(o.template(ctx)).To(Equal(good))
		o.force(ctx)
		o.pass(ctx)
		Expect(view{ctx, o}.container(apiServer).Args).To(ContainElement("--event-ttl=3h"))
		Expect(o.condition(ctx, v1alpha1.ConditionStalled)).To(BeZero())
		o.editTenant(ctx, func(t tenant) { t.Spec = *goodSpec.DeepCopy() })
		o.pass(ctx)
	})

	It("tries a missing image again by itself, less and less often", func(ctx context.Context) {
		o.editTenant(ctx, set("controlPlane.deployment.extraArgs.apiServer", `["--event-ttl=3h"]`))
		o.fails(ctx, missingImage, time.Minute, "ImageUnavailable")
		Expect(o.pass(ctx).RequeueAfter).To(BeNumerically("<=", 2*time.Minute))
		o.advance(2 * time.Minute)
		o.fails(ctx, missingImage, time.Minute, "ImageUnavailable")
		o.advance(3 * time.Minute)
		o.pass(ctx)
		Expect(o.template(ctx)).To(Equal(good))

		o.advance(time.Minute)
		o.pass(ctx)
		Expect(o.condition(ctx, v1alpha1.ConditionStalled).Reason).To(Equal("ImageUnavailable"), "the try has yet to succeed")
		Expect(view{ctx, o.settles(ctx)}.container(apiServer).Args).To(ContainElement("--event-ttl=3h"))
		goodSpec = read(ctx, o.object.(tenant)).DeepCopy().Spec
	})

	It("rotates keys while it is stalled, and going back restores no retired key", func(ctx context.Context) {
		retired := o.keys(ctx)
		o.editTenant(ctx, badFlag)
		o.resting("ContainerCrashing").fails(ctx, crashing, 0, "ContainerCrashing")
		defer o.resting(reconciled)

		o.rotate(ctx, startRotation, encryptionKey).hasRotated(ctx, encryptionKey)
		o.advance(250 * day)
		renewed := o.settles(ctx).keys(ctx)
		for _, name := range []string{encryptionKey, v1alpha1.ResourceAPIServerCertificate, v1alpha1.ResourceSchedulerKubeconfig} {
			Expect(renewed[name]).To(And(Not(BeEmpty()), Not(Equal(retired[name]))), name)
		}
		rotated := o.template(ctx)
		Expect(rotated.Spec).To(Equal(good.Spec))
		Expect(rotated.Annotations[v1alpha1.AnnotationContentChecksum]).NotTo(Equal(good.Annotations[v1alpha1.AnnotationContentChecksum]))

		By("failing and going back once more")
		o.force(ctx)
		o.fails(ctx, crashing, 0, "ContainerCrashing")
		Expect(o.template(ctx)).To(Equal(rotated))
		Expect(o.keys(ctx)).To(Equal(renewed))
	})

	Describe("together with a new minor version", func() {
		upgrade := set("kubernetes.version", "v1.35.0")
		image := func(ctx context.Context) string { return view{ctx, o}.container(apiServer).Image }

		It("is tried on the old version first", func(ctx context.Context) {
			o.editTenant(ctx, func(t tenant) { upgrade(t); badFlag(t) })
			o.pass(ctx)
			Expect(good.Spec.Containers).To(ContainElement(HaveField("Image", image(ctx))))
			Expect(o.fails(ctx, crashing, 0, "ContainerCrashing")).To(ContainSubstring("before the upgrade to v1.35.0"))
			wentBack(ctx, "ContainerCrashing")
		})

		It("goes back from a version that never started", func(ctx context.Context) {
			o.editTenant(ctx, upgrade)
			o.fails(ctx, missingImage, time.Minute, "ImageUnavailable")
			wentBack(ctx, "ImageUnavailable")
		})

		It("upgrades once the rest has proved itself, and never takes back a version that has run", func(ctx context.Context) {
			o.editTenant(ctx, func(t tenant) { upgrade(t); set("controlPlane.deployment.extraArgs.scheduler", `["--v=1"]`)(t) })
			Eventually(ctx, func() string {
				o.pods.Sync(ctx)
				o.pass(ctx)
				Expect(o.condition(ctx, v1alpha1.ConditionReady).Status).To(Equal(metav1.ConditionFalse))
				return image(ctx)
			}).Should(HaveSuffix(":v1.35.0"))

			By("halting while a pod of the old version serves")
			o.crashes("kube-scheduler", "flag was removed")
			upgraded := o.startFaultyPod(ctx, readyPod)
			o.pass(ctx)
			o.pass(ctx)
			Expect(deployment(ctx).MinReadySeconds).To(BeNumerically(">", day.Seconds()))
			remove(ctx, upgraded)

			By("losing that pod")
			Expect(o.stalls(ctx, "ContainerCrashing")).To(ContainSubstring("flag was removed"))
			Expect(o.report(ctx).Resource("rollout").Message).To(ContainSubstring("can't go back"))
			Expect(image(ctx)).To(HaveSuffix(":v1.35.0"))

			By("correcting the flag, which is not tried on the old version")
			o.logs = nil
			o.editTenant(ctx, set("controlPlane.deployment.extraArgs.scheduler", `["--v=2"]`))
			Expect(o.settles(ctx).tenantStatus(ctx).Version).To(Equal("v1.35.0"))
			goodSpec = read(ctx, o.object.(tenant)).DeepCopy().Spec
		})
	})

	It("leaves no copy behind when the tenant is deleted", func(ctx context.Context) {
		o.editTenant(ctx, retained)
		o.delete(ctx)
		Expect(copies(ctx)).To(BeEmpty())
		Expect(exists(ctx, configMap("demo-last-good-configuration"))).To(BeFalse())
	})
})

var _ = It("stalls a new tenant whose pods can't start, with nothing to go back to", func(ctx context.Context) {
	o := unstartedTenant.settled(ctx)
	o.startFaultyPod(ctx, crashing)
	Expect(o.stalls(ctx, "ContainerCrashing")).To(And(ContainSubstring("unknown flag"), Not(ContainSubstring(lastGood))))
})

var _ = It("goes back from an edit that is made the moment a new tenant is Ready", func(ctx context.Context) {
	o := newWorld(ctx).runPods().tenant(ctx, "demo", replicas(1))
	o.pass(ctx)
	o.pods.Sync(ctx)
	o.editLease(ctx, "kube-scheduler", func(lease *coordinationv1.LeaseSpec) { lease.AcquireTime = lease.RenewTime })
	o.settles(ctx).editTenant(ctx, badFlag)
	Expect(o.fails(ctx, crashing, 0, "ContainerCrashing")).To(ContainSubstring(lastGood))
})
