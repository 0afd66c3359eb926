package work

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Change is the difference that a new version of a Work makes to one object.
type Change struct {
	Object string
	// Before is nil for an object that is new to the Work, and After for one that leaves it.
	Before, After *unstructured.Unstructured
	// Confidential is set if the object's content must not be shown.
	Confidential bool
	// Protected is set for an object that leaves the Work, and that its kind or its annotation protects from deletion.
	Protected bool
}

// Compare returns the objects that differ between two versions of a Work's manifests.
// It also returns the new manifests that would fail on every member.
func Compare(before, after []Manifest) (changes []Change, failures []Failure) {
	leaving, _ := decodeObjects(before, metav1.NamespaceDefault)
	desired, failures := decodeObjects(after, metav1.NamespaceDefault)
	for _, object := range desired {
		change := Change{Object: object.String(), After: object.content, Confidential: object.mustBeHidden()}
		if i := slices.IndexFunc(leaving, func(old desiredObject) bool { return old.objectID == object.objectID }); i >= 0 {
			change.Before, change.Confidential = leaving[i].content, change.Confidential || leaving[i].mustBeHidden()
			leaving = slices.Delete(leaving, i, i+1)
		}
		if !reflect.DeepEqual(change.Before, change.After) {
			changes = append(changes, change)
		}
	}
	for _, old := range leaving {
		protected := old.isProtected(old.Prune)
		changes = append(changes, Change{Object: old.String(), Before: old.content, Confidential: old.mustBeHidden(), Protected: protected})
	}
	return changes, failures
}

func (o *desiredObject) mustBeHidden() bool { return o.confidential || o.hasKind(secretKind) }
