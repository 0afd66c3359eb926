package binaries

import (
	"context"
	"io"
	"os"
	"path/filepath"
)

const (
	// ClusterAPIVersion is the release of Cluster API that the tests run.
	ClusterAPIVersion = "v1.14.2"
	clusterAPIModule  = "sigs.k8s.io/cluster-api"
)

// ClusterAPI returns a folder with clusterctl, and with the managers of two of Cluster API's providers: core and kubeadm.
// The build is quickest when the caller links Tenon's controllers, because it then shares their compiled libraries.
func ClusterAPI(ctx context.Context, progress io.Writer) (dir string, err error) {
	const types = clusterAPIModule + "/api"
	return cached(ctx, "cluster-api-"+ClusterAPIVersion, progress, func(out, scratch string) error {
		report(progress, "Building Cluster API %s from source (once)", ClusterAPIVersion)
		return build{
			require: clusterAPIModule + "@" + ClusterAPIVersion,
			// The module requires its types at a version that resolves only inside its own repository.
			replace: []string{types + "=" + types + "@" + ClusterAPIVersion},
			packages: []string{
				clusterAPIModule + "/core", clusterAPIModule + "/bootstrap/kubeadm", clusterAPIModule + "/cmd/clusterctl",
			},
			reuseOwnModules: true,
		}.run(ctx, out, scratch)
	})
}

// ClusterAPIManifests returns a folder with the kustomize bases of the same two providers, in the folders core and kubeadm.
func ClusterAPIManifests(ctx context.Context, progress io.Writer) (dir string, err error) {
	return cached(ctx, "cluster-api-manifests-"+ClusterAPIVersion, progress, func(out, scratch string) error {
		report(progress, "Fetching the manifests of Cluster API %s", ClusterAPIVersion)
		module, err := download(ctx, clusterAPIModule+"@"+ClusterAPIVersion, scratch)
		if err != nil {
			return err
		}
		for _, provider := range []string{"core", "bootstrap/kubeadm"} {
			base := os.DirFS(filepath.Join(module.Dir, provider, "config"))
			if err := os.CopyFS(filepath.Join(out, filepath.Base(provider)), base); err != nil {
				return err
			}
		}
		return nil
	})
}
