package controllers_test

import (
	"context"
	"net"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/sandbox/binaries"
)

var _ = Describe("A TenonControlPlane that serves", Ordered, func() {
	var c *clusterFixture
	scale := func(ctx context.Context, count int32) {
		GinkgoHelper()
		body := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: count}}
		Expect(cluster.SubResource("scale").Update(ctx, c.controlPlane(ctx), client.WithSubResourceBody(body))).To(Succeed())
	}
	underWay := func(ctx context.Context) (activities []string) {
		for _, condition := range []string{clusterv1.RollingOutCondition, clusterv1.ScalingUpCondition, clusterv1.ScalingDownCondition} {
			status := c.condition(ctx, condition).Status
			Expect(status).NotTo(BeEmpty(), condition)
			if status == metav1.ConditionTrue {
				activities = append(activities, condition)
			}
		}
		return activities
	}
	listSecrets := func(ctx context.Context, config *rest.Config) error {
		service := c.hosted.serviceAddress(ctx)
		config.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return c.network.Dial(ctx, network, service)
		}
		config.Proxy = http.ProxyURL(nil)
		_, err := must(kubernetes.NewForConfig(config)).CoreV1().Secrets(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})
		return err
	}
	BeforeAll(func(ctx context.Context) { c = newWorld(ctx).runPods().workloadCluster(ctx, "demo") })

	It("is initialized once its tenant serves, and counts its pods", func(ctx context.Context) {
		scale(ctx, 2)
		c.pass(ctx)
		Expect(c.controlPlane(ctx).Status).To(And(HaveField("Initialization", BeZero()), HaveField("Versions", BeEmpty())))
		Expect(underWay(ctx)).To(ConsistOf(clusterv1.ScalingUpCondition))

		status := c.starts(ctx).controlPlane(ctx).Status
		status.Report = v1alpha1.Report{}
		Expect(status).To(Equal(controlplanev1.TenonControlPlaneStatus{
			Tenant: "demo-cp", Selector: c.hosted.tenantStatus(ctx).Selector, ExternalManagedControlPlane: true,
			Initialization: controlplanev1.Initialization{ControlPlaneInitialized: true},
			Version:        binaries.DefaultKubernetes,
			Versions:       []controlplanev1.VersionCount{{Version: binaries.DefaultKubernetes, Replicas: 2}},
			Replicas:       2, ReadyReplicas: 2, AvailableReplicas: 2, UpToDateReplicas: 2,
		}))
		Expect(c.condition(ctx, v1alpha1.ConditionAvailable).Status).To(Equal(metav1.ConditionTrue))
		Expect(underWay(ctx)).To(BeEmpty())
	})

	It("stays Available at its old version while an upgrade is refused", func(ctx context.Context) {
		c.edit(ctx, func(spec *controlplanev1.TenonControlPlaneSpec) { spec.Version = "v1.36.0" })
		Expect(c.stallsOnInvalidWrite(ctx, "TenantInvalid")).To(ContainSubstring("one minor version at a time"))
		Expect(c.condition(ctx, v1alpha1.ConditionAvailable)).
			To(And(HaveField("Status", metav1.ConditionTrue), HaveField("Message", ContainSubstring("one minor version at a time"))))
		Expect(c.controlPlane(ctx).Status).
			To(And(HaveField("Version", binaries.DefaultKubernetes), HaveField("UpToDateReplicas", BeZero())))
		Expect(underWay(ctx)).To(ConsistOf(clusterv1.RollingOutCondition))
		c.edit(ctx, func(spec *controlplanev1.TenonControlPlaneSpec) { spec.Version = binaries.DefaultKubernetes }).settles(ctx)
	})

	It("has published a kubeconfig of the new CA before the old CA is retired", func(ctx context.Context) {
		published := func() []byte { return c.published(ctx, "ca").Data[corev1.TLSCertKey] }
		first := c.login(ctx)
		c.hosted.rotate(ctx, "", clusterCA).settles(ctx)
		c.settles(ctx)
		midway := c.login(ctx)
		Expect(kubeadm.ParseCertificates(published())).To(HaveLen(2))
		Expect(listSecrets(ctx, first)).To(Succeed())

		c.hosted.rotate(ctx, v1alpha1.RotateComplete, clusterCA).hasRotated(ctx, clusterCA)
		Expect(listSecrets(ctx, first)).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))
		Expect(listSecrets(ctx, midway)).To(Succeed())
		c.settles(ctx)
		Expect(kubeadm.ParseCertificates(published())).To(ConsistOf(c.hosted.clusterCA(ctx).Certificate))
		Expect(listSecrets(ctx, c.login(ctx))).To(Succeed())
	})

	It("keeps its version and stays initialized while it sleeps", func(ctx context.Context) {
		scale(ctx, 0)
		c.pass(ctx)
		Expect(underWay(ctx)).To(ConsistOf(clusterv1.ScalingDownCondition))
		Expect(c.starts(ctx).controlPlane(ctx).Status).To(And(
			HaveField("Initialization.ControlPlaneInitialized", true),
			HaveField("Versions", ConsistOf(controlplanev1.VersionCount{Version: binaries.DefaultKubernetes})),
		))
		Expect(c.condition(ctx, v1alpha1.ConditionAvailable)).
			To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", v1alpha1.ReasonSleeping)))
	})

	It("doesn't replace a deleted tenant with an empty one unless it is told to", func(ctx context.Context) {
		c.hosted.delete(ctx)
		Expect(c.stalls(ctx, "TenantMissing")).To(ContainSubstring("tenon restore"))
		Expect(exists(ctx, c.hosted.object)).To(BeFalse())

		edit(ctx, c.object.(controlPlane), func(object controlPlane) { delete(object.Annotations, controlplanev1.AnnotationInitialized) })
		c.pass(ctx)
		Expect(exists(ctx, c.hosted.object)).To(BeTrue())
	})
})
