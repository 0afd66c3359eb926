package pipeline

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"tenon.dev/tenon/api/v1alpha1"
)

// AppliedFields drops the managedFields that the engine doesn't read, for a cache that wants to be small.
func AppliedFields(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	for _, entry := range entries {
		if entry.Manager == v1alpha1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			return []metav1.ManagedFieldsEntry{entry}
		}
	}
	return nil
}

// stillOurs reports whether our manager owns, in current, every field that the intent sets.
func stillOurs(intent *unstructured.Unstructured, current metav1.Object) bool {
	applied := AppliedFields(current.GetManagedFields())
	if len(applied) == 0 {
		return false
	}
	var owned fieldSet
	if encoded, err := applied[0].FieldsV1.MarshalJSON(); err != nil || json.Unmarshal(encoded, &owned) != nil {
		return false
	}
	// Nobody owns an object's identity.
	fields, metadata := maps.Clone(intent.Object), maps.Clone(intent.Object["metadata"].(map[string]any))
	delete(fields, "apiVersion")
	delete(fields, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	fields["metadata"] = metadata
	return owned.covers(fields)
}

// fieldSet is the FieldsV1 format: a tree whose edges are "f:<field>", "k:<a list item's keys>" or "v:<a set's value>".
// A node without children is owned as a whole.
type fieldSet map[string]fieldSet

func (s fieldSet) covers(value any) bool {
	if len(s) == 0 {
		return true
	}
	switch value := value.(type) {
	case map[string]any:
		for name, child := range value {
			owned, found := s["f:"+name]
			if child != nil && (!found || !owned.covers(child)) {
				return false
			}
		}
	case []any:
		return !slices.ContainsFunc(value, func(item any) bool { return !s.coversItem(item) })
	}
	return true
}

func (s fieldSet) coversItem(item any) bool {
	fields, keyed := item.(map[string]any)
	if !keyed {
		encoded, err := json.Marshal(item)
		_, found := s["v:"+string(encoded)]
		return err == nil && found
	}
	for edge, owned := range s {
		if keys, ok := strings.CutPrefix(edge, "k:"); ok && hasKeys(fields, keys) && owned.covers(fields) {
			return true
		}
	}
	return false
}

// hasKeys reports whether a list item is the one with these keys. A key that the item leaves out was defaulted.
func hasKeys(item map[string]any, encoded string) bool {
	var keys map[string]any
	if json.Unmarshal([]byte(encoded), &keys) != nil {
		return false
	}
	for name, key := range keys {
		if value, set := item[name]; set && fmt.Sprint(value) != fmt.Sprint(key) {
			return false
		}
	}
	return true
}
