package testenv

import (
	"context"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

// ClusterAPICRDs returns the paths of the CRDs of Cluster API's kinds Cluster, Machine and MachinePool.
func ClusterAPICRDs(ctx context.Context) (paths []string) {
	GinkgoHelper()
	folder := filepath.Join(Must(binaries.ClusterAPIManifests(ctx, GinkgoWriter)), "core", "crd", "bases")
	for _, resource := range []string{"clusters", "machines", "machinepools"} {
		paths = append(paths, filepath.Join(folder, "cluster.x-k8s.io_"+resource+".yaml"))
	}
	return paths
}
