//go:build e2e

// Package fleet_test tests the hub, and uses tenants as its member clusters. Most agents run inside the test process.
// Each has its own namespace and cluster ID, so that many can share one tenant.
package fleet_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/testing/rig"
)

type member = *v1alpha1.MemberCluster

// remote is a tenant that acts as a member cluster.
type remote struct {
	*rig.Cluster
	tenant *rig.Tenant
	admin  fleet.Login
}

var (
	hub *rig.Cluster
	// edge has a node. capped limits the lifetime of service-account tokens to an hour, and is also a second hub.
	edge, capped remote
	// namespace is the running spec's namespace on the hub.
	namespace string
	// silent is a member whose agent was stopped when the suite began.
	silent member
	// shortLived is a JoinToken that expires a minute into the suite. expired is the content of its bootstrap Secret.
	shortLived *v1alpha1.JoinToken
	expired    join.Bootstrap
)

func TestFleet(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Fleet")
}

var _ = BeforeSuite(func(ctx context.Context) {
	hub = rig.Connect(ctx)
	namespace = hub.NewNamespace(ctx)
	edge.tenant = hub.NewTenant(ctx, namespace, "edge", rig.Replicas(1), func(spec *v1alpha1.TenantControlPlaneSpec) {
		spec.Addons.KubeProxy = &v1alpha1.AddonSpec{}
	})
	capped.tenant = hub.NewTenant(ctx, namespace, "capped", rig.Replicas(1), func(spec *v1alpha1.TenantControlPlaneSpec) {
		spec.ControlPlane.Deployment.ExtraArgs.APIServer = v1alpha1.Args{"--service-account-max-token-expiration=1h"}
	})
	for _, r := range []*remote{&edge, &capped} {
		r.tenant.WaitForReady(ctx)
		r.Cluster = r.tenant.AsCluster(ctx)
		adminConf := r.tenant.Secret(ctx, v1alpha1.ResourceAdminKubeconfig).Data[v1alpha1.KeyAdminConf]
		r.admin = rig.Must(fleet.ParseKubeconfig(adminConf, "admin.conf"))
	}

	var stopped *rig.Agent
	stopped, silent = joined(ctx)
	stopped.Stop()
	shortLived, expired = hub.NewJoinToken(ctx, namespace, v1alpha1.JoinTokenSpec{TTL: &metav1.Duration{Duration: time.Minute}})

	edge.tenant.Join(ctx)
	kubeconfig := capped.tenant.KubeconfigFile(ctx)
	rig.Must(rig.Run(ctx, "", "kubectl", "--kubeconfig", kubeconfig, "apply", "--server-side", "-f", "../../config/crd"))
	rig.WaitForCRDs(ctx, "--kubeconfig", kubeconfig)
	rig.Start("tenon", "manager",
		"--kubeconfig", kubeconfig,
		"--leader-elect=false",
		"--default-datastore=false",
		"--metrics-bind-address=0",
		"--health-probe-bind-address=0",
	)
})

var _ = BeforeEach(func(ctx context.Context) { namespace = hub.NewNamespace(ctx) })

var _ = JustAfterEach(func(ctx context.Context) { hub.ReportFailure(ctx) })

var _ = Describe("The hub", func() {
	Describe("a pull join", pullSpecs)
	Describe("an agent's credential", credentialSpecs)
	Describe("a push join", pushSpecs)
	Describe("the inventory", inventorySpecs)
	Describe("Work", workSpecs)
	Describe("a rollout", rolloutSpecs)
	Describe("a ClusterWork", baselineSpecs)
	Describe("the diagnosis", diagnosisSpecs)
})

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (r remote) agent(ctx context.Context) *rig.Agent {
	GinkgoHelper()
	return rig.NewAgent(ctx, r.Cluster, r.tenant.Config(ctx, v1alpha1.KeyAdminConf))
}

// newBootstrap creates a JoinToken in the spec's namespace, and returns the content of its bootstrap Secret.
func newBootstrap(ctx context.Context, spec v1alpha1.JoinTokenSpec) join.Bootstrap {
	GinkgoHelper()
	_, bootstrap := hub.NewJoinToken(ctx, namespace, spec)
	return bootstrap
}

