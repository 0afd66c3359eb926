package work

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

// Manifest is one YAML or JSON document of a Work.
// All its fields count towards an order's revision, so rewording one of their texts makes the hub deliver the Work again.
type Manifest struct {
	// Origin tells the user where to find the document.
	Origin string `json:"origin"`
	// Object is the document as JSON. It is empty if the document can't be used.
	Object json.RawMessage `json:"object,omitempty"`
	// Problem says why the document can't be used.
	Problem string `json:"flaw,omitempty"`
	// Confidential is set for a document from a Secret. No message may quote its values.
	Confidential bool `json:"confidential,omitempty"`
	// FromChart is set for a document that the Work's Helm chart has rendered.
	FromChart bool `json:"fromChart,omitempty"`
}

// ParseSource splits one key of a Work's Secret into confidential manifests. All sources of a Work share the budget.
// An empty source becomes a failing manifest, which stops the Work from deleting the objects that came from that source.
// The only error is yamlsize.ErrTooLarge.
func ParseSource(stream []byte, origin string, budget *yamlsize.Budget) ([]Manifest, error) {
	manifests, err := splitDocuments(stream, origin, budget)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(manifests, Manifest.hasContent) {
		return []Manifest{EmptySource(origin)}, nil
	}
	for i := range manifests {
		manifests[i].Confidential = true
	}
	return manifests, nil
}

// EmptySource returns the failing manifest that stands for a source with no manifests in it.
func EmptySource(origin string) Manifest {
	return Manifest{
		Origin: origin,
		Problem: "it holds no manifest, so the Work deletes nothing: " +
			"put the manifests back or, to delete their objects, remove this source",
	}
}

// hasContent is false only for a List with no items.
func (m Manifest) hasContent() bool {
	objects, err := m.decode()
	return err != nil || len(objects) > 0
}

// splitDocuments splits a stream of YAML or JSON. An unreadable document becomes a Manifest with an error that quotes none of it.
func splitDocuments(stream []byte, origin string, budget *yamlsize.Budget) (manifests []Manifest, _ error) {
	stream = fleet.TrimBOM(stream)
	add := func(object []byte, err error) {
		position := fmt.Sprintf("%s, document %d", origin, len(manifests)+1)
		if err != nil {
			cause := cmp.Or(fleet.RedactParseError(err), "it is not valid YAML, or repeats a key")
			manifests = append(manifests, Manifest{Origin: position, Problem: cause})
		} else if string(object) != "null" {
			manifests = append(manifests, Manifest{Origin: position, Object: object})
		}
	}
	if objects, isJSON := splitJSON(stream); isJSON {
		for _, object := range objects {
			add(object, nil)
		}
		return manifests, nil
	}
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	for {
		document, err := documents.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				add(nil, err)
			}
			return manifests, nil
		}
		err = budget.Check(document)
		switch {
		case errors.Is(err, yamlsize.ErrTooLarge):
			return nil, err
		case err != nil:
			add(nil, err)
		default:
			add(yaml.YAMLToJSONStrict(document))
		}
	}
}

// splitJSON reads JSON objects that follow each other with no separator. A YAML parser would see only the first of them.
func splitJSON(stream []byte) (objects []json.RawMessage, isJSON bool) {
	decoder := json.NewDecoder(bytes.NewReader(stream))
	for {
		var object json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			return objects, errors.Is(err, io.EOF)
		}
		objects = append(objects, object)
	}
}
