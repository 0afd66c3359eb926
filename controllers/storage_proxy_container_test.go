package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/storageproxy"
)

func proxyConfigOf(s view) storageproxy.Config {
	return must(storageproxy.ParseArgs(s.container(storageproxy.Name).Args))
}

var _ = Describe("The container of the storage proxy, which also installs the supervisor", Ordered, ContinueOnFailure, func() {
	var o *owner
	BeforeAll(func(ctx context.Context) {
		o = unstartedTenant.settled(ctx)
		edit(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.namespace}}, func(namespace *corev1.Namespace) {
			metav1.SetMetaDataLabel(&namespace.ObjectMeta, "pod-security.kubernetes.io/enforce", "restricted")
		})
	})
	// admitted returns the tenant's pod, as the management cluster would store it.
	admitted := func(ctx context.Context) *corev1.Pod {
		GinkgoHelper()
		pod := &corev1.Pod{ObjectMeta: o.named("trial"), Spec: o.settles(ctx).template(ctx).Spec}
		Expect(cluster.Create(ctx, pod, client.DryRunAll)).To(Succeed())
		return pod
	}
	setForEachProgram := func(ctx context.Context, field, value string) {
		for _, program := range []string{"apiServer", "controllerManager", "scheduler"} {
			o.editTenant(ctx, set(inDeployment+field+"."+program, value))
		}
	}

	It("starts before the programs that need it, in a restricted namespace", func(ctx context.Context) {
		Expect(admitted(ctx).Spec.Containers).To(HaveExactElements(
			And(HaveField("Name", storageproxy.Name), HaveField("Image", operatorImage), HaveField("Resources.Limits", BeEmpty())),
			HaveField("Name", apiServer),
			WithTransform(supervisorConfigOf, HaveField("Command", ContainElement(controllerManager))),
			WithTransform(supervisorConfigOf, HaveField("Command", ContainElement(scheduler))),
		))
	})

	It("keeps its image when the operator is upgraded", func(ctx context.Context) {
		before := o.template(ctx)
		o.image = "localhost/tenon:next"
		o.restart()
		Expect(o.settles(ctx).template(ctx)).To(Equal(before))
		o.force(ctx)
		Expect(imageOf(storageproxy.Name)(view{ctx, o.settles(ctx)})).To(Equal(o.image))
	})

	It("stays restricted when the user sets every security context on the containers", func(ctx context.Context) {
		o.editTenant(ctx, set(inDeployment+"podSecurityContext", "{fsGroup: 7}"))
		setForEachProgram(ctx, "containerSecurityContexts", `{runAsUser: 7, runAsNonRoot: true, allowPrivilegeEscalation: false, `+
			`capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}`)
		Expect(admitted(ctx).Spec.Containers).To(HaveEach(HaveField("SecurityContext.RunAsUser", HaveValue(BeEquivalentTo(7)))))
	})

	It("has limits if the API server has them", func(ctx context.Context) {
		setForEachProgram(ctx, "resources", "{requests: {cpu: 50m, memory: 64Mi}, limits: {cpu: 1, memory: 1Gi}}")
		Expect(admitted(ctx).Spec.Containers).To(HaveEach(
			HaveField("Resources.Limits", And(HaveKey(corev1.ResourceCPU), HaveKey(corev1.ResourceMemory)))))
		limits := view{ctx, o}.container(storageproxy.Name).Resources.Limits
		Expect([]string{limits.Cpu().String(), limits.Memory().String()}).To(HaveExactElements("500m", "512Mi"))
	})

	It("leaves the pod its class Guaranteed", func(ctx context.Context) {
		setForEachProgram(ctx, "resources", "{requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 1, memory: 1Gi}}")
		Expect(admitted(ctx).Status.QOSClass).To(Equal(corev1.PodQOSGuaranteed))
	})
})
