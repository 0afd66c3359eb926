package utilities

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/api/v1alpha1"
)

// OwnerLabels mark everything that belongs to one owner.
func OwnerLabels(kind, name string) map[string]string {
	return map[string]string{
		v1alpha1.LabelManagedBy: v1alpha1.ManagedBy,
		v1alpha1.LabelKind:      kind,
		v1alpha1.LabelName:      name,
	}
}

// Managed reports whether the labels are those of an object that Tenon manages.
func Managed(labels map[string]string) bool {
	return labels[v1alpha1.LabelManagedBy] == v1alpha1.ManagedBy
}

// Unclaimed reports whether none of the labels is one of Tenon's.
func Unclaimed(labels map[string]string) bool {
	for key := range labels {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			return false
		}
	}
	return !Managed(labels)
}

// OwnerOf names the owner that an object's labels name.
func OwnerOf(object metav1.Object) types.NamespacedName {
	labels := object.GetLabels()
	return types.NamespacedName{Namespace: cmp.Or(labels[v1alpha1.LabelNamespace], object.GetNamespace()), Name: labels[v1alpha1.LabelName]}
}

// BelongsTo goes by labels, as names are ambiguous: a-front-proxy-ca-certificate
// starts with the name of tenant a, and with that of tenant a-front.
func BelongsTo(object metav1.Object, kind, owner, handler string) bool {
	labels := object.GetLabels()
	return Managed(labels) && labels[v1alpha1.LabelKind] == kind && labels[v1alpha1.LabelName] == owner && labels[v1alpha1.LabelResource] == handler
}
