package work

import (
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// Validate returns the first problem that would make one of the manifests fail on every member.
func Validate(manifests []Manifest) error {
	if _, failures := decodeObjects(manifests, metav1.NamespaceDefault); len(failures) > 0 {
		return fmt.Errorf("%s: %s", failures[0].Object, failures[0].Message)
	}
	return nil
}

// InNamespace returns the manifests with the namespace given to each object that names none. A List is split into its items.
// The hub knows only of built-in kinds that they are cluster-scoped. An API server ignores the namespace of any other such kind.
func InNamespace(manifests []Manifest, namespace string) (placed []Manifest, _ error) {
	for _, manifest := range manifests {
		objects, err := manifest.decode()
		if err != nil {
			placed = append(placed, manifest) // The member reports what is wrong with it.
			continue
		}
		for _, object := range objects {
			clusterScoped := openapi.IsCertainlyClusterScoped(yaml.TypeMeta{APIVersion: object.GetAPIVersion(), Kind: object.GetKind()})
			if object.GetNamespace() == "" && !clusterScoped {
				object.SetNamespace(namespace)
			}
			if manifest.Object, err = json.Marshal(object.Object); err != nil {
				return nil, err
			}
			placed = append(placed, manifest)
		}
	}
	return placed, nil
}

// ObjectsOf returns the objects of the usable manifests, as an API server would return them: a Secret has only data.
func ObjectsOf(manifests []Manifest) (objects []*unstructured.Unstructured) {
	for _, manifest := range manifests {
		decoded, _ := manifest.decode()
		for _, object := range decoded {
			if object.GroupVersionKind().GroupKind() == secretKind {
				foldStringData(object)
			}
			objects = append(objects, object)
		}
	}
	return objects
}
