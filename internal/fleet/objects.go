package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenon.dev/tenon/api/v1alpha1"
)

// workObject is one object that a Work's manifests ask for.
type workObject struct {
	record
	// content is as the manifest has it, and so may name no namespace.
	content *unstructured.Unstructured
	// confidential is set if the manifest came from a Secret.
	confidential bool
}

// identify returns the objects in the order in which they are applied, and a failure for each manifest that is none.
// The namespace is for the objects that name none.
func identify(manifests []Manifest, namespace string) (objects []workObject, failures []Failure) {
	seen := sets.New[entry]()
	for _, manifest := range manifests {
		contents, err := manifest.objects()
		if err != nil {
			failures = append(failures, Failure{manifest.Origin, err.Error()})
		}
		for _, content := range contents {
			kind := content.GroupVersionKind()
			switch id := (entry{kind.Group, content.GetKind(), cmp.Or(content.GetNamespace(), namespace), content.GetName()}); {
			case id.Name == "" || id.Kind == "" || kind.Version == "":
				failures = append(failures, Failure{manifest.Origin, "it needs an apiVersion, a kind and a metadata.name"})
			case seen.Has(id):
				failures = append(failures, Failure{manifest.Origin, fmt.Sprintf("%s is in this Work twice", id)})
			default:
				seen.Insert(id)
				objects = append(objects, workObject{record{entry: id, Prune: pruneAnnotation(content)}, content, manifest.Confidential})
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b workObject) int { return cmp.Compare(a.rank(), b.rank()) })
	return objects, failures
}

func pruneAnnotation(content *unstructured.Unstructured) string {
	value, _, _ := unstructured.NestedString(content.Object, "metadata", "annotations", v1alpha1.AnnotationPrune)
	return clip(value, 16)
}

// objects returns the manifest's one object or, for a List, its items.
func (m Manifest) objects() (objects []*unstructured.Unstructured, _ error) {
	object := &unstructured.Unstructured{}
	switch {
	case m.Flaw != "":
		return nil, errors.New(m.Flaw)
	case utiljson.Unmarshal(m.Object, &object.Object) != nil:
		return nil, errors.New("it is not an object")
	case !object.IsList() || object.GetName() != "":
		return []*unstructured.Unstructured{object}, nil
	}
	err := object.EachListItem(func(item runtime.Object) error {
		objects = append(objects, item.(*unstructured.Unstructured))
		return nil
	})
	return objects, err
}
