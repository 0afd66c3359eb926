package work

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/testing/mangle"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

const twoDocuments = "---\n# nothing\n---\nkind: A\n---\nkind: B\n"

// parseAlone splits a stream that has the whole size limit to itself. A stream beyond that limit becomes one failing manifest.
func parseAlone(stream []byte) []Manifest {
	const origin = "it"
	manifests, err := splitDocuments(stream, origin, &yamlsize.Budget{})
	if err != nil {
		return []Manifest{{Origin: origin, Problem: err.Error()}}
	}
	return manifests
}

func TestManifestsAsPeopleSaveThem(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{
		twoDocuments,
		"\ufeff" + twoDocuments,
		strings.ReplaceAll(twoDocuments, "\n", "\r\n"),
		`{"kind":"A"}` + "\n" + `{"kind":"B"}`,
		`{"kind":"A"}` + "\n---\n{kind: B}",
	} {
		g.Expect(parseAlone([]byte(text))).To(HaveExactElements(
			HaveField("Object", BeEquivalentTo(`{"kind":"A"}`)),
			HaveField("Object", BeEquivalentTo(`{"kind":"B"}`)),
		), text)
	}
	g.Expect(parseAlone([]byte("a: hunter2\na: 2\n---\nkind: B"))).To(HaveExactElements(
		Manifest{Origin: "it, document 1", Problem: "it is not valid YAML, or repeats a key"},
		HaveField("Problem", ""),
	))
}

func TestAliasesInManifestsAreNotExpanded(t *testing.T) {
	g := NewWithT(t)
	aliases := []byte("extra: " + mangle.Aliases())
	g.Expect(parseAlone(aliases)).To(HaveExactElements(Manifest{Origin: "it", Problem: yamlsize.ErrTooLarge.Error()}))
	g.Expect(parseAlone([]byte("a: &a b\nc: *a"))).To(HaveExactElements(HaveField("Object", BeEquivalentTo(`{"a":"b","c":"b"}`))))
}

// Whatever a user writes, no document is lost on the way to the member cluster. If there are too many, Pack refuses them all.
func FuzzParseManifests(f *testing.F) {
	f.Add([]byte(twoDocuments))
	f.Add([]byte(strings.Repeat("---\nkind: A\n", MaxManifests)))
	f.Add([]byte(strings.Repeat("---\nkind: A\n", MaxManifests+1)))
	for damaged := range mangle.Variants([]byte(twoDocuments), 500) {
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		g := NewWithT(t)
		manifests := parseAlone(stream)
		packed, err := Pack(manifests)
		if len(manifests) > MaxManifests {
			g.Expect(err).To(MatchError(ContainSubstring("more than 2000 manifests")))
			return
		}
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(Unpack(packed)).To(HaveLen(len(manifests)))
	})
}
