//go:build e2e

package bench

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/testing/rig"
)

const (
	fleetSize = 100
	// quietPeriod is how long the operator must send no request before it counts as finished.
	quietPeriod = 3 * time.Second
)

// createFleet creates tenants with zero replicas, and returns the time until all have their Deployment. It then waits until they are Ready.
func createFleet(ctx context.Context, namespace string, first, count int) (_ time.Duration, fleet []*rig.Tenant) {
	var existing appsv1.DeploymentList
	Expect(cluster.List(ctx, &existing, client.InNamespace(namespace), client.Limit(1))).To(Succeed())
	fromNow := &client.ListOptions{Namespace: namespace, Raw: &metav1.ListOptions{ResourceVersion: existing.ResourceVersion}}
	deployments := rig.Must(cluster.Watch(ctx, &appsv1.DeploymentList{}, fromNow))
	defer deployments.Stop()
	allAdded := make(chan time.Time, 1)
	go func() {
		added := 0
		for event := range deployments.ResultChan() {
			if event.Type != watch.Added {
				continue
			}
			if added++; added == count {
				allAdded <- time.Now()
			}
		}
	}()

	start := time.Now()
	for i := first; i < first+count; i++ {
		fleet = append(fleet, cluster.NewTenant(ctx, namespace, fmt.Sprintf("tenant-%03d", i), rig.Replicas(0), withAddons))
	}
	var end time.Time
	Eventually(ctx, allAdded).Should(Receive(&end), "each tenant should get its Deployment")
	for _, tenant := range fleet {
		cluster.WaitForReady(ctx, tenant.TenantControlPlane)
	}
	return end.Sub(start), fleet
}

func keysInStock(ctx context.Context) float64 {
	return cluster.OperatorMetric(ctx, "tenon_service_account_keys_in_stock", "")
}

func waitForFullKeyStock(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, keysInStock).WithPolling(2 * time.Second).Should(BeEquivalentTo(keys.StockSize))
}

func measureFleet(ctx context.Context) {
	namespace := newNamespace(ctx)
	waitForFullKeyStock(ctx)
	audit := rig.StartAudit()
	took, fleet := createFleet(ctx, namespace, 0, fleetSize)
	recordTime(fmt.Sprintf("%d tenants at zero replicas, until all have their Deployment", fleetSize), took, "2.4 bare starts")

	writes := map[string]int{}
	var total float64
	for _, request := range requestsUntilQuiet(ctx, audit) {
		if request.Writes() && request.ObjectRef.Resource != "events" {
			writes[request.Verb+" "+request.ObjectRef.Resource]++
			total++
		}
	}
	Expect(writes).NotTo(BeEmpty(), "the audit log should show the operator's requests")
	AddReportEntry("writes", fmt.Sprint(writes))
	recordCount("Management API writes for each, Events aside", total/fleetSize, "25")

	edited := fleet[fleetSize/2]
	recordCount("Requests after a label edit on one of them", requestsAfterLabelling(ctx, edited.TenantControlPlane), "3")
	secret := edited.Secret(ctx, v1alpha1.ResourceAPIServerCertificate)
	recordCount("Requests after a label edit on one of their Secrets", requestsAfterLabelling(ctx, secret), "3")

	// The operator refills its stock only after a quiet period, which each new tenant starts again.
	created := fleetSize
	for left := int(keysInStock(ctx)); left > 0; left = int(keysInStock(ctx)) {
		createFleet(ctx, namespace, created, left+1)
		created += left + 1
	}
	took, _ = createFleet(ctx, namespace, created, fleetSize)
	recordTime(fmt.Sprintf("%d more, with no key in stock", fleetSize), took, "5.6 bare starts")

	measureScale(ctx, namespace, created+fleetSize, took/fleetSize)
}

func requestsAfterLabelling(ctx context.Context, object client.Object) float64 {
	GinkgoHelper()
	audit := rig.StartAudit()
	cluster.Edit(ctx, object, func() { object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"team": "blue"})) })
	return float64(len(requestsUntilQuiet(ctx, audit)))
}

func requestsUntilQuiet(ctx context.Context, audit rig.Audit) (requests []rig.Request) {
	GinkgoHelper()
	Eventually(ctx, func() int {
		before := len(audit.Requests())
		time.Sleep(quietPeriod)
		requests = audit.Requests()
		return len(requests) - before
	}).Should(BeZero(), "the operator should come to rest")
	return requests
}
