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

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/utilities"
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
func ParseManifests(stream []byte, origin string) (manifests []Manifest) {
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
		return manifests
	}
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream))); ; {
		document, err := documents.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				add(nil, err)
			}
			return manifests
		}
		add(yaml.YAMLToJSONStrict(document))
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

// The actions of an Order, beside the values of a RemovalPolicy.
const (
	ActionApply = "Apply"
	// OrderPrefix and a Work's name are those of the Secret that holds its Order for an agent.
	OrderPrefix = "work-"
)

// Order tells an Applier what to do about one Work. Nothing is ever removed for the lack of one.
type Order struct {
	// ID tells the Work from any other on the member, of any hub.
	ID     string
	Action string
	Bundle []byte
}

// Revision is what a Result answers.
func (o Order) Revision() string { return utilities.Checksum([]byte(o.Action), o.Bundle) }

// Data is the content of its Secret.
func (o Order) Data() map[string][]byte {
	return map[string][]byte{"id": []byte(o.ID), "action": []byte(o.Action), "bundle": append([]byte{}, o.Bundle...)}
}

// OrderIn is the reverse.
func OrderIn(data map[string][]byte) Order {
	return Order{string(data["id"]), string(data["action"]), data["bundle"]}
}

// Result acknowledges an Order.
type Result struct {
	Revision string    `json:"revision,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is one object's.
type Failure struct {
	Object  string `json:"object"`
	Message string `json:"message"`
}

// Fulfils reports whether all of an order was done.
func (r Result) Fulfils(o Order) bool { return r.Revision == o.Revision() && len(r.Failures) == 0 }

func (r Result) bounded() Result {
	bounded := Result{Revision: clip(r.Revision, 64)}
	for _, failure := range r.Failures[:min(len(r.Failures), 5)] {
		bounded.Failures = append(bounded.Failures, Failure{printable(failure.Object, 200), printable(failure.Message, 500)})
	}
	return bounded
}
