//go:build e2e

// Package clusterapi tests Tenon's control plane provider with Cluster API's real core and kubeadm bootstrap providers, and with
// the real clusterctl. Cluster API is installed after the operator has started.
package clusterapi

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/testing/rig"
)

var (
	management *rig.Cluster
	// programs is the folder of Cluster API's programs.
	programs string
	// coreMetrics is the URL of the core provider's metrics.
	coreMetrics string
)

func TestClusterAPI(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Cluster API")
}

var _ = BeforeSuite(func(ctx context.Context) {
	management = rig.Connect(ctx)
	Expect(clusterv1.AddToScheme(management.Scheme())).To(Succeed())
	Expect(controlplanev1.AddToScheme(management.Scheme())).To(Succeed())
	programs = rig.Must(binaries.ClusterAPI(ctx, GinkgoWriter))

	coreMetrics = installProvider(ctx, "core", "--feature-gates=ClusterTopology=true")
	installProvider(ctx, "kubeadm")
	installInfrastructureProvider(ctx)
})

var _ = JustAfterEach(func(ctx context.Context) {
	management.ReportFailure(ctx)
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Println(rig.Kubectl(ctx, "get", "clusters,tenoncontrolplanes,machines", "--all-namespaces", "--output=yaml"))
	}
})
