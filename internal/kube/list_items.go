package kube

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// ListRepair undoes edits to the key of a list item, such as the number of a Service's port.
//
// To server-side apply, such an edit removes one item and adds another. Applying the manifest again would bring the first item back,
// but would leave the second. So the applier must first become the second item's only manager.
type ListRepair struct {
	Manifest *unstructured.Unstructured
	// Manager is the field manager that applies the manifest.
	Manager string
	// Respects reports whether the items of another field manager must stay.
	Respects func(manager string) bool
	// AppliedBefore is set if the object has had all of this manifest's items. An item may then be recognised by its position.
	AppliedBefore bool
}

// TakeEditedItems changes the object's managedFields, so that the next apply removes each item that has replaced one of the manifest's.
// An item that someone has only added stays theirs.
func (r ListRepair) TakeEditedItems(object *unstructured.Unstructured) error {
	entries := object.GetManagedFields()
	isOurs := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == r.Manager && entry.Operation == metav1.ManagedFieldsOperationApply
	}
	ourIndex := slices.IndexFunc(entries, isOurs)
	if ourIndex < 0 {
		return nil
	}
	for i, entry := range entries {
		if i == ourIndex || entry.Subresource != "" || r.Respects(entry.Manager) {
			continue
		}
		ours, err := fieldsOf(entries[ourIndex])
		if err != nil {
			return err
		}
		theirs, err := fieldsOf(entry)
		if err != nil {
			return err
		}
		edited := fieldpath.NewSet()
		theirs.Iterate(func(path fieldpath.Path) {
			if r.replacesManifestItem(object, ours, path) {
				edited.Insert(path.Copy())
			}
		})
		if edited.Empty() {
			continue
		}
		if err := setFields(&entries[i], theirs.RecursiveDifference(edited)); err != nil {
			return err
		}
		if err := setFields(&entries[ourIndex], ours.Union(edited)); err != nil {
			return err
		}
		object.SetManagedFields(entries)
	}
	return nil
}

// replacesManifestItem reports whether the path leads to a list item that stands where one of the manifest's items is missing.
func (r ListRepair) replacesManifestItem(object *unstructured.Unstructured, ours *fieldpath.Set, path fieldpath.Path) bool {
	listPath, keys := path[:len(path)-1], path[len(path)-1].Key
	if keys == nil || ours.Has(path) {
		return false
	}
	liveItems := itemsAt(value.NewValueInterface(object.Object), listPath)
	position := slices.IndexFunc(liveItems, func(item value.Map) bool { return hasKeys(item, *keys) })
	if position < 0 {
		return false
	}
	ourItems := ours
	for _, element := range listPath {
		ourItems = ourItems.WithPrefix(element)
	}
	for i, item := range itemsAt(value.NewValueInterface(r.Manifest.Object), listPath) {
		samePlace := nameOf(item) != "" && nameOf(item) == nameOf(liveItems[position]) || r.AppliedBefore && i == position
		if samePlace && !listsItem(ourItems, item) {
			return true
		}
	}
	return false
}

func listsItem(items *fieldpath.Set, item value.Map) (listed bool) {
	items.Members.Iterate(func(element fieldpath.PathElement) {
		listed = listed || element.Key != nil && hasKeys(item, *element.Key)
	})
	return listed
}

// itemsAt returns the maps in the list at a path. It returns none if the content has no list there.
func itemsAt(content value.Value, path fieldpath.Path) (items []value.Map) {
	switch {
	case len(path) == 0 && content.IsList():
		for i := range content.AsList().Length() {
			if item := content.AsList().At(i); item.IsMap() {
				items = append(items, item.AsMap())
			}
		}
	case len(path) == 0:
	case path[0].FieldName != nil && content.IsMap():
		if field, found := content.AsMap().Get(*path[0].FieldName); found {
			return itemsAt(field, path[1:])
		}
	case path[0].Key != nil && content.IsList():
		for i := range content.AsList().Length() {
			if item := content.AsList().At(i); item.IsMap() && hasKeys(item.AsMap(), *path[0].Key) {
				return itemsAt(item, path[1:])
			}
		}
	}
	return items
}

func nameOf(item value.Map) string {
	if name, found := item.Get("name"); found && name.IsString() {
		return name.AsString()
	}
	return ""
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	if err := fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
		return nil, fmt.Errorf("reading the managedFields of the field manager %s: %w", entry.Manager, err)
	}
	return fields, nil
}

func setFields(entry *metav1.ManagedFieldsEntry, fields *fieldpath.Set) error {
	encoded, err := fields.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return err
}
