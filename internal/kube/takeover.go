package kube

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"tenon.dev/tenon/api/v1alpha1"
)

// TakeFields edits an object's managedFields, so that Tenon's field manager owns all that another controller has set.
// Tenon's next apply then removes those of the fields that it doesn't set itself.
// The other controller is recognised by a label that it has put on the object.
func TakeFields(object metav1.Object, label string) error {
	entries := object.GetManagedFields()
	owned, isTaken := make([]*fieldpath.Set, len(entries)), map[string]bool{}
	for i, entry := range entries {
		var err error
		if owned[i], err = fieldsOf(entry); err != nil {
			return fmt.Errorf("taking over %s: %w", object.GetName(), err)
		}
		if owned[i].Has(fieldpath.MakePathOrDie("metadata", "labels", label)) {
			isTaken[entry.Manager] = true
		}
	}
	if len(isTaken) == 0 {
		return nil
	}

	var kept []metav1.ManagedFieldsEntry
	tenons := metav1.ManagedFieldsEntry{Manager: v1alpha1.FieldManager, Operation: metav1.ManagedFieldsOperationApply}
	fields := fieldpath.NewSet()
	for i, entry := range entries {
		if entry.Subresource != "" || !isTaken[entry.Manager] && !isTenonsApply(entry) {
			kept = append(kept, entry)
			continue
		}
		fields = fields.Union(owned[i])
		tenons.APIVersion, tenons.FieldsType, tenons.Time = entry.APIVersion, entry.FieldsType, entry.Time
	}
	if err := setFields(&tenons, fields); err != nil {
		return err
	}
	object.SetManagedFields(append(kept, tenons))
	return nil
}
