package utilities

import (
	"strings"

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
