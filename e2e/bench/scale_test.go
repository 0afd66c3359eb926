//go:build e2e

package bench

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

const (
	largeFleet = 1000
	mebibyte   = 1 << 20
)

// measureScale adds to the existing tenants of measureFleet until there are largeFleet of them. The argument each is the time
// that measureFleet took per tenant, with no key in stock.
func measureScale(ctx context.Context, namespace string, existing int, each time.Duration) {
	start := time.Now()
	for i := existing; i < largeFleet; i++ {
		t := &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprintf("tenant-%03d", i)}}
		t.Spec.Kubernetes.Version, t.Spec.ControlPlane.Deployment.Replicas = cluster.Version, new(int32(0))
		withAddons(&t.Spec)
		Expect(cluster.Create(ctx, t)).To(Succeed())
	}
	Eventually(ctx, func() int {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("DeploymentList"))
		Expect(cluster.List(ctx, list, client.InNamespace(namespace), client.Limit(1))).To(Succeed())
		return 1 + int(ptr.Deref(list.RemainingItemCount, 0))
	}).WithTimeout(20 * time.Minute).WithPolling(time.Second).Should(Equal(largeFleet))
	slowdown := time.Since(start).Seconds() / float64(largeFleet-existing) / each.Seconds()
	recordCount(fmt.Sprintf("Time per tenant up to %d, over that of those %d", largeFleet, fleetSize), slowdown, "1.3")

	waitForChecked(ctx, namespace)
	requestsUntilQuiet(ctx, rig.StartAudit())
	recordCount("Operator memory with those, in MiB", cluster.OperatorMetric(ctx, "process_resident_memory_bytes", "")/mebibyte, "250")

	audit := rig.StartAudit()
	restart := func(ctx context.Context) time.Duration {
		requestsUntilQuiet(ctx, rig.StartAudit())
		start := time.Now()
		operatorPods := client.MatchingLabels{"app.kubernetes.io/component": "manager"}
		Expect(cluster.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(v1alpha1.DefaultNamespace), operatorPods)).To(Succeed())
		waitForChecked(ctx, namespace)
		return time.Since(start)
	}
	recordTime(fmt.Sprintf("A restart of both operator pods, until all are checked (median of %d)", runs), median(ctx, restart), "15 s")
	writes := slices.DeleteFunc(requestsUntilQuiet(ctx, audit), func(r rig.Request) bool {
		return !r.Writes() || r.ObjectRef.Resource == "events"
	})
	recordCount("Management API writes in those, Events aside", float64(len(writes)), "0")
	recordCount("The operator's peak memory since the last, in MiB", cluster.OperatorPeakMemory(ctx)/mebibyte, "250")

	recordTime(fmt.Sprintf("A leader's clean exit, until the standby has reconciled an edit (median of %d)", runs),
		median(ctx, func(ctx context.Context) time.Duration { return timeTakeover(ctx, namespace) }), "3 s")
}

// timeTakeover stops the leader, and edits a tenant as soon as the leader's process has gone.
func timeTakeover(ctx context.Context, namespace string) time.Duration {
	waitForChecked(ctx, namespace)
	rig.Kubectl(ctx, "rollout", "status", "--namespace", v1alpha1.DefaultNamespace, "deployment/tenon")
	requestsUntilQuiet(ctx, rig.StartAudit())

	cluster.StopLeader(ctx)
	start := time.Now()
	tenant := &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "tenant-500"}}
	cluster.Edit(ctx, tenant, func() { tenant.Spec.WritePermissions.BlockUpdate = !tenant.Spec.WritePermissions.BlockUpdate })
	Eventually(ctx, func() (int64, error) {
		err := cluster.Read(ctx, tenant)
		return tenant.Status.ObservedGeneration, err
	}).WithPolling(pollInterval).Should(Equal(tenant.Generation))
	return time.Since(start)
}

// waitForChecked waits until the leader has found every tenant Ready. A scrape costs the leader a fifth of a second, so
// the more tenants are left, the longer the pause between scrapes.
func waitForChecked(ctx context.Context, namespace string) {
	GinkgoHelper()
	Eventually(ctx, func() float64 {
		left := largeFleet - cluster.OperatorMetric(ctx, "tenon_ready", `namespace="`+namespace+`"`)
		time.Sleep(time.Duration(left) * 6 * time.Millisecond)
		return left
	}).WithPolling(250 * time.Millisecond).Should(BeZero())
}

// measureIsolation times a rotation twice: alone, and beside twenty unresponsive tenants. Their pods claim to be ready,
// but their Services accept connections and never answer.
func measureIsolation(ctx context.Context) {
	namespace := newNamespace(ctx)
	healthy := cluster.NewTenant(ctx, namespace, "healthy", rig.Replicas(1))
	healthy.WaitForReady(ctx)
	rotation := func() time.Duration {
		start := time.Now()
		healthy.Tenon(ctx, "rotate", v1alpha1.ResourceAPIServerCertificate)
		return time.Since(start)
	}
	alone := rotation()

	unresponsive := rig.Must(net.Listen("tcp", net.JoinHostPort(cluster.NodeIP, "0")))
	defer unresponsive.Close()
	port := int32(unresponsive.Addr().(*net.TCPAddr).Port)
	var dead []*rig.Tenant
	for i := range 20 {
		t := cluster.NewTenant(ctx, namespace, fmt.Sprint("dead-", i), rig.Replicas(1), func(spec *v1alpha1.TenantControlPlaneSpec) {
			spec.ControlPlane.Deployment.NodeSelector = map[string]string{"no": "node"}
		})
		Expect(cluster.Create(ctx, &discoveryv1.EndpointSlice{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: namespace,
				Name:      t.Name,
				Labels:    map[string]string{discoveryv1.LabelServiceName: t.Name},
			},
			AddressType: discoveryv1.AddressTypeIPv4,
			Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{cluster.NodeIP}}},
			Ports:       []discoveryv1.EndpointPort{{Name: new("kube-apiserver"), Port: new(port)}},
		})).To(Succeed())
		dead = append(dead, t)
	}
	for _, t := range dead {
		Eventually(ctx, t.Pods).Should(HaveLen(1))
		markReady := client.RawPatch(types.StrategicMergePatchType,
			[]byte(`{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`))
		Expect(cluster.Status().Patch(ctx, &t.Pods(ctx)[0], markReady)).To(Succeed())
	}
	for _, t := range dead {
		cluster.WaitForCondition(ctx, t.TenantControlPlane, v1alpha1.ConditionReconciling, "APIUnreachable")
	}
	recordTime("A rotation, until the pods are replaced", alone, "")
	recordCount("The same beside 20 tenants that never answer, over that", rotation().Seconds()/alone.Seconds(), "2")
	cluster.Remove(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	cluster.WaitForGone(ctx, healthy.TenantControlPlane)
}
