// Package charttest makes Helm charts for tests, and serves them from an OCI registry.
package charttest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/testing/testenv"
)

//go:embed shop
var shop embed.FS

// Files are the files of a chart, by their paths in it.
type Files map[string]string

// Shop returns a chart with a CRD, a custom resource, a hook and a schema. Its values.yaml says what else it can render.
func Shop() Files {
	GinkgoHelper()
	files := Files{}
	Expect(fs.WalkDir(shop, "shop", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, "shop/")] = string(testenv.Must(shop.ReadFile(path)))
		}
		return err
	})).To(Succeed())
	return files
}

// Archive packs the files as a version of the chart "shop". It adds a Chart.yaml if they have none.
func (f Files) Archive(version string) []byte {
	GinkgoHelper()
	files := Files{"Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: shop, version: %q}", version)}
	maps.Copy(files, f)
	var archive bytes.Buffer
	compressed := gzip.NewWriter(&archive)
	packed := tar.NewWriter(compressed)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		Expect(packed.WriteHeader(&tar.Header{Name: "shop/" + path, Mode: 0o644, Size: int64(len(files[path]))})).To(Succeed())
		testenv.Must(packed.Write([]byte(files[path])))
	}
	Expect(packed.Close()).To(Succeed())
	Expect(compressed.Close()).To(Succeed())
	return archive.Bytes()
}
