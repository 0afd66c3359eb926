package fleet

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/api/v1alpha1"
)

// markValue is the value of AnnotationWork. Every Work that has such an object applies it too, and so shows among its managers.
const markValue = "created"

// markCreated annotates an object as created by a Work. The UID is empty while the object has none.
func markCreated(object *unstructured.Unstructured, uid types.UID) error {
	if annotations, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "annotations"); annotations == nil {
		object.SetAnnotations(map[string]string{})
	}
	if err := unstructured.SetNestedField(object.Object, markValue, "metadata", "annotations", v1alpha1.AnnotationWork); err != nil || uid == "" {
		return err
	}
	return unstructured.SetNestedField(object.Object, string(uid), "metadata", "annotations", v1alpha1.AnnotationWorkUID)
}

// createdByWork reports whether a Work created this very object, and not one that it is a copy of.
func (j *job) createdByWork(object *metav1.PartialObjectMetadata) bool {
	if object.Annotations[v1alpha1.AnnotationWork] != markValue {
		return false
	}
	if uid, bound := object.Annotations[v1alpha1.AnnotationWorkUID]; bound {
		return uid == string(object.UID)
	}
	// The first release wrote no UID, and neither has a Work that was interrupted right after the creation.
	// Such a mark counts if this Work wrote it, and nobody but Works did. Whoever applies a copy becomes a manager of its mark.
	var managers []string
	for _, fields := range object.ManagedFields {
		if managesMark(fields) {
			managers = append(managers, fields.Manager)
		}
	}
	return slices.Contains(managers, j.manager()) && !slices.ContainsFunc(managers, func(manager string) bool { return !isWork(manager) })
}

func managesMark(fields metav1.ManagedFieldsEntry) bool {
	var managed struct {
		Metadata struct {
			Annotations map[string]json.RawMessage `json:"f:annotations"`
		} `json:"f:metadata"`
	}
	encoded, err := json.Marshal(fields.FieldsV1)
	return err == nil && json.Unmarshal(encoded, &managed) == nil && managed.Metadata.Annotations["f:"+v1alpha1.AnnotationWork] != nil
}

func isWork(manager string) bool { return strings.HasPrefix(manager, workManagerPrefix) }

// sharedWithAnotherWork reports whether another Work applies the object too.
func (j *job) sharedWithAnotherWork(object *metav1.PartialObjectMetadata) bool {
	return slices.ContainsFunc(object.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return isWork(f.Manager) && f.Manager != j.manager() })
}

// withoutExportedFields returns a copy without the fields that are true only of the object that a manifest was exported from.
func withoutExportedFields(manifest *unstructured.Unstructured) *unstructured.Unstructured {
	object := manifest.DeepCopy()
	if object.GetUID() != "" {
		// The owners are in the other cluster, so the garbage collector here would delete the object.
		unstructured.RemoveNestedField(object.Object, "metadata", "ownerReferences")
	}
	for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	for _, annotation := range []string{v1alpha1.AnnotationWork, v1alpha1.AnnotationWorkUID} {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", annotation)
	}
	return object
}
