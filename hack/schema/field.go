package main

import (
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// isOwn reports whether one of Tenon's API packages declares a type.
func isOwn(goType reflect.Type) bool {
	return strings.HasPrefix(goType.PkgPath(), "tenon.dev/tenon/api/")
}

// field is a node of a schema, with the Go type that it was generated from.
type field struct {
	name     string
	required bool
	schema   *apiextensionsv1.JSONSchemaProps
	goType   reflect.Type
}

// element returns the schema and the type of the field's value or, for a list, of its items.
func (f field) element() (*apiextensionsv1.JSONSchemaProps, reflect.Type) {
	schema, goType := f.schema, f.goType
	for goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice {
		goType = goType.Elem()
	}
	if schema.Items != nil {
		schema = schema.Items.Schema
	}
	return schema, goType
}

// hasKubernetesType reports whether the field holds one of Kubernetes' own structs, such as a Container.
func (f field) hasKubernetesType() bool {
	_, goType := f.element()
	return goType.Kind() == reflect.Struct && !isOwn(goType)
}

// children returns the fields of one of Tenon's structs, in the order of their declaration. Any other type has none.
func (f field) children() []field {
	schema, goType := f.element()
	if goType.Kind() != reflect.Struct || f.hasKubernetesType() {
		return nil
	}
	var children []field
	for _, member := range reflect.VisibleFields(goType) {
		name := jsonName(member)
		if child, found := schema.Properties[name]; found {
			children = append(children, field{name, slices.Contains(schema.Required, name), &child, member.Type})
		}
	}
	return children
}

func jsonName(member reflect.StructField) string {
	name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
	return name
}

// editDescendants calls edit on every schema below the given one.
func editDescendants(schema *apiextensionsv1.JSONSchemaProps, edit func(*apiextensionsv1.JSONSchemaProps)) {
	visit := func(child *apiextensionsv1.JSONSchemaProps) {
		edit(child)
		editDescendants(child, edit)
	}
	for name, property := range schema.Properties {
		visit(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		visit(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		visit(schema.AdditionalProperties.Schema)
	}
}
