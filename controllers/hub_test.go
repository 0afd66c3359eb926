package controllers_test

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/enrollment"
	"tenon.dev/tenon/internal/testing/charttest"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

type member = *v1alpha1.MemberCluster

// These subjects cover the hub's kinds. The end-to-end tests cover what a real agent or member cluster does.
var (
	joinToken = subject{name: "a JoinToken", rootless: true, create: func(ctx context.Context, w *world) *owner {
		return w.add(ctx, &v1alpha1.JoinToken{ObjectMeta: w.named("demo")})
	}}
	directMember = subject{name: "a Direct member", rootless: true, create: func(ctx context.Context, w *world) *owner {
		return w.imported(ctx, v1alpha1.ModeDirect)
	}}
	agentMember = subject{name: "a member with an agent", rootless: true, create: func(ctx context.Context, w *world) *owner {
		o := w.imported(ctx, v1alpha1.ModeAgent)
		edit(ctx, o.object.(member), func(m member) { m.Spec.PublicKey = newAgentKey() })
		o.admitsAgent(ctx)
		o.pass(ctx)
		agentNamespace := o.privateNamespace(ctx)
		clusterID := read(ctx, o.object.(member)).Spec.ClusterID
		report := must(join.Report{Credential: "first", Facts: fleet.Facts{ClusterID: clusterID}}.Encode())
		edit(ctx, &corev1.ConfigMap{ObjectMeta: agentNamespace.ObjectMeta(join.ReportName)}, func(stored *corev1.ConfigMap) {
			stored.Data = map[string]string{join.ReportName: report}
		})
		beat := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"holderIdentity": "agent"}}`))
		lease := &coordinationv1.Lease{ObjectMeta: agentNamespace.ObjectMeta(join.HeartbeatName)}
		Expect(cluster.Patch(ctx, lease, beat, client.FieldOwner(join.AgentName))).To(Succeed())
		return o
	}}
	hostedMember = subject{name: "a hosted member", rootless: true, costly: true, create: func(ctx context.Context, w *world) *owner {
		w.runPods().tenant(ctx, "host", replicas(1)).settles(ctx)
		spec := v1alpha1.MemberClusterSpec{Hosted: &v1alpha1.HostedSource{Name: "host"}}
		return w.add(ctx, &v1alpha1.MemberCluster{ObjectMeta: w.named("demo"), Spec: spec})
	}}
	answeredRegistration = subject{name: "a ClusterRegistration", childless: true, costly: true, create: createAnsweredRegistration}
	unmatchedWork        = subject{name: "a Work", childless: true, create: func(ctx context.Context, w *world) *owner {
		return w.add(ctx, &v1alpha1.Work{ObjectMeta: w.named("demo"), Spec: w.withChart(ctx)})
	}}
	unmatchedClusterWork = subject{name: "a ClusterWork", childless: true, create: func(ctx context.Context, w *world) *owner {
		nowhere := metav1.LabelSelector{MatchLabels: labels.Set{corev1.LabelMetadataName: w.namespace}}
		spec := v1alpha1.ClusterWorkSpec{NamespaceSelector: nowhere, WorkSpec: w.withChart(ctx)}
		return w.add(ctx, &v1alpha1.ClusterWork{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: spec})
	}}
)

// withChart starts a registry, and returns the spec of a Work with a chart from it.
func (w *world) withChart(ctx context.Context) v1alpha1.WorkSpec {
	registry := charttest.StartRegistry("127.0.0.1")
	registry.Push("1.0.0", charttest.Shop().Archive("1.0.0"))
	login := &v1alpha1.LocalSecret{Name: create(ctx, &corev1.Secret{ObjectMeta: w.named("registry"), Data: registry.PullSecret()}).Name}
	return v1alpha1.WorkSpec{Helm: &v1alpha1.HelmChart{Chart: registry.Chart(), Version: "1.0.0", PullSecretRef: login}}
}

func createAnsweredRegistration(ctx context.Context, w *world) *owner {
	request := &v1alpha1.ClusterRegistration{Spec: v1alpha1.ClusterRegistrationSpec{PublicKey: newAgentKey(), ClusterID: "id"}}
	tokenSpec := v1alpha1.JoinTokenSpec{ClusterName: "demo"}
	token := w.add(ctx, &v1alpha1.JoinToken{ObjectMeta: w.named("token"), Spec: tokenSpec}).settles(ctx)
	request.Namespace, request.Name = token.privateNamespace(ctx).Namespace(), join.Fingerprint(request.Spec.PublicKey)
	o := w.add(ctx, request)
	o.pass(ctx)
	(&owner{world: w, object: &v1alpha1.MemberCluster{ObjectMeta: w.named("demo")}}).reaches(ctx, fleet.AwaitingAgent)
	return o
}

func newAgentKey() v1alpha1.PublicKey {
	return sealing.PublicKeyOf(must(ecdh.X25519().GenerateKey(rand.Reader)))
}

// ownLogin is a login to the management cluster, which the specs also use as a member cluster.
func ownLogin() fleet.Login {
	return fleet.Login{
		Server:      clusterConfig.Host,
		CA:          clusterConfig.CAData,
		Certificate: clusterConfig.CertData,
		Key:         clusterConfig.KeyData,
	}
}

var hubSettings = enrollment.Settings{
	AgentImage: "localhost/agent",
	Address:    func() (fleet.Login, error) { return ownLogin().WithToken(""), nil },
}

// imported creates a MemberCluster that imports the management cluster by its kubeconfig.
func (w *world) imported(ctx context.Context, mode v1alpha1.Mode) *owner {
	GinkgoHelper()
	source := &v1alpha1.ImportedSource{Mode: mode}
	data := secrets.Data{"value": must(ownLogin().Kubeconfig("own"))}
	source.SecretRef.Name = create(ctx, &corev1.Secret{ObjectMeta: w.named("source"), Data: data}).Name
	return w.add(ctx, &v1alpha1.MemberCluster{ObjectMeta: w.named("demo"), Spec: v1alpha1.MemberClusterSpec{Imported: source}})
}

// admitsAgent reconciles an owner once so that it creates its JoinToken, and then reconciles that token until it is Ready.
func (o *owner) admitsAgent(ctx context.Context) *owner {
	GinkgoHelper()
	o.pass(ctx)
	token := &v1alpha1.JoinToken{ObjectMeta: o.named(enrollment.MemberJoinTokenKey(client.ObjectKeyFromObject(o.object)).Name)}
	DeferCleanup(func(ctx context.Context) { forceDelete(ctx, token) })
	(&owner{world: o.world, object: token}).reaches(ctx, reconciled)
	return o
}

// privateNamespace finds the namespace that the hub has made for this JoinToken or MemberCluster.
func (o *owner) privateNamespace(ctx context.Context) enrollment.PrivateNamespace {
	GinkgoHelper()
	ownerLabels := utilities.OwnerLabels(kindOf(o.object), o.object.GetName())
	selector := labels.Merge(ownerLabels, labels.Set{v1alpha1.LabelNamespace: o.object.GetNamespace()})
	spaces := must(enrollment.FindPrivateNamespaces(ctx, cluster, selector))
	Expect(spaces).To(HaveLen(1))
	return spaces[0]
}

var _ = Describe("An agent's credential", func() {
	It("is renewed daily, and an earlier one lasts 31 days unless the agent has switched", func(ctx context.Context) {
		o := agentMember.settled(ctx)
		tokenSecrets := func() []corev1.Secret {
			return must(o.privateNamespace(ctx).Tokens(v1alpha1.ResourceAgentCredential).Secrets(ctx, cluster))
		}
		first := tokenSecrets()[0]
		for range 30 {
			o.advance(day)
			o.settles(ctx)
		}
		Expect(tokenSecrets()).To(And(HaveLen(31), ContainElement(HaveField("UID", first.UID))))
		o.advance(day)
		o.settles(ctx)
		Expect(tokenSecrets()).NotTo(ContainElement(HaveField("UID", first.UID)))
	})
})

var _ = Describe("A JoinToken", func() {
	It("asks to be woken when it expires, and then takes its account away", func(ctx context.Context) {
		const ttl = 2 * time.Minute
		w := newWorld(ctx)
		spec := v1alpha1.JoinTokenSpec{TTL: &metav1.Duration{Duration: ttl}}
		o := w.add(ctx, &v1alpha1.JoinToken{ObjectMeta: w.named("demo"), Spec: spec}).settles(ctx)
		account := &corev1.ServiceAccount{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.AgentsNamespace, Name: o.privateNamespace(ctx).Namespace()},
		}
		Expect(o.pass(ctx).RequeueAfter).To(Equal(ttl))

		o.advance(ttl - time.Second)
		Expect(o.settles(ctx).secrets(ctx)).To(HaveLen(1))
		Expect(exists(ctx, account)).To(BeTrue())
		o.advance(time.Second)
		Expect(o.resting(fleet.Expired).settles(ctx).secrets(ctx)).To(BeEmpty())
		Expect(exists(ctx, account)).To(BeFalse())
	})

	It("changes its quota until the quota controller, to which the kind is new, has counted it", func(ctx context.Context) {
		const count = "count/clusterregistrations.tenon.dev"
		o := joinToken.settled(ctx)
		quota := read(ctx, &corev1.ResourceQuota{ObjectMeta: o.privateNamespace(ctx).ObjectMeta("registrations")})
		limit := func() int64 { return read(ctx, quota).Spec.Hard.Name(count, resource.DecimalSI).Value() }
		asked := limit()

		quota.Status.Hard = quota.Spec.Hard
		Expect(cluster.Status().Update(ctx, quota)).To(Succeed())
		for range 3 {
			Expect(o.settles(ctx).condition(ctx, v1alpha1.ConditionReconciling).Reason).To(Equal("QuotaNotCounted"))
			last := limit()
			o.advance(3 * time.Second)
			o.settles(ctx)
			Expect(limit()).To(And(Not(Equal(last)), BeElementOf(asked, asked+1)))
		}

		quota.Status.Used = corev1.ResourceList{count: resource.MustParse("0")}
		Expect(cluster.Status().Update(ctx, quota)).To(Succeed())
		Expect(o.settles(ctx).condition(ctx, v1alpha1.ConditionReconciling)).To(BeZero())
		Expect(limit()).To(Equal(asked))
		isQuiet(ctx, o)
	})
})

func registrationShowcase() showcase {
	made := func(s view) member { return read(s.ctx, &v1alpha1.MemberCluster{ObjectMeta: s.o.named("demo")}) }
	prepare := func(context.Context, *world) func(tenant) { return replicas(0) }
	return showcase{name: "a tenant in this hub", atRest: "JoinTokenNotReady", prepare: prepare, fields: []field{
		isCopied("registration.labels", "{tier: gold}", func(s view) map[string]string { return made(s).Labels }),
		isCopied("registration.mode", "Agent", func(s view) v1alpha1.Mode { return made(s).Spec.Hosted.Mode }),
	}}
}

func otherHubShowcase() showcase {
	prepare := func(ctx context.Context, w *world) func(tenant) {
		create(ctx, &corev1.Secret{
			ObjectMeta: w.named("other"),
			StringData: map[string]string{"values": "{server: 'https://hub.example.com', token: t, namespace: space}"},
		})
		return set("registration.mode", "Agent")
	}
	return showcase{name: "a tenant in another hub", atRest: reconciled, prepare: prepare, fields: []field{
		gives("registration.hubSecretRef.name", "other",
			func(s view) secrets.Data { return s.o.secret(s.ctx, v1alpha1.ResourceAgentBootstrap).Data },
			HaveKeyWithValue("server", BeEquivalentTo("https://hub.example.com"))),
	}}
}
