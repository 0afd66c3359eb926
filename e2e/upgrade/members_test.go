//go:build e2e

package upgrade

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/testing/rig"
)

// memberLabel is set to the member's name, so that a Work can select a single member.
const memberLabel = "example.com/member"

// member is a tenant that is registered with the hub under its own name, and the Work that is meant for it.
type member struct {
	*v1alpha1.MemberCluster
	tenant    *rig.Tenant
	ownWork   *v1alpha1.Work
	stopAgent func()
}

func memberOf(tenant *rig.Tenant) member {
	named := metav1.ObjectMeta{Namespace: tenant.Namespace, Name: tenant.Name}
	return member{MemberCluster: &v1alpha1.MemberCluster{ObjectMeta: named}, tenant: tenant, ownWork: &v1alpha1.Work{ObjectMeta: named}}
}

// joinByAgent registers a tenant with the join manifest that the first release prints. The tenant has no node, so the
// agent runs as a local process instead of a pod.
func joinByAgent(ctx context.Context, tenant *rig.Tenant) member {
	GinkgoHelper()
	waitForQuotaController(ctx)
	manifest := run(ctx, "", "tenon", "cluster", "token",
		"--namespace", tenant.Namespace, "--cluster-name", tenant.Name, "--label", memberLabel+"="+tenant.Name)
	run(ctx, manifest, "kubectl", "--kubeconfig", tenant.KubeconfigFile(ctx), "apply", "--filename=-")
	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: join.AgentName}}
	tenant.AsCluster(ctx).Remove(ctx, deployment)
	joined := memberOf(tenant)
	joined.stopAgent = startAgent(ctx, "tenon", tenant)
	return joined
}

// waitForQuotaController waits until Kubernetes' quota controller counts ClusterRegistrations. It discovers the kind
// within 30 seconds of the installation. If a JoinToken is created before that, the first release refuses agents for
// five minutes.
func waitForQuotaController(ctx context.Context) {
	GinkgoHelper()
	const registrations = "count/clusterregistrations.tenon.dev"
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.NewNamespace(ctx), Name: "trial"}}
	Expect(cluster.Create(ctx, quota)).To(Succeed())
	var limit int64
	Eventually(ctx, func() corev1.ResourceList {
		// The controller counts again when the limit changes.
		limit++
		cluster.Edit(ctx, quota, func() {
			quota.Spec.Hard = corev1.ResourceList{registrations: *resource.NewQuantity(limit, resource.DecimalSI)}
		})
		return quota.Status.Used
	}).Should(HaveKey(BeEquivalentTo(registrations)))
}

func startAgent(ctx context.Context, program string, tenant *rig.Tenant) (stop func()) {
	GinkgoHelper()
	return rig.Start(program, "agent", "--kubeconfig", tenant.KubeconfigFile(ctx))
}

// shop is a Namespace that a Work delivers, and then drops.
const shop = "shop"

var shopManifest = runtime.RawExtension{Raw: fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": %q}}`, shop)}

// deliver puts one ConfigMap, and any other manifests, into the member's Work.
// It waits until the member has that ConfigMap and no earlier one.
func (m member) deliver(ctx context.Context, name string, others ...runtime.RawExtension) {
	GinkgoHelper()
	cluster.WaitForReady(ctx, m.MemberCluster)
	manifest := fmt.Appendf(nil,
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q, "labels": {"delivered": "yes"}}}`, name)
	rig.Must(controllerutil.CreateOrPatch(ctx, cluster, m.ownWork, func() error {
		m.ownWork.Spec.ClusterSelector.MatchLabels = map[string]string{memberLabel: m.Name}
		m.ownWork.Spec.Manifests = append([]runtime.RawExtension{{Raw: manifest}}, others...)
		return nil
	}))
	Eventually(ctx, m.tenant.Client(ctx).CoreV1().ConfigMaps(metav1.NamespaceDefault).List).
		WithArguments(metav1.ListOptions{LabelSelector: "delivered"}).
		Should(HaveField("Items", ConsistOf(HaveField("Name", name))))
	cluster.WaitForReady(ctx, m.ownWork)
	Expect(m.ownWork.Status.Applied).To(BeEquivalentTo(1))
}

// expectOldAgentToGetWhatItUnderstands delivers a Work with a value, and then gives that Work a rollout, which needs health reports.
func (m member) expectOldAgentToGetWhatItUnderstands(ctx context.Context) {
	GinkgoHelper()
	manifest := []byte(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "${name}"}}`)
	w := &v1alpha1.Work{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: "with-values"},
		Spec: v1alpha1.WorkSpec{
			ClusterSelector: m.ownWork.Spec.ClusterSelector,
			Manifests:       []runtime.RawExtension{{Raw: manifest}},
			TargetNamespace: metav1.NamespacePublic,
			Values:          v1alpha1.Values{"name": "first"},
			DeletionPolicy:  v1alpha1.RemovalOrphan,
		},
	}
	Expect(cluster.Create(ctx, w)).To(Succeed())
	cluster.WaitForReady(ctx, w)
	Expect(meta.FindStatusCondition(w.Status.Conditions, v1alpha1.ConditionHealthy).Reason).To(Equal("AgentOutdated"))

	cluster.Edit(ctx, w, func() { w.Spec.Values["name"], w.Spec.Rollout = "second", &v1alpha1.WorkRollout{BatchSize: 1} })
	cluster.WaitForCondition(ctx, w, v1alpha1.ConditionStalled, "AgentOutdated")
	Expect(m.tenant.Client(ctx).CoreV1().ConfigMaps(metav1.NamespacePublic).List(ctx, metav1.ListOptions{})).
		To(HaveField("Items", And(ContainElement(HaveField("Name", "first")), Not(ContainElement(HaveField("Name", "second"))))))
	cluster.Remove(ctx, w)
	cluster.WaitForGone(ctx, w)
}

// expectShopRemovalToStall takes the Namespace out of the member's Work. The member's old agent would delete the
// Namespace, so the Work must stall and the Namespace must stay.
func (m member) expectShopRemovalToStall(ctx context.Context) {
	GinkgoHelper()
	cluster.Edit(ctx, m.ownWork, func() { m.ownWork.Spec.Manifests = m.ownWork.Spec.Manifests[:1] })
	cluster.WaitForCondition(ctx, m.ownWork, v1alpha1.ConditionStalled, "AgentOutdated")
	m.expectShop(ctx)
}

// expectShopLeftBehind asserts that the Namespace still exists after the Work has dropped it, and that the Work reports
// so.
func (m member) expectShopLeftBehind(ctx context.Context) {
	GinkgoHelper()
	Expect(m.ownWork.Status.LeftBehind).To(ConsistOf(HaveField("Object", "Namespace "+shop)))
	m.expectShop(ctx)
}

func (m member) expectShop(ctx context.Context) {
	GinkgoHelper()
	Expect(m.tenant.Client(ctx).CoreV1().Namespaces().Get(ctx, shop, metav1.GetOptions{})).
		To(HaveField("Status.Phase", corev1.NamespaceActive))
}
