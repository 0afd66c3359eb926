//go:build e2e

package fleet_test

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/utilities/sealing"
)

func pullSpecs() {
	It("takes the printed manifest, holds the member until it is approved, and removes the agent on leaving", func(ctx context.Context) {
		kubeconfig := edge.tenant.KubeconfigFile(ctx)
		manifest := rig.Must(tenon(ctx, "token", "--manual", "--cluster-name=shop", "--label=region=north", "--agent-namespace=printed"))
		rig.Must(rig.Run(ctx, manifest, "kubectl", "--kubeconfig", kubeconfig, "apply", "-f", "-"))

		m := &v1alpha1.MemberCluster{ObjectMeta: named("shop")}
		Eventually(ctx, members).Should(HaveLen(1))
		waitForFalse(ctx, m, v1alpha1.ConditionJoined, fleet.AwaitingApproval)
		Expect(tenon(ctx, "list")).To(MatchRegexp(`shop +agent +AwaitingApproval`))
		Expect(tenon(ctx, "doctor", "shop")).Error().To(MatchError(ContainSubstring(fleet.AwaitingApproval)))
		Expect(tenon(ctx, "approve", "shop")).To(ContainSubstring("approved"))

		Expect(ready(ctx, m).Status).To(And(
			HaveField("Nodes", BeEquivalentTo(1)),
			HaveField("Version", hub.Version),
			HaveField("Provisioned", true),
		))
		Expect(m.Labels).To(HaveKeyWithValue("region", "north"))
		edge.WaitForGone(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "printed", Name: join.BootstrapName}})
		Eventually(ctx, func() (string, error) { return tenon(ctx, "doctor", "shop", "--member-kubeconfig", kubeconfig) }).
			ShouldNot(ContainSubstring("unknown"))

		for range 2 {
			rig.Must(tenon(ctx, "leave", "shop", "--member-kubeconfig", kubeconfig))
		}
		Expect(members(ctx)).To(BeEmpty())
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "printed", Name: join.AgentName}}
		Expect(exists(ctx, edge.Cluster, deployment)).To(BeFalse())
	})

	It("is made unaided by a tenant with an agent, to this hub and then to another", func(ctx context.Context) {
		t := edge.tenant
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: join.BootstrapName}}
		register := func(registration *v1alpha1.Registration) {
			t.Set(ctx, func(spec *v1alpha1.TenantControlPlaneSpec) { spec.Registration = registration })
			t.WaitForReady(ctx)
		}
		register(&v1alpha1.Registration{Mode: v1alpha1.ModeAgent, Labels: map[string]string{"tier": "gold"}})
		m := ready(ctx, &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: t.Name}})
		Expect(m.Spec.PublicKey).NotTo(BeEmpty())
		Expect(m.Labels).To(HaveKeyWithValue("tier", "gold"))
		Expect(logIn(ctx, loginIn(ctx, m, v1alpha1.ResourceKubeconfig))).To(Succeed())
		edge.WaitForGone(ctx, secret)

		By("revoking the bootstrap token when it is rotated")
		old := rig.Must(join.ParseBootstrap(t.Secret(ctx, v1alpha1.ResourceAgentBootstrap).Data, ""))
		t.Rotate(ctx, v1alpha1.ResourceAgentBootstrap)
		Eventually(ctx, logIn).WithArguments(old.Login).Should(beUnauthorized)

		By("moving to the second hub")
		tokenSpec := v1alpha1.JoinTokenSpec{ClusterName: "moved", AllowedLabelKeys: []string{"tier"}}
		_, bootstrap := capped.NewJoinToken(ctx, metav1.NamespaceDefault, tokenSpec)
		create(ctx, hub, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: t.Namespace, Name: "other-hub"}, Data: bootstrap.Data()})
		register(&v1alpha1.Registration{
			Mode:         v1alpha1.ModeAgent,
			Labels:       map[string]string{"tier": "gold", "other": "x"},
			HubSecretRef: &v1alpha1.LocalSecret{Name: "other-hub"},
		})
		moved := &v1alpha1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "moved"}}
		capped.WaitForReady(ctx, moved)
		Expect(moved.Labels).To(Equal(map[string]string{"tier": "gold"}))
		Expect(moved.Spec.PublicKey).To(Equal(m.Spec.PublicKey))
		hub.WaitForGone(ctx, m)

		register(nil)
		edge.WaitForGone(ctx, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: join.AgentName}})
	})

	It("ends in one member, wherever the agent is stopped", func(ctx context.Context) {
		token, bootstrap := hub.NewJoinToken(ctx, namespace, v1alpha1.JoinTokenSpec{MaxUses: 100})
		agents := 0
		// Each round stops a new agent after one more request to its member cluster. That covers every step on the hub
		// too, because the agent makes such a request between any two of them.
		for done := false; !done; agents++ {
			a := edge.agent(ctx).SetBootstrap(ctx, bootstrap)
			whole := a.Config
			var requests atomic.Int64
			var deleted atomic.Bool
			a.Config = rest.CopyConfig(whole)
			a.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripperFunc(func(request *http.Request) (*http.Response, error) {
					if request.URL.Query().Has("watch") || strings.Contains(request.URL.Path, "reviews") {
						return next.RoundTrip(request)
					}
					if n := requests.Add(1); n <= int64(agents) && !deleted.Load() {
						defer deleted.Store(request.Method == http.MethodDelete)
						return next.RoundTrip(request)
					}
					<-request.Context().Done()
					return nil, errors.New("stopped")
				})
			})
			a.Start()
			Eventually(ctx, func() bool { return deleted.Load() || requests.Load() > int64(agents) }).
				WithPolling(10 * time.Millisecond).
				Should(BeTrue())
			a.Stop()
			done, a.Config = deleted.Load(), whole

			ready(ctx, a.Start().WaitForMember(ctx, hub, namespace))
			edge.WaitForGone(ctx, a.BootstrapSecret(bootstrap))
			a.Stop()
		}
		Expect(agents).To(BeNumerically(">", 5))
		Expect(members(ctx)).To(HaveLen(agents))
		Eventually(ctx, func() []string { return ready(ctx, token).Status.UsedBy }).Should(HaveLen(agents))
		Eventually(ctx, registrations).WithArguments(bootstrap).Should(BeEmpty())
	})

	It("lets one of two racing agents have a token's last use", func(ctx context.Context) {
		bootstrap := newBootstrap(ctx, v1alpha1.JoinTokenSpec{MaxUses: 1})
		first, second := edge.agent(ctx).SetBootstrap(ctx, bootstrap), edge.agent(ctx).SetBootstrap(ctx, bootstrap)
		first.Start()
		second.Start()
		Eventually(ctx, func() []map[string]string {
			return []map[string]string{rig.Must(first.Diagnosis(ctx)), rig.Must(second.Diagnosis(ctx))}
		}).Should(ContainElement(HaveKey(fleet.JoinTokenExhausted)))
		Expect(members(ctx)).To(HaveLen(1))
		ready(ctx, &members(ctx)[0])
	})

	It("admits an agent with a standing token whose quota was filled with junk", func(ctx context.Context) {
		token, bootstrap := hub.NewJoinToken(ctx, namespace, v1alpha1.JoinTokenSpec{TTL: &metav1.Duration{}})
		// The token is paused so that the quota fills faster than the hub clears it.
		hub.Edit(ctx, token, func() { token.Annotations[v1alpha1.AnnotationPaused] = "true" })
		hub.WaitForCondition(ctx, token, v1alpha1.ConditionPaused)
		holder := open(bootstrap.Login)
		Eventually(ctx, func() error {
			key := sealing.PublicKeyOf(rig.Must(ecdh.X25519().GenerateKey(rand.Reader)))
			junk := &v1alpha1.ClusterRegistration{Spec: v1alpha1.ClusterRegistrationSpec{PublicKey: key, ClusterID: "junk"}}
			junk.Namespace, junk.Name = bootstrap.Namespace, join.Fingerprint(key)
			junk.Annotations = map[string]string{v1alpha1.AnnotationPaused: "true"}
			return holder.Create(ctx, junk)
		}).WithPolling(time.Millisecond).Should(MatchError(ContainSubstring("exceeded quota")))
		hub.Edit(ctx, token, func() { delete(token.Annotations, v1alpha1.AnnotationPaused) })

		ready(ctx, edge.agent(ctx).SetBootstrap(ctx, bootstrap).Start().WaitForMember(ctx, hub, namespace))
	})

	It("gives an agent nothing of another's, even if it claims that one's cluster ID", func(ctx context.Context) {
		bootstrap := newBootstrap(ctx, v1alpha1.JoinTokenSpec{MaxUses: 5})
		first, second := edge.agent(ctx).SetBootstrap(ctx, bootstrap).Start(), edge.agent(ctx).SetBootstrap(ctx, bootstrap)
		original := ready(ctx, first.WaitForMember(ctx, hub, namespace))
		create(ctx, edge.Cluster, &corev1.ConfigMap{
			ObjectMeta: second.Named(join.AgentName),
			Data:       map[string]string{"clusterID": original.Spec.ClusterID},
		})
		copied := second.Start().WaitForMember(ctx, hub, namespace)
		Expect(copied.Name).NotTo(Equal(original.Name))
		waitForFalse(ctx, copied, v1alpha1.ConditionJoined, fleet.DuplicateClusterID)
		Expect(tenon(ctx, "doctor", copied.Name)).Error().To(MatchError(ContainSubstring(fleet.DuplicateClusterID)))
		rig.Must(tenon(ctx, "approve", copied.Name))
		ready(ctx, copied)

		theirs := string(first.State(ctx).Data["namespace"])
		in := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: theirs, Name: name} }
		for _, login := range []fleet.Login{second.Login(ctx), bootstrap.Login} {
			other := open(login)
			for _, from := range []string{theirs, namespace, v1alpha1.AgentsNamespace} {
				Expect(other.List(ctx, &corev1.SecretList{}, client.InNamespace(from))).To(beForbidden)
			}
			for _, object := range []client.Object{
				&corev1.Secret{ObjectMeta: in(join.CredentialName)},
				&corev1.ConfigMap{ObjectMeta: in(join.ReportName)},
				&coordinationv1.Lease{ObjectMeta: in(join.HeartbeatName)},
			} {
				Expect(other.Get(ctx, client.ObjectKeyFromObject(object), object)).To(beForbidden)
				Expect(other.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte("{}")))).To(beForbidden)
			}
		}

		By("sealing the answer to a request with the first one's public key")
		forged := &v1alpha1.ClusterRegistration{
			Spec: v1alpha1.ClusterRegistrationSpec{PublicKey: original.Spec.PublicKey, ClusterID: "forged"},
		}
		forged.Namespace, forged.Name = bootstrap.Namespace, join.Fingerprint(original.Spec.PublicKey)
		Eventually(ctx, registrations).WithArguments(bootstrap).Should(BeEmpty())
		Expect(open(bootstrap.Login).Create(ctx, forged)).To(Succeed())
		keyOf := func(a *rig.Agent) *ecdh.PrivateKey {
			return rig.Must(ecdh.X25519().NewPrivateKey(a.State(ctx).Data["key"]))
		}
		sealed := ready(ctx, forged).Status.SealedCredential
		Expect(join.Unseal(sealed, keyOf(first))).To(HaveField("ClusterName", original.Name))
		Expect(join.Unseal(sealed, keyOf(second))).Error().To(MatchError(HavePrefix("opening the hub's credential")))
		Expect(open(bootstrap.Login).Status().Update(ctx, forged)).To(beForbidden)
		Expect(logIn(ctx, first.Login(ctx))).To(Succeed())
	})

	It("piles nothing up over 100 registrations, keeps others' labels, and leaves nothing behind", Label("slow"),
		func(ctx context.Context) {
			bootstrap := newBootstrap(ctx, v1alpha1.JoinTokenSpec{})
			a := edge.agent(ctx).SetBootstrap(ctx, bootstrap).Start()
			m := ready(ctx, a.WaitForMember(ctx, hub, namespace))
			hub.Edit(ctx, m, func() { m.Labels = map[string]string{"example.com/theirs": "kept"} })
			account := string(a.State(ctx).Data["namespace"])
			objects := func() (names []string) {
				for _, list := range []client.ObjectList{
					&corev1.SecretList{},
					&corev1.ConfigMapList{},
					&corev1.ServiceAccountList{},
					&corev1.NamespaceList{},
				} {
					Expect(hub.List(ctx, list, client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy})).To(Succeed())
					for _, item := range rig.Must(meta.ExtractList(list)) {
						object := item.(client.Object)
						if object.GetLabels()[v1alpha1.LabelName] == m.Name || object.GetLabels()[v1alpha1.LabelAccount] == account {
							names = append(names, object.GetName())
						}
					}
				}
				return names
			}
			once := objects()
			Expect(once).NotTo(BeEmpty())

			for range 100 {
				Eventually(ctx, registrations).WithArguments(bootstrap).WithPolling(5 * time.Millisecond).Should(BeEmpty())
				a.Stop()
				state := a.State(ctx)
				edge.Edit(ctx, state, func() { state.Data = map[string][]byte{"key": state.Data["key"]} })
				a.SetBootstrap(ctx, bootstrap).Start()
				Eventually(ctx, a.State).WithPolling(5 * time.Millisecond).Should(HaveField("Data", HaveKey(join.KeyAgentKubeconfig)))
			}
			Expect(objects()).To(Equal(once))
			Expect(members(ctx)).To(ConsistOf(HaveField("Labels", HaveKey("example.com/theirs"))))

			edge.WaitForGone(ctx, a.BootstrapSecret(bootstrap))
			leave(ctx, m)
			Eventually(ctx, objects).Should(BeEmpty())
		},
	)
}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (s roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) { return s(request) }

func registrations(ctx context.Context, of join.Bootstrap) ([]v1alpha1.ClusterRegistration, error) {
	var list v1alpha1.ClusterRegistrationList
	err := hub.List(ctx, &list, client.InNamespace(of.Namespace))
	return list.Items, err
}
