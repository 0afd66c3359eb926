//go:build e2e

// Package bench measures Tenon in the sandbox. It reports times but never asserts on them, because they depend on the
// machine.
package bench

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"testing"
	"text/tabwriter"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

const runs = 5

var (
	cluster *rig.Cluster
	// bare is the time that a plain kube-apiserver takes to start. Other times are also reported as multiples of it, so
	// that they can be compared between machines.
	bare  time.Duration
	table []row
)

type row struct{ what, figure, ratio, target string }

func TestBench(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Benchmarks")
	if cluster == nil {
		return
	}

	fmt.Printf("\nKubernetes %s, %d cores\n\n", cluster.Version, runtime.NumCPU())
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	for _, r := range slices.Insert(table, 0, row{"MEASURE", "RESULT", "BARE STARTS", "TARGET"}) {
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\n", r.what, r.figure, r.ratio, r.target)
	}
	if err := out.Flush(); err != nil {
		t.Error(err)
	}
}

var _ = BeforeSuite(func(ctx context.Context) {
	cluster = rig.Connect(ctx)
	cluster.DefaultDataStore().WaitForReady(ctx)
	// Until its stock is full, the operator uses a fifth of a core.
	waitForFullKeyStock(ctx)
	bare = median(ctx, bareStart)
	recordTime(fmt.Sprintf("A bare kube-apiserver, until /readyz (median of %d)", runs), bare, "")
})

var _ = JustAfterEach(func(ctx context.Context) { cluster.ReportFailure(ctx) })

// The fleet and hub benchmarks each run last in a sandbox of their own, because their clean-up keeps the machine busy.
// The moves have their own sandbox too, because they read the operator's peak memory.
var _ = Describe("Tenon", func() {
	It("starts a tenant", func(ctx context.Context) {
		what := fmt.Sprintf("Apply, until the admin kubeconfig reads the default ServiceAccount (median of %d)", runs)
		recordTime(what, median(ctx, tenantStart), "1.5 bare starts")
	})
	It("wakes a tenant", measureWake)
	It("hands out a pool's tenants", measureClaim)
	It("rotates beside dead tenants", measureIsolation)
	It("provisions a fleet", measureFleet)
	It("runs idle tenants", Label("density"), measureIdle)
	It("runs forty tenants", Label("density"), measureDensity)
	It("backs up a tenant", Label("data"), measureBackup)
	It("adds little to a write's latency", Label("isolation"), measureProxy)
	It("protects a tenant from a noisy neighbour", Label("isolation"), measureNoisyNeighbour)
	It("registers clusters, and delivers a Work to them", Label("hub"), measureHub)
})

// withAddons enables CoreDNS and kube-proxy, which nearly every real tenant has.
func withAddons(spec *v1alpha1.TenantControlPlaneSpec) {
	spec.Addons = v1alpha1.Addons{CoreDNS: &v1alpha1.CoreDNSSpec{}, KubeProxy: &v1alpha1.AddonSpec{}}
}

func median(ctx context.Context, measure func(context.Context) time.Duration) time.Duration {
	var times []time.Duration
	for range runs {
		times = append(times, measure(ctx).Round(time.Millisecond))
	}
	AddReportEntry("runs", fmt.Sprint(times))
	slices.Sort(times)
	return times[runs/2]
}

func recordTime(what string, took time.Duration, target string) {
	record(row{what, fmt.Sprintf("%.2f s", took.Seconds()), fmt.Sprintf("%.1f", took.Seconds()/bare.Seconds()), target})
}

func recordCount(what string, count float64, target string) {
	record(row{what: what, figure: fmt.Sprintf("%.4g", count), target: target})
}

// record adds a row to the table. It also prints the figure at once, because the table is printed only at the end.
func record(r row) {
	table = append(table, r)
	GinkgoWriter.Printf("%s: %s\n", r.what, r.figure)
}
