//go:build e2e

// Package operations tests what an administrator does with Tenon: installing, upgrading, monitoring and
// troubleshooting. The suite replaces the sandbox's operator, and ends by uninstalling Tenon.
package operations

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

var (
	cluster *rig.Cluster
	// tenant has every addon, and serves until the last spec.
	tenant *rig.Tenant
)

func TestOperations(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Operations")
}

var _ = BeforeSuite(func(ctx context.Context) {
	cluster = rig.Connect(ctx)
	namespace := cluster.NewNamespace(ctx)
	tenant = cluster.NewTenant(ctx, namespace, "served", rig.Replicas(1), rig.AllAddons, func(spec *v1alpha1.TenantControlPlaneSpec) {
		spec.Certificates.MetricsClient, spec.Registration = true, &v1alpha1.Registration{}
	})
	tenant.WaitForReady(ctx)
})

var _ = JustAfterEach(func(ctx context.Context) { cluster.ReportFailure(ctx) })

var _ = Describe("Day two:", func() {
	Describe("monitoring", monitoringSpecs)
	Describe("the commands", commandSpecs)
	Describe("a pool", poolSpecs)
	Describe("the leader", leaderSpecs)
	// This comes last, because it uninstalls Tenon.
	Describe("the chart", Ordered, chartSpecs)
})

func run(ctx context.Context, program string, args ...string) string {
	GinkgoHelper()
	return rig.Must(rig.Run(ctx, "", program, args...))
}
