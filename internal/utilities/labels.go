package utilities

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/api/v1alpha1"
)

// OwnerLabels returns the labels that Tenon puts on every object that it manages for a custom resource.
func OwnerLabels(kind, name string) map[string]string {
	return map[string]string{
		v1alpha1.LabelManagedBy: v1alpha1.ManagedBy,
		v1alpha1.LabelKind:      kind,
		v1alpha1.LabelName:      name,
	}
}

// HandlerLabels returns the labels of the objects that one handler manages for a custom resource.
func HandlerLabels(kind, name, handler string) map[string]string {
	labels := OwnerLabels(kind, name)
	labels[v1alpha1.LabelResource] = handler
	return labels
}

// Managed reports whether the labels are those of an object that Tenon manages.
func Managed(labels map[string]string) bool {
	return labels[v1alpha1.LabelManagedBy] == v1alpha1.ManagedBy
}

// HasNoTenonLabels reports whether an object has none of Tenon's labels.
func HasNoTenonLabels(labels map[string]string) bool {
	for key := range labels {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			return false
		}
	}
	return !Managed(labels)
}

// OwnerOf returns the custom resource that an object's labels name as its owner.
// If the labels give no namespace, the owner is in the object's own namespace.
func OwnerOf(object metav1.Object) types.NamespacedName {
	labels := object.GetLabels()
	return types.NamespacedName{
		Namespace: cmp.Or(labels[v1alpha1.LabelNamespace], object.GetNamespace()),
		Name:      labels[v1alpha1.LabelName],
	}
}

// BelongsTo reports whether a handler manages an object for an owner. It compares labels, because names are ambiguous:
// "a-front-proxy-ca-certificate" starts with the name of tenant "a", and also with that of tenant "a-front".
func BelongsTo(object metav1.Object, kind, owner, handler string) bool {
	labels := object.GetLabels()
	return Managed(labels) &&
		labels[v1alpha1.LabelKind] == kind &&
		labels[v1alpha1.LabelName] == owner &&
		labels[v1alpha1.LabelResource] == handler
}