// joined starts a new agent on edge, and returns it with its MemberCluster once that is Ready.
func joined(ctx context.Context) (*rig.Agent, member) {
	GinkgoHelper()
	a := edge.agent(ctx).SetBootstrap(ctx, newBootstrap(ctx, v1alpha1.JoinTokenSpec{})).Start()
	return a, ready(ctx, a.WaitForMember(ctx, hub, namespace))
}

func create[T client.Object](ctx context.Context, in *rig.Cluster, object T) T {
	GinkgoHelper()
	Expect(in.Create(ctx, object)).To(Succeed())
	return object
}

// ready waits until an owner on the hub is Ready, and returns it.
func ready[T rig.Owner](ctx context.Context, owner T) T {
	GinkgoHelper()
	hub.WaitForReady(ctx, owner)
	return owner
}

// waitForFalse waits until a condition is False with the given reason, and returns the condition's message.
func waitForFalse(ctx context.Context, owner rig.Owner, condition, reason string) string {
	GinkgoHelper()
	Eventually(ctx, func() []metav1.Condition {
		Expect(hub.Read(ctx, owner)).To(Succeed())
		return owner.Report().Conditions
	}).Should(ContainElement(And(HaveField("Type", condition), HaveField("Status", metav1.ConditionFalse), HaveField("Reason", reason))))
	return meta.FindStatusCondition(owner.Report().Conditions, condition).Message
}

func members(ctx context.Context) []v1alpha1.MemberCluster {
	GinkgoHelper()
	var list v1alpha1.MemberClusterList
	Expect(hub.List(ctx, &list, client.InNamespace(namespace))).To(Succeed())
	return list.Items
}

// tenon runs a subcommand of `tenon cluster` in the spec's namespace.
func tenon(ctx context.Context, args ...string) (string, error) {
	return rig.Run(ctx, "", "tenon", append([]string{"cluster"}, append(args, "-n", namespace)...)...)
}

// importCluster stores a kubeconfig in a Secret on the hub, and creates a MemberCluster that imports it.
func importCluster(ctx context.Context, name string, kubeconfig []byte, source v1alpha1.ImportedSource) member {
	GinkgoHelper()
	source.SecretRef.Name = cmp.Or(source.SecretRef.Name, name+"-source")
	create(ctx, hub, &corev1.Secret{ObjectMeta: named(source.SecretRef.Name), Data: map[string][]byte{v1alpha1.KeyKubeconfig: kubeconfig}})
	return create(ctx, hub, &v1alpha1.MemberCluster{ObjectMeta: named(name), Spec: v1alpha1.MemberClusterSpec{Imported: &source}})
}

func kubeconfigOf(login fleet.Login) []byte { return rig.Must(login.Kubeconfig("test")) }

// loginIn reads the kubeconfig in one of a member's Secrets.
func loginIn(ctx context.Context, m member, handler string) fleet.Login {
	GinkgoHelper()
	return rig.Must(fleet.ParseKubeconfig(hub.Secret(ctx, m.Namespace, m.Name+"-"+handler).Data[v1alpha1.KeyKubeconfig], handler))
}

func open(login fleet.Login) *fleet.Cluster {
	GinkgoHelper()
	cluster := rig.Must(rig.Network.Open(login))
	DeferCleanup(cluster.Close)
	return cluster
}

// logIn checks that a login is accepted, with a request that every authenticated user may make.
func logIn(ctx context.Context, login fleet.Login) error {
	return join.Permissions{{Verb: "get", Path: "/version"}}.Review(ctx, open(login), "the test", nil)
}

var (
	beUnauthorized = MatchError(apierrors.IsUnauthorized, "IsUnauthorized")
	beForbidden    = MatchError(apierrors.IsForbidden, "IsForbidden")
)

func exists(ctx context.Context, in *rig.Cluster, object client.Object) bool {
	GinkgoHelper()
	err := in.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopyObject().(client.Object))
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

func leave(ctx context.Context, m member) {
	GinkgoHelper()
	hub.Remove(ctx, m)
	hub.WaitForGone(ctx, m)
}
