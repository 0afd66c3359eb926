//go:build e2e

package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

const (
	idleTenants  = 5
	denseTenants = 40
	// settleTime lets the work that follows a start come to an end.
	settleTime = 30 * time.Second
	// idleTime is the longest that Go waits between two garbage collections.
	idleTime = 2 * time.Minute
)

// startTenants creates tenants with one replica, all at once, and waits until they are Ready.
func startTenants(ctx context.Context, namespace string, count int) (tenants []*rig.Tenant) {
	for i := range count {
		tenants = append(tenants, cluster.NewTenant(ctx, namespace, fmt.Sprint("running-", i), rig.Replicas(1), withAddons))
	}
	Eventually(ctx, readyTenants).WithArguments(namespace).WithTimeout(10 * time.Minute).WithPolling(2 * time.Second).Should(HaveLen(count))
	return tenants
}

// readyTenants returns the time since which each Ready tenant has been Ready.
func readyTenants(ctx context.Context, namespace string) map[string]metav1.Time {
	var tenants v1alpha1.TenantControlPlaneList
	Expect(cluster.List(ctx, &tenants, client.InNamespace(namespace))).To(Succeed())
	since := map[string]metav1.Time{}
	for _, tenant := range tenants.Items {
		if meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionReady) {
			since[tenant.Name] = meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionReady).LastTransitionTime
		}
	}
	return since
}

func deleteTenants(ctx context.Context, tenants []*rig.Tenant) {
	for _, tenant := range tenants {
		cluster.Remove(ctx, tenant.TenantControlPlane)
	}
	for _, tenant := range tenants {
		cluster.WaitForGone(ctx, tenant.TenantControlPlane)
	}
}

// measureIdle charges the tenants with all the CPU time that the sandbox uses beyond what it used without them.
func measureIdle(ctx context.Context) {
	namespace := newNamespace(ctx)
	without := rig.Millicores(idleTime / 4)
	tenants := startTenants(ctx, namespace, idleTenants)
	time.Sleep(settleTime)
	waitForFullKeyStock(ctx)
	with := rig.Millicores(idleTime)

	var millicores, memory float64
	for _, program := range slices.Sorted(maps.Keys(with)) {
		each := (with[program] - without[program]) / idleTenants
		millicores += each
		GinkgoWriter.Printf("%6.1f millicores for each tenant in %s\n", each, program)
	}
	for _, tenant := range tenants {
		memory += rig.PrivateMemory(tenant.Pods(ctx)[0]) / idleTenants
	}
	recordCount("An idle tenant's CPU, with all that it causes, in millicores", millicores, "29")
	recordCount("An idle tenant's private memory, in MiB", memory/mebibyte, "200")
	deleteTenants(ctx, tenants)
}

func measureDensity(ctx context.Context) {
	operatorUsage := func() (memory, goroutines float64) {
		requestsUntilQuiet(ctx, rig.StartAudit())
		return cluster.OperatorMetric(ctx, "process_resident_memory_bytes", "") / mebibyte, cluster.OperatorMetric(ctx, "go_goroutines", "")
	}
	namespace := newNamespace(ctx)
	memory, goroutines := operatorUsage()

	start := time.Now()
	tenants := startTenants(ctx, namespace, denseTenants)
	recordTime(fmt.Sprintf("%d tenants that are created at once, until all are Ready", denseTenants), time.Since(start), "")
	time.Sleep(settleTime)
	before := readyTenants(ctx, namespace)
	var millicores, steady, restarts float64
	for _, used := range rig.Millicores(idleTime) {
		millicores += used
	}
	for name, since := range readyTenants(ctx, namespace) {
		if since.Time.Equal(before[name].Time) {
			steady++
		}
	}
	for _, pod := range cluster.Pods(ctx, namespace, nil) {
		for _, container := range pod.Status.ContainerStatuses {
			restarts += float64(container.RestartCount)
		}
	}
	recordCount("Of those, the tenants that then stay Ready for two minutes", steady, fmt.Sprint(denseTenants))
	recordCount("Restarts of their containers since they were created", restarts, "0")
	recordCount("The whole sandbox's CPU in those two minutes, in millicores", millicores, "")

	memoryAfter, goroutinesAfter := operatorUsage()
	recordCount("Operator memory per running tenant, in MiB", (memoryAfter-memory)/denseTenants, "1")
	recordCount("Operator goroutines per running tenant", (goroutinesAfter-goroutines)/denseTenants, "5")
	deleteTenants(ctx, tenants)
}
