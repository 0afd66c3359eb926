//go:build e2e

package bench

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

// Each spec moves one serving tenant along a route, and together the routes have all nine pairs of drivers. A second store of a
// driver ends in 2.
var _ = Describe("A move", Label("move"), func() {
	routes := map[string][]string{
		"between drivers": {"PostgreSQL", "MySQL", "etcd", "MySQL", "PostgreSQL", "etcd"},
		"within a driver": {"etcd2", "PostgreSQL", "PostgreSQL2", "MySQL", "MySQL2"},
	}
	for _, keys := range []int{10_000, 100_000} {
		for _, name := range []string{"between drivers", "within a driver"} {
			It(fmt.Sprintf("of %d keys %s", keys, name), func(ctx context.Context) { measureMoves(ctx, keys, routes[name]) })
		}
	}
})

func measureMoves(ctx context.Context, keys int, route []string) {
	stores := map[string]*rig.DataStore{"etcd": cluster.DefaultDataStore()}
	for _, name := range route {
		if stores[name] == nil {
			stores[name] = newStore(ctx, name)
		}
	}
	tenant := newFilledTenant(ctx, keys)
	DeferCleanup(tenant.EnsureDeleted)

	from := "etcd"
	for _, to := range route {
		start, longestPause := time.Now(), probeWrites(ctx, tenant)
		tenant.Set(ctx, rig.On(stores[to]))
		Eventually(ctx, func() v1alpha1.DataStatus {
			Expect(cluster.Read(ctx, tenant.TenantControlPlane)).To(Succeed())
			return tenant.Status.Data
		}).WithTimeout(10 * time.Minute).Should(And(HaveField("DataStore", stores[to].Name), HaveField("Step", BeEmpty())))
		took, pause := time.Since(start), longestPause()
		recordTime(fmt.Sprintf("The pause in writes, in a move of %d keys from %s to %s that takes %.0f s", keys, from, to, took.Seconds()),
			pause, "4 bare starts")
		from = to
	}
	recordCount("The operator's peak memory, in MiB", cluster.OperatorPeakMemory(ctx)/mebibyte, "150")
}

func newStore(ctx context.Context, name string) *rig.DataStore {
	if driver := v1alpha1.Driver(strings.TrimSuffix(name, "2")); driver.SQL() {
		return cluster.NewSQLStore(ctx, driver).DataStore
	}
	store := cluster.NewDataStore(ctx, v1alpha1.DataStoreSpec{Managed: &v1alpha1.ManagedEtcd{Replicas: 1}})
	store.WaitForReady(ctx)
	return store
}

// withRoom gives a tenant a quota that holds the largest benchmark.
func withRoom(spec *v1alpha1.TenantControlPlaneSpec) {
	spec.Storage.Quota = new(resource.MustParse("1Gi"))
}

// probeWrites keeps writing to a tenant through its Service. The function that it returns waits for one more write,
// and returns the longest time between two that were acknowledged.
func probeWrites(ctx context.Context, tenant *rig.Tenant) (longestPause func() time.Duration) {
	GinkgoHelper()
	api := rig.NewPlainClient(tenant.Config(ctx, v1alpha1.KeyAdminConf), dialTimeout)
	write := func() error {
		// A request to a pod that has just been killed may get no answer.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return api.Do(ctx, http.MethodPost, "/api/v1/namespaces/default/configmaps", `{"metadata": {"generateName": "probe-"}}`)
	}
	Eventually(ctx, write).Should(Succeed())
	var (
		longest time.Duration
		probing sync.WaitGroup
	)
	until, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	probing.Go(func() {
		for last, done := time.Now(), false; !done && ctx.Err() == nil; time.Sleep(pollInterval) {
			isLast := until.Err() != nil
			if write() == nil {
				longest, last, done = max(longest, time.Since(last)), time.Now(), isLast
			}
		}
	})
	return func() time.Duration {
		stop()
		probing.Wait()
		return longest
	}
}
