package work

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
)

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	secretKind    = schema.GroupKind{Kind: "Secret"}
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// objectID identifies an object, whatever its API version.
// An object whose manifest names no namespace gets the Work's default namespace, even if its kind is cluster-scoped.
type objectID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (id objectID) String() string {
	if id.Namespace == metav1.NamespaceDefault {
		return id.Kind + " " + id.Name
	}
	return id.Kind + " " + id.Namespace + "/" + id.Name
}

func (id objectID) key() client.ObjectKey {
	return client.ObjectKey{Namespace: id.Namespace, Name: id.Name}
}

// hasKind ignores case, because a client that is asked for the kind "namespace" finds the Namespace.
func (id objectID) hasKind(kind schema.GroupKind) bool {
	return id.Group == kind.Group && strings.EqualFold(id.Kind, kind.Kind)
}

// isContainer reports whether the object is a Namespace or a CRD. Other objects depend on those, and are deleted with them.
func (id objectID) isContainer() bool { return id.hasKind(namespaceKind) || id.hasKind(crdKind) }

// applyOrder sorts Namespaces and CRDs before all other objects.
func (id objectID) applyOrder() int {
	if id.isContainer() {
		return 0
	}
	return 1
}

// desiredObject is one object that a Work's manifests ask for.
type desiredObject struct {
	inventoryEntry
	// content is the object as the manifest has it, so it may name no namespace.
	content *unstructured.Unstructured
	// confidential is set if the manifest came from a Secret.
	confidential bool
}

// decodeObjects returns the manifests' objects in the order in which to apply them, and a Failure for each that is invalid.
func decodeObjects(manifests []Manifest, defaultNamespace string) (objects []desiredObject, failures []Failure) {
	seen := sets.New[objectID]()
	for _, manifest := range manifests {
		fail := func(message string) { failures = append(failures, Failure{Object: manifest.Origin, Message: message}) }
		contents, err := manifest.decode()
		if err != nil {
			fail(err.Error())
		}
		for _, content := range contents {
			kind := content.GroupVersionKind()
			id := objectID{
				Group:     kind.Group,
				Kind:      content.GetKind(),
				Namespace: cmp.Or(content.GetNamespace(), defaultNamespace),
				Name:      content.GetName(),
			}
			switch {
			case id.Name == "" || id.Kind == "" || kind.Version == "":
				fail("it needs an apiVersion, a kind and a metadata.name")
			case seen.Has(id):
				fail(fmt.Sprintf("%s is in this Work twice", id))
			default:
				seen.Insert(id)
				entry := inventoryEntry{objectID: id, Prune: pruneAnnotation(content)}
				objects = append(objects, desiredObject{inventoryEntry: entry, content: content, confidential: manifest.Confidential})
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b desiredObject) int { return cmp.Compare(a.applyOrder(), b.applyOrder()) })
	return objects, failures
}

// helmResourcePolicy is the annotation with which Helm is told to keep an object.
const helmResourcePolicy = "helm.sh/resource-policy"

// pruneSetting returns the value of AnnotationPrune. Without one, Helm's own way to keep an object counts as "false".
func pruneSetting(annotations map[string]string) string {
	if annotations[v1alpha1.AnnotationPrune] == "" && annotations[helmResourcePolicy] == "keep" {
		return "false"
	}
	return annotations[v1alpha1.AnnotationPrune]
}

// pruneAnnotation returns a manifest's pruneSetting. It truncates the value, because that is stored in the inventory.
func pruneAnnotation(content *unstructured.Unstructured) string {
	return fleet.Truncate(pruneSetting(map[string]string{
		v1alpha1.AnnotationPrune: annotationOf(content, v1alpha1.AnnotationPrune),
		helmResourcePolicy:       annotationOf(content, helmResourcePolicy),
	}), 16)
}

// annotationOf reads one annotation, even if another one is malformed.
func annotationOf(content *unstructured.Unstructured, key string) string {
	value, _, _ := unstructured.NestedString(content.Object, "metadata", "annotations", key)
	return value
}

// decode returns the manifest's one object or, for a List, its items.
func (m Manifest) decode() (objects []*unstructured.Unstructured, _ error) {
	if m.Problem != "" {
		return nil, errors.New(m.Problem)
	}
	object := &unstructured.Unstructured{}
	if utiljson.Unmarshal(m.Object, &object.Object) != nil {
		return nil, errors.New("it is not an object")
	}
	if !object.IsList() || object.GetName() != "" {
		return []*unstructured.Unstructured{object}, nil
	}
	err := object.EachListItem(func(item runtime.Object) error {
		objects = append(objects, item.(*unstructured.Unstructured))
		return nil
	})
	return objects, err
}
