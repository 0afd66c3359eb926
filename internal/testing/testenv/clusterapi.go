package testenv

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

// ClusterAPICRDs returns the paths of the CRDs of Cluster API's kinds Cluster and Machine.
func ClusterAPICRDs(ctx context.Context) []string {
	GinkgoHelper()
	folder := filepath.Join(Must(binaries.ClusterAPIManifests(ctx, GinkgoWriter)), "core", "crd", "bases")
	return []string{filepath.Join(folder, "cluster.x-k8s.io_clusters.yaml"), filepath.Join(folder, "cluster.x-k8s.io_machines.yaml")}
}
