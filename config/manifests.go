// Package config holds the manifests that install Tenon. The same files are a kustomize base.
package config

import (
	"bytes"
	_ "crypto/sha256" // The reference package can parse an image's digest only if this hash is linked in.
	"embed"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/distribution/reference"
)

// imageInFiles is the operator's image as the manifests name it.
const imageInFiles = "localhost/tenon:dev"

// DefaultImage is the image of this build. The Makefile sets it to IMAGE, through the linker.
var DefaultImage = imageInFiles

//go:embed crd rbac manager
var files embed.FS

// applyOrder puts each object after the objects that it needs, because kubectl applies a stream in order.
var applyOrder = []string{
	"manager/namespace.yaml",
	"crd/*.yaml",
	"rbac/service-account.yaml",
	"rbac/role.yaml",
	"rbac/role-binding.yaml",
	"rbac/claim-policy.yaml",
	"rbac/user-roles.yaml",
	"rbac/cluster-api.yaml",
	"manager/flow-control.yaml",
	"manager/service.yaml",
	"manager/disruption-budget.yaml",
	"manager/deployment.yaml",
}

// Manifests returns one YAML stream that installs Tenon, running the given image, which is pulled with the named Secrets.
func Manifests(image string, pullSecrets ...string) ([]byte, error) {
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return nil, fmt.Errorf("%q is not an image such as registry.example.com/tenon:v0.1.0: %w", image, err)
	}
	var stream []byte
	for _, pattern := range applyOrder {
		names, err := fs.Glob(files, pattern)
		if err != nil {
			return nil, fmt.Errorf("listing the embedded manifests %s: %w", pattern, err)
		}
		for _, name := range names {
			manifest, err := files.ReadFile(name)
			if err != nil {
				return nil, fmt.Errorf("reading an embedded manifest: %w", err)
			}
			stream = append(stream, separator...)
			stream = append(stream, bytes.TrimPrefix(manifest, []byte(separator))...)
		}
	}
	stream = bytes.Replace(stream, []byte(podAccount), []byte(podAccount+pullSecretsField(pullSecrets)), 1)
	// Unquoted, YAML would read an image called 1234 or true as something other than text.
	return bytes.ReplaceAll(stream, []byte("image: "+imageInFiles), []byte("image: "+strconv.Quote(image))), nil
}

const (
	separator = "---\n"
	// podAccount is a line of the operator's pod spec, after which another field can be inserted.
	podAccount = "      serviceAccountName: tenon\n"
)

func pullSecretsField(names []string) string {
	if len(names) == 0 {
		return ""
	}
	field := "      imagePullSecrets:\n"
	for _, name := range names {
		field += "        - name: " + strconv.Quote(name) + "\n"
	}
	return field
}
