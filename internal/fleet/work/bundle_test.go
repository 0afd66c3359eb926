package work

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/testing/mangle"
)

const shopManifests = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, annotations: {tenon.dev/prune: "true"}}}
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]}
`

func TestTooManyManifestsAreNotPacked(t *testing.T) {
	NewWithT(t).Expect(Pack(make([]Manifest, MaxManifests+1))).Error().To(MatchError(ContainSubstring("more than 2000")))
}

// Any bundle that unpacks gives complete, distinct objects, with Namespaces and CRDs first.
// The input is the bundle's JSON, because gzip's checksum would reject nearly every mutation of the compressed form.
func FuzzUnpack(f *testing.F) {
	valid, err := json.Marshal(bundle{Version: fleet.FormatVersion, Manifests: parseAlone([]byte(shopManifests))})
	NewWithT(f).Expect(err).NotTo(HaveOccurred())
	f.Add(valid)
	for damaged := range mangle.Variants(valid, 200) {
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		g := NewWithT(t)
		var packed bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		g.Expect(compressor.Write(encoded)).To(Equal(len(encoded)))
		g.Expect(compressor.Close()).To(Succeed())
		manifests, err := Unpack(packed.Bytes())
		if err != nil {
			g.Expect(err).To(MatchError(ContainSubstring("malformed, or in a newer format")))
			return
		}
		objects, _ := decodeObjects(manifests, "default")
		var earlier []objectID
		for i, object := range objects {
			g.Expect([]string{object.Kind, object.Namespace, object.Name}).NotTo(ContainElement(""))
			g.Expect(earlier).NotTo(ContainElement(object.objectID))
			earlier = append(earlier, object.objectID)
			if i > 0 && object.isContainer() {
				g.Expect(objects[i-1].isContainer()).To(BeTrue(), "%s comes too late", object)
			}
		}
	})
}
