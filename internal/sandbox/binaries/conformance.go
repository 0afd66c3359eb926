package binaries

import (
	"context"
	"io"
)

// Conformance returns a folder with the end-to-end tests of a Kubernetes release, as the program e2e.test.
// The folder also has the ginkgo that runs them, and the programs of their images: agnhost, nonewprivs and sample-apiserver.
func Conformance(ctx context.Context, version string, progress io.Writer) (dir string, err error) {
	if err := checkRelease(version); err != nil {
		return "", err
	}
	return cached(ctx, "conformance-"+version, progress, func(out, scratch string) error {
		report(progress, "Building the conformance tests of Kubernetes %s from source (once; about 10 minutes on two cores)", version)
		return build{
			tests: []string{"k8s.io/kubernetes/test/e2e"},
			packages: []string{
				// Ginkgo's command must have the same version as the library in the tests.
				"github.com/onsi/ginkgo/v2/ginkgo",
				"k8s.io/kubernetes/test/images/agnhost",
				"k8s.io/kubernetes/test/images/nonewprivs",
				"k8s.io/sample-apiserver",
			},
		}.runWithKubernetes(ctx, version, out, scratch)
	})
}

// NetworkTools are the commands that the conformance tests run in their pods, and that busybox lacks or has with other flags.
var NetworkTools = Server{
	name: "a set of network tools", programs: []string{"nc.openbsd", "dig", "curl"},
	debian: []string{"netcat-openbsd", "bind9-dnsutils", "curl"}, homebrew: "netcat bind curl",
}
