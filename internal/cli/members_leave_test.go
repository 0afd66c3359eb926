package cli

import (
	"context"
	"crypto/ecdh"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

var _ = Describe("cluster leave", func() {
	stored := func(ctx context.Context, object client.Object) bool {
		err := management.Get(ctx, client.ObjectKeyFromObject(object), object)
		Expect(client.IgnoreNotFound(err)).To(Succeed())
		return err == nil
	}
	memberWith := func(ctx context.Context, spec v1alpha1.MemberClusterSpec) *v1alpha1.MemberCluster {
		member := &v1alpha1.MemberCluster{ObjectMeta: inNamespace("edge"), Spec: spec}
		Expect(management.Create(ctx, member)).To(Succeed())
		return member
	}

	DescribeTable("deletes a member that has a tenant only when told what becomes of the tenant", func(ctx context.Context, flag string) {
		member := memberWith(ctx, v1alpha1.MemberClusterSpec{Referenced: &v1alpha1.ReferencedSource{}})
		Expect(tenon("cluster", "leave", "edge").fails()).To(And(ContainSubstring("--delete-tenant"), ContainSubstring("--orphan")))
		Expect(stored(ctx, member)).To(BeTrue())
		tenon("cluster", "leave", "edge", flag).succeeds()
		Expect(stored(ctx, member)).To(BeFalse())
	}, Entry(nil, "--delete-tenant"), Entry(nil, "--orphan"))

	It("refuses --delete-tenant for a member that only names its tenant", func(ctx context.Context) {
		memberWith(ctx, v1alpha1.MemberClusterSpec{Hosted: &v1alpha1.HostedSource{Name: "demo"}})
		Expect(tenon("cluster", "leave", "edge", "--delete-tenant").fails()).To(ContainSubstring("takes no tenant along"))
	})

	// The suite's API server plays the member too.
	Context("with the context of a cluster that runs an agent from a manifest", func() {
		var (
			deployment *appsv1.Deployment
			state      *corev1.Secret
			key        v1alpha1.PublicKey
		)
		leave := func() *invocation {
			return tenon("cluster", "leave", "edge", "--member-kubeconfig", kubeconfigPath, "--agent-namespace", testNamespace)
		}
		BeforeEach(func(ctx context.Context) {
			installation := join.AgentDeployment{Namespace: testNamespace, Image: "localhost/agent"}.Installation(join.ManualHubID, false)
			Expect(join.RunSteps(ctx, testenv.Must(installation.Plan(ctx, management)))).To(Succeed())
			deployment = &appsv1.Deployment{ObjectMeta: inNamespace(join.AgentName)}
			state = &corev1.Secret{ObjectMeta: inNamespace(join.StateName), Data: map[string][]byte{"key": utilities.RandomBytes(32)}}
			Expect(management.Create(ctx, state)).To(Succeed())
			key = sealing.PublicKeyOf(testenv.Must(ecdh.X25519().NewPrivateKey(state.Data["key"])))
		})

		It("removes the agent only if it has the member's key", func(ctx context.Context) {
			member := memberWith(ctx, v1alpha1.MemberClusterSpec{Agent: &v1alpha1.AgentSource{}})
			Expect(leave().fails()).To(ContainSubstring("has not joined as this member"))
			Expect([]bool{stored(ctx, member), stored(ctx, deployment), stored(ctx, state)}).To(HaveEach(BeTrue()))

			edit(ctx, member, func(member *v1alpha1.MemberCluster) { member.Spec.PublicKey = key })
			leave().succeeds()
			Expect([]bool{stored(ctx, member), stored(ctx, deployment), stored(ctx, state)}).To(HaveEach(BeFalse()))
		})

		It("finishes a removal that was interrupted after the key was deleted", func(ctx context.Context) {
			memberWith(ctx, v1alpha1.MemberClusterSpec{Agent: &v1alpha1.AgentSource{}, PublicKey: key})
			Expect(management.Delete(ctx, state)).To(Succeed())
			Expect(leave().fails()).To(ContainSubstring("has not joined as this member"))
			Expect(management.Delete(ctx, deployment)).To(Succeed())
			leave().succeeds()
		})
	})
})
