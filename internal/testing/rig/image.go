//go:build e2e

package rig

import (
	"context"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/image"
)

// ImportImage makes an image available to the node's pods.
func (n *Node) ImportImage(ctx context.Context, tag name.Tag, content v1.Image) {
	GinkgoHelper()
	var archive strings.Builder
	Expect(image.WriteArchive(&archive, tag, content)).To(Succeed())
	Expect(Run(ctx, archive.String(), "tenon", "sandbox", "exec", "--node", n.Name, "--",
		"ctr", "--namespace", "k8s.io", "images", "import", "-")).Error().To(Succeed())
}
