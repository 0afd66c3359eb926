package cli

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"tenon.dev/tenon/api/v1alpha1"
)

var _ = Describe("kubeconfig", func() {
	stored := func(key string) string {
		return `{apiVersion: v1, kind: Config, current-context: ` + key + `,
clusters: [{name: demo, cluster: {server: "https://192.0.2.1:6443", certificate-authority-data: Y2E=}}]}`
	}
	adminSecret := func() *corev1.Secret {
		secret := demoSecret("admin-kubeconfig", "leaf")
		secret.StringData = map[string]string{}
		for _, key := range []string{"admin.conf", "super-admin.conf", "admin.svc", "super-admin.svc"} {
			secret.StringData[key] = stored(key)
		}
		return secret
	}

	BeforeEach(func() { tenon("create", "demo", "--wait=false").succeeds() })

	DescribeTable("prints the chosen kubeconfig as it is, and nothing else",
		func(ctx context.Context, key string, flags ...string) {
			Expect(management.Create(ctx, adminSecret())).To(Succeed())
			get := tenon(append([]string{"kubeconfig", "demo"}, flags...)...)
			Expect(get.succeeds()).To(Equal(stored(key)))
			Expect(get.complaints()).To(BeEmpty())
		},
		Entry(nil, "admin.conf"),
		Entry(nil, "super-admin.conf", "--super-admin"),
		Entry(nil, "admin.svc", "--svc"),
		Entry(nil, "super-admin.svc", "--super-admin", "--svc"),
	)

	DescribeTable("names another server, and still verifies it",
		func(ctx context.Context, server, tlsName string) {
			edit(ctx, demoTenant(ctx), func(t *v1alpha1.TenantControlPlane) {
				t.Spec.NetworkProfile.CertSANs = []string{"demo.example"}
			})
			Expect(management.Create(ctx, adminSecret())).To(Succeed())
			printed, err := clientcmd.Load([]byte(tenon("kubeconfig", "demo", "--server", server).succeeds()))
			Expect(err).NotTo(HaveOccurred())
			Expect(printed.Clusters["demo"]).To(And(
				HaveField("Server", server),
				HaveField("TLSServerName", tlsName),
				HaveField("CertificateAuthorityData", []byte("ca")),
				HaveField("InsecureSkipTLSVerify", false),
			))
		},
		Entry(nil, "https://localhost:16443", ""),
		Entry(nil, "https://127.0.0.1:16443", ""),
		Entry(nil, "https://demo.example", ""),
		Entry(nil, "https://[::1]:16443", "kubernetes"),
		Entry(nil, "https://tunnel.example:443", "kubernetes"),
	)

	It("waits for the Secret of a new tenant", func(ctx context.Context) {
		get := tenon("kubeconfig", "demo")
		get.waitsWith("no kubeconfig yet")
		Expect(management.Create(ctx, adminSecret())).To(Succeed())
		Expect(get.succeeds()).To(Equal(stored("admin.conf")))
	})

	It("serves a stalled tenant that has one", func(ctx context.Context) {
		Expect(management.Create(ctx, adminSecret())).To(Succeed())
		report(ctx, v1alpha1.ConditionStalled, "the CA is missing")
		Expect(tenon("kubeconfig", "demo").succeeds()).To(Equal(stored("admin.conf")))
	})

	It("never prints a Secret that only has the name", func(ctx context.Context) {
		foreign := adminSecret()
		foreign.Labels = nil
		Expect(management.Create(ctx, foreign)).To(Succeed())
		report(ctx, v1alpha1.ConditionStalled, "Secret demo-admin-kubeconfig is not ours")

		get := tenon("kubeconfig", "demo")
		Expect(get.fails()).To(ContainSubstring("is not ours"))
		Expect(get.stdout.Contents()).To(BeEmpty())
	})

	DescribeTable("refuses",
		func(complaint string, args ...string) {
			Expect(tenon(append([]string{"kubeconfig"}, args...)...).fails()).To(ContainSubstring(complaint))
		},
		Entry("an unknown tenant", "there is no tenant", "other"),
		Entry("a server with no scheme", "give an https URL", "demo", "--server=localhost:16443"),
		Entry("a server that is no URL", "give an https URL", "demo", "--server=127.0.0.1:16443"),
		Entry("plain HTTP", "give an https URL", "demo", "--server=http://localhost:16443"),
		Entry("two servers", "[server svc] were all set", "demo", "--svc", "--server=https://localhost:16443"),
	)
})
