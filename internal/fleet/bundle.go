package fleet

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/utilities/yamlsize"
)

// The limits of a Work's manifests. Compressed, they must fit a Secret.
const (
	MaxManifests  = 2000
	maxBundle     = 16 << 20
	maxCompressed = 900 << 10
)

// Manifest is one document of a Work.
type Manifest struct {
	// Origin says where it was written.
	Origin string `json:"origin"`
	// Object is its JSON, unless it has a Flaw.
	Object json.RawMessage `json:"object,omitempty"`
	Flaw   string          `json:"flaw,omitempty"`
	// Confidential keeps its values out of every message.
	Confidential bool `json:"confidential,omitempty"`
}

// ParseManifests splits a stream of YAML or JSON. A document that can't be read stays, as a flaw that quotes none of it.
// A stream that expands past the limit on YAML is one flaw.
func ParseManifests(stream []byte, origin string) []Manifest {
	manifests, err := parseManifests(stream, origin, &yamlsize.Budget{})
	if err != nil {
		return []Manifest{{Origin: origin, Flaw: err.Error()}}
	}
	return manifests
}

// ParseSource is ParseManifests for one key of a Work's Secret. All sources of a Work share the budget.
// An empty source is a flaw, which keeps the Work from deleting what the source used to hold.
// The only error is yamlsize.ErrTooLarge.
func ParseSource(stream []byte, origin string, budget *yamlsize.Budget) ([]Manifest, error) {
	manifests, err := parseManifests(stream, origin, budget)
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

// EmptySource is the flaw that stands for a source with no manifest in it.
func EmptySource(origin string) Manifest {
	return Manifest{Origin: origin, Flaw: "it holds no manifest, so the Work deletes nothing: put the manifests back or, to delete their objects, remove this source"}
}

// hasContent is false for a List with no items.
func (m Manifest) hasContent() bool {
	objects, err := m.objects()
	return err != nil || len(objects) > 0
}

func parseManifests(stream []byte, origin string, budget *yamlsize.Budget) (manifests []Manifest, _ error) {
	stream = withoutBOM(stream)
	add := func(object []byte, err error) {
		at := fmt.Sprintf("%s, document %d", origin, len(manifests)+1)
		if err != nil {
			manifests = append(manifests, Manifest{Origin: at, Flaw: cmp.Or(syntaxError.FindString(err.Error()), "it is not valid YAML, or repeats a key")})
		} else if string(object) != "null" {
			manifests = append(manifests, Manifest{Origin: at, Object: object})
		}
	}
	if objects, ok := jsonStream(stream); ok {
		for _, object := range objects {
			add(object, nil)
		}
		return manifests, nil
	}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream))); ; {
		document, err := documents.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				add(nil, err)
			}
			return manifests, nil
		}
		switch err := budget.Check(document); {
		case errors.Is(err, yamlsize.ErrTooLarge):
			return nil, err
		case err != nil:
			add(nil, err)
		default:
			add(yaml.YAMLToJSONStrict(document))
		}
	}
}

// jsonStream reads objects that follow each other with no separator, of which YAML would see only the first.
func jsonStream(stream []byte) (objects []json.RawMessage, ok bool) {
	for decoder := json.NewDecoder(bytes.NewReader(stream)); ; {
		var object json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			return objects, errors.Is(err, io.EOF)
		}
		objects = append(objects, object)
	}
}

type bundle struct {
	Version   int        `json:"version"`
	Manifests []Manifest `json:"manifests"`
}

// Pack encodes manifests for an Order.
func Pack(manifests []Manifest) ([]byte, error) {
	plain, err := json.Marshal(bundle{protocolVersion, manifests})
	if err != nil {
		return nil, err
	}
	if len(manifests) > MaxManifests || len(plain) > maxBundle {
		return nil, fmt.Errorf("there are more than %d manifests, or %d MiB of them", MaxManifests, maxBundle>>20)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(plain); err != nil {
		return nil, err
	}
	if err := packer.Close(); err != nil {
		return nil, err
	}
	if packed.Len() > maxCompressed {
		return nil, fmt.Errorf("the manifests take more than %d KiB when compressed", maxCompressed>>10)
	}
	return packed.Bytes(), nil
}

func unpack(packed []byte) ([]Manifest, error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(unpacker, maxBundle+1))
	if err != nil {
		return nil, err
	}
	var b bundle
	if err := json.Unmarshal(plain, &b); err != nil || b.Version != protocolVersion {
		return nil, errors.New("the manifests are garbled, or in a later format")
	}
	return b.Manifests, nil
}
