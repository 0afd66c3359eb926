package controllers_test

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/resources/clusterapi"
	"tenon.dev/tenon/internal/resources/pki"
)

func withEndpoint(host string, port int32) func(*clusterv1.ClusterSpec) {
	return func(spec *clusterv1.ClusterSpec) {
		spec.ControlPlaneEndpoint = clusterv1.APIEndpoint{Host: host, Port: port}
	}
}

func withClusterNetwork(spec *clusterv1.ClusterSpec) {
	spec.ClusterNetwork = clusterv1.ClusterNetwork{
		APIServerPort: 7443,
		ServiceDomain: "team.example",
		Pods:          clusterv1.NetworkRanges{CIDRBlocks: []string{"192.168.0.0/16", "fd00:1::/56"}},
		Services:      clusterv1.NetworkRanges{CIDRBlocks: []string{"10.128.0.0/12"}},
	}
}

var _ = Describe("A TenonControlPlane", func() {
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })

	It("makes a tenant with the Cluster's network, and offers that tenant's endpoint", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo", withClusterNetwork).starts(ctx)
		network := c.tenantSpec(ctx).NetworkProfile
		Expect(network.PodRanges()).To(HaveExactElements("192.168.0.0/16", "fd00:1::/56"))
		Expect(network.ServiceRanges()).To(HaveExactElements("10.128.0.0/12"))
		Expect(network.ClusterDomain).To(Equal("team.example"))
		endpoint := c.controlPlane(ctx).Spec.ControlPlaneEndpoint
		Expect(endpoint.String()).To(And(HaveSuffix(":7443"), Equal(c.hosted.tenantStatus(ctx).ControlPlaneEndpoint)))
		Expect(c.login(ctx).Host).To(Equal("https://" + endpoint.String()))
		Expect(c.object.GetAnnotations()).To(HaveKey(clusterapi.AnnotationBlockMove))
		Expect(c.hosted.object.GetOwnerReferences()).To(BeEmpty())
		Expect(c.controlPlane(ctx).Status.Initialization.ControlPlaneInitialized).To(BeFalse(), "the tenant has never served")

		By("changing nothing when Cluster API has copied the endpoint")
		c.editCluster(ctx, withEndpoint(endpoint.Host, endpoint.Port))
		c.pass(ctx)
		Expect(c.operator.writes()).To(BeEmpty())

		By("reporting an address that the Cluster doesn't follow")
		c.setTenant(ctx, "networkProfile: {address: new.example.com}").pass(ctx)
		c.hosted.settles(ctx)
		Expect(c.stalls(ctx, "EndpointDiffers")).To(ContainSubstring("is at new.example.com:7443"))
		Expect(c.login(ctx).Host).To(Equal("https://new.example.com:7443"))
		c.editCluster(ctx, withEndpoint("new.example.com", 7443))
		c.edit(ctx, func(spec *controlplanev1.TenonControlPlaneSpec) { spec.ControlPlaneEndpoint.Host = "new.example.com" }).starts(ctx)

		By("leaving the tenant as it is if only the Cluster's endpoint is edited")
		before := c.tenantSpec(ctx)
		c.editCluster(ctx, withEndpoint("typo.example.com", 7443))
		Expect(c.stalls(ctx, "EndpointDiffers")).To(ContainSubstring("typo.example.com"))
		Expect(c.tenantSpec(ctx)).To(Equal(before))
	})

	DescribeTable("has a tenant whose name suits a Service", func(ctx context.Context, name string) {
		c := w.workloadCluster(ctx, name).starts(ctx)
		Expect(c.published(ctx, "ca").Labels).To(HaveKeyWithValue(clusterv1.ClusterNameLabel, name))
		Expect(c.controlPlane(ctx).Status.Tenant).To(Equal(c.hosted.object.GetName()))
	},
		Entry("for a Cluster with a dot and a leading digit", "1.prod"),
		Entry("for a Cluster with the longest name", strings.Repeat("a", 63)),
	)

	It("waits for the infrastructure, and serves at its endpoint", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo")
		c.setProvisioned(ctx, false)
		Expect(c.reaches(ctx, "WaitingForInfrastructure")).To(ContainSubstring("spec.waitForInfrastructure"))
		Expect(c.condition(ctx, v1alpha1.ConditionAvailable).Reason).To(Equal("WaitingForInfrastructure"))
		Expect(exists(ctx, c.hosted.object)).To(BeFalse())

		c.editCluster(ctx, withEndpoint("api.example.com", 443))
		c.setProvisioned(ctx, true)
		Expect(c.starts(ctx).hosted.tenantStatus(ctx).ControlPlaneEndpoint).To(Equal("api.example.com:443"))
		Expect(c.controlPlane(ctx).Spec.ControlPlaneEndpoint).To(BeZero())

		By("taking the endpoint for a proxy, once the tenant has an address of its own")
		c.setTenant(ctx, "networkProfile: {address: direct.example.com}").starts(ctx)
		Expect(c.hosted.tenantStatus(ctx).ControlPlaneEndpoint).To(Equal("direct.example.com:6443"))
		serving := must(kubeadm.ParseCertificates(c.hosted.secret(ctx, v1alpha1.ResourceAPIServerCertificate).Data["apiserver.crt"]))
		Expect(serving[0].DNSNames).To(ContainElements("api.example.com", "direct.example.com"))
	})

	It("starts before an infrastructure that needs its endpoint", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo")
		c.setProvisioned(ctx, false)
		c.edit(ctx, func(spec *controlplanev1.TenonControlPlaneSpec) { spec.WaitForInfrastructure = new(false) }).starts(ctx)
		Expect(c.controlPlane(ctx).Spec.ControlPlaneEndpoint).NotTo(BeZero())
	})

	It("does nothing for a Cluster that names another control plane", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo", func(spec *clusterv1.ClusterSpec) { spec.ControlPlaneRef.Kind = "KubeadmControlPlane" })
		c.reaches(ctx, "NoCluster")
		Expect(exists(ctx, c.hosted.object)).To(BeFalse())
		c.delete(ctx)
	})

	DescribeTable("stalls on", func(ctx context.Context, fields, message string) {
		c := w.workloadCluster(ctx, "demo", withClusterNetwork, withEndpoint("api.example.com", 443)).setTenant(ctx, fields)
		c.pass(ctx)
		Expect(c.condition(ctx, v1alpha1.ConditionStalled)).
			To(And(HaveField("Reason", "TenantInvalid"), HaveField("Message", ContainSubstring(message))))
		Expect(c.condition(ctx, v1alpha1.ConditionAvailable).Message).To(ContainSubstring(message))
		Expect(exists(ctx, c.hosted.object)).To(BeFalse())
	},
		Entry("an unknown field", "addons: {coreDns: {}}", `unknown field "addons.coreDns"`),
		Entry("a value of the wrong type", "admins: everyone", "admins"),
		Entry("a second version", "kubernetes: {version: v1.34.3}", "spec.version sets"),
		Entry("a second number of replicas", "controlPlane: {deployment: {replicas: 3}}", "spec.replicas sets"),
		Entry("another pod range", "networkProfile: {podCidr: 10.1.0.0/16}", "podCidr differs"),
		Entry("other service ranges", "networkProfile: {serviceCidrs: [10.1.0.0/16]}", "serviceCidrs differs"),
		Entry("another domain", "networkProfile: {clusterDomain: cluster.local}", "clusterDomain differs"),
		Entry("a port that the endpoint lacks", "", "use one port"),
		Entry("a value that a tenant can't have", "networkProfile: {address: a.example.com}, deletionPolicy: Keep", "spec.deletionPolicy"),
	)

	It("is refused with a malformed version or an overlong name", func(ctx context.Context) {
		object := &controlplanev1.TenonControlPlane{ObjectMeta: w.named(strings.Repeat("a", 64))}
		object.Spec.Version = "1.34"
		Expect(cluster.Create(ctx, object)).To(And(
			MatchError(apierrors.IsInvalid, "IsInvalid"),
			MatchError(And(ContainSubstring("at most 63"), ContainSubstring("written in full"))),
		))
	})

	It("stalls on an endpoint in its spec that the tenant doesn't have", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo").edit(ctx, func(spec *controlplanev1.TenonControlPlaneSpec) {
			spec.ControlPlaneEndpoint = controlplanev1.APIEndpoint{Host: "wish.example.com", Port: 6443}
		})
		c.pass(ctx)
		c.hosted.settles(ctx)
		Expect(c.stalls(ctx, "EndpointDiffers")).To(ContainSubstring("set it on the Cluster"))
	})

	It("repeats its tenant's stall", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo").setTenant(ctx, "kubernetes: {audit: {configMapName: absent}}")
		c.pass(ctx)
		Eventually(ctx, func() string {
			c.hosted.pass(ctx)
			return c.hosted.condition(ctx, v1alpha1.ConditionStalled).Message
		}).Should(ContainSubstring("absent"))
		Expect(c.stalls(ctx, c.hosted.condition(ctx, v1alpha1.ConditionStalled).Reason)).To(MatchRegexp("^tenant demo-cp: .*absent"))
	})

	It("publishes the CA without its key, and renews the kubeconfig even while its spec is refused", func(ctx context.Context) {
		c := w.workloadCluster(ctx, "demo").starts(ctx)
		root := c.hosted.secret(ctx, v1alpha1.ResourceCA).Data
		for _, purpose := range []string{"ca", "kubeconfig"} {
			edit(ctx, c.published(ctx, purpose), func(secret *corev1.Secret) { delete(secret.Labels, clusterv1.ClusterNameLabel) })
		}
		garble(ctx, c.published(ctx, "ca"), corev1.TLSCertKey)
		c.settles(ctx)
		for _, purpose := range []string{"ca", "kubeconfig"} {
			Expect(c.published(ctx, purpose)).To(And(
				HaveField("Type", clusterv1.ClusterSecretType), HaveField("Labels", HaveKeyWithValue(clusterv1.ClusterNameLabel, "demo"))))
		}
		Expect(c.published(ctx, "ca").Data).To(And(
			HaveKeyWithValue(corev1.TLSCertKey, root[pki.KeyBundle]),
			HaveKeyWithValue(corev1.TLSPrivateKeyKey, And(Not(BeEmpty()), Not(ContainSubstring("BEGIN")))),
		))

		first := c.clientCertificate(ctx)
		c.setTenant(ctx, "typo: true")
		c.advance(latestRenewal)
		c.stalls(ctx, "TenantInvalid")
		Expect(c.clientCertificate(ctx).NotAfter).To(BeTemporally("~", first.NotAfter.Add(latestRenewal), day))
	})

	DescribeTable("writes nothing while", func(ctx context.Context, setPaused func(context.Context, *clusterFixture, bool)) {
		c := w.workloadCluster(ctx, "demo").starts(ctx)
		setPaused(ctx, c, true)
		c.setTenant(ctx, "admins: {users: [ana]}").pass(ctx)
		Expect(c.operator.writes()).To(ConsistOf(Satisfy(request.isStatus)))
		Expect(c.condition(ctx, v1alpha1.ConditionPaused).Status).To(Equal(metav1.ConditionTrue))
		Expect(c.hosted.settles(ctx).condition(ctx, v1alpha1.ConditionPaused)).To(BeZero(), "the tenant must go on renewing its keys")

		setPaused(ctx, c, false)
		Expect(c.starts(ctx).tenantSpec(ctx).Admins.Users).To(ConsistOf("ana"))
		Expect(c.condition(ctx, v1alpha1.ConditionPaused)).To(BeZero())
	},
		Entry("its Cluster is paused", func(ctx context.Context, c *clusterFixture, paused bool) {
			c.editCluster(ctx, func(spec *clusterv1.ClusterSpec) { spec.Paused = &paused })
		}),
		Entry("it has Cluster API's annotation", func(ctx context.Context, c *clusterFixture, paused bool) {
			edit(ctx, c.object.(controlPlane), func(object controlPlane) {
				if delete(object.Annotations, clusterv1.PausedAnnotation); paused {
					object.Annotations[clusterv1.PausedAnnotation] = ""
				}
			})
		}),
	)
})
