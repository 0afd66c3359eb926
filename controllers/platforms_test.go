package controllers_test

import (
	"context"

	"filippo.io/age"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup/relay"
	"tenon.dev/tenon/internal/fleet/join"
)

// podsOfTenonsImage returns the specs of a tenant's backup and relay pods. The tenant must have spec.backup.
func (o *owner) podsOfTenonsImage(ctx context.Context) []corev1.PodSpec {
	GinkgoHelper()
	backup := read(ctx, &batchv1.CronJob{ObjectMeta: o.named("demo-backup")})
	return []corev1.PodSpec{
		backup.Spec.JobTemplate.Spec.Template.Spec,
		relay.Pod(read(ctx, o.object.(tenant))).Spec,
	}
}

var _ = Describe("On OpenShift", func() {
	const users, groups = "openshift.io/sa.scc.uid-range", "openshift.io/sa.scc.supplemental-groups"
	var w *world
	BeforeEach(func(ctx context.Context) { w = newWorld(ctx) })
	allocate := func(ctx context.Context, annotations map[string]string) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
		edit(ctx, namespace, func(n *corev1.Namespace) { n.Annotations = annotations })
	}
	runAs := func(user, group int64) OmegaMatcher {
		return HaveField("Spec.SecurityContext", And(HaveField("RunAsUser", &user), HaveField("FSGroup", &group)))
	}

	DescribeTable("a control plane and a managed etcd run with the namespace's IDs",
		func(ctx context.Context, annotations map[string]string, user, group int) {
			allocate(ctx, annotations)
			Expect(w.tenant(ctx, "demo", replicas(0)).settles(ctx).template(ctx)).To(runAs(int64(user), int64(group)))
			store := w.managedStore(ctx, 1)
			store.pass(ctx)
			Expect(store.template(ctx)).To(runAs(int64(user), int64(group)))
		},
		Entry("with both ranges", map[string]string{users: "1000680000/10000", groups: "2000-2999,5000/10"}, 1000680000, 2000),
		Entry("with a range of users only", map[string]string{users: "1000680000/10000"}, 1000680000, 1000680000),
		Entry("unless those are root's or malformed", map[string]string{users: "0/10000", groups: "many"}, 65532, 65532),
	)

	It("a tenant's own security context is left as it is", func(ctx context.Context) {
		allocate(ctx, map[string]string{users: "1000680000/10000"})
		own := set("controlPlane.deployment.podSecurityContext", "{runAsUser: 7, fsGroup: 8}")
		Expect(w.tenant(ctx, "demo", replicas(0), own).settles(ctx).template(ctx)).To(runAs(7, 8))
	})
})

var _ = It("The backup and relay pods have the tenant's pull Secrets, and no fixed IDs", func(ctx context.Context) {
	w := newWorld(ctx)
	pull := set("controlPlane.deployment.imagePullSecrets", "[{name: registry}]")
	recipient := must(age.GenerateX25519Identity()).Recipient().String()
	backup := set("backup", "{schedule: '0 3 * * *', to: 's3://bucket', secretRef: {name: storage}, recipient: "+recipient+"}")
	o := w.tenant(ctx, "demo", replicas(0), pull, backup).settles(ctx).hasRun(ctx)
	Expect(o.podsOfTenonsImage(ctx)).To(HaveEach(And(
		HaveField("ImagePullSecrets", ConsistOf(HaveField("Name", "registry"))),
		HaveField("SecurityContext", And(
			HaveField("RunAsNonRoot", HaveValue(BeTrue())), HaveField("RunAsUser", BeNil()), HaveField("FSGroup", BeNil()))),
	)))
})

var _ = Describe("The operator's pull Secret for agents", func() {
	// startWithFlag restarts the operator with this value of --agent-pull-secret.
	startWithFlag := func(w *world, name string) {
		hubSettings.AgentPullSecret.Name = name
		defer func() { hubSettings.AgentPullSecret.Name = "" }()
		w.restart()
	}

	DescribeTable("is copied only while the flag asks for it, and follows the original",
		func(ctx context.Context, install func(context.Context) (_ *owner, member client.Client, namespace string)) {
			o, member, namespace := install(ctx)
			// installed reconciles once, and returns the names of the agent's pull Secrets, followed by the copy's content.
			installed := func(g Gomega) (found []string) {
				_ = o.step(ctx) // No agent runs, so the owner has problems of its own.
				agent, copied := &appsv1.Deployment{}, &corev1.Secret{}
				g.Expect(member.Get(ctx, client.ObjectKey{Namespace: namespace, Name: join.AgentName}, agent)).To(Succeed())
				for _, reference := range agent.Spec.Template.Spec.ImagePullSecrets {
					found = append(found, reference.Name)
				}
				err := member.Get(ctx, client.ObjectKey{Namespace: namespace, Name: join.PullSecretName}, copied)
				g.Expect(client.IgnoreNotFound(err)).To(Succeed())
				if err == nil {
					g.Expect(copied.Type).To(Equal(corev1.SecretTypeDockerConfigJson))
					found = append(found, string(copied.Data[corev1.DockerConfigJsonKey]))
				}
				return found
			}
			Eventually(ctx, installed).Should(BeEmpty())

			startWithFlag(o.world, "registry")
			Expect(o.reaches(ctx, "PullSecretMissing")).To(ContainSubstring("--agent-pull-secret"))
			const first, second = `{"auths":{}}`, `{"auths":{"localhost":{}}}`
			original := create(ctx, &corev1.Secret{
				ObjectMeta: o.named("registry"), Type: corev1.SecretTypeDockerConfigJson,
				StringData: map[string]string{corev1.DockerConfigJsonKey: first},
			})
			Eventually(ctx, installed).Should(HaveExactElements(join.PullSecretName, first))
			edit(ctx, original, func(secret *corev1.Secret) { secret.Data[corev1.DockerConfigJsonKey] = []byte(second) })
			Eventually(ctx, installed).Should(HaveExactElements(join.PullSecretName, second))

			startWithFlag(o.world, "")
			Eventually(ctx, installed).Should(BeEmpty())
		},
		Entry("in an imported member", func(ctx context.Context) (*owner, client.Client, string) {
			o := agentMember.settled(ctx)
			return o, cluster, join.PushedAgent(read(ctx, o.object).GetAnnotations()[v1alpha1.AnnotationHubID], "", "").Namespace
		}),
		Entry("in a tenant", func(ctx context.Context) (*owner, client.Client, string) {
			o := newWorld(ctx).runPods().tenant(ctx, "demo", replicas(1), set("registration.mode", "Agent")).admitsAgent(ctx).settles(ctx)
			return o, o.admin(ctx), v1alpha1.DefaultNamespace
		}),
	)
})
