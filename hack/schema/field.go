package main

import (
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

var ourPackage = reflect.TypeFor[v1alpha1.Report]().PkgPath()

// field is a node of a schema, with the Go type that it was generated from.
type field struct {
	name     string
	required bool
	schema   *apiextensionsv1.JSONSchemaProps
	goType   reflect.Type
}

// element looks through pointers and lists.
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

// borrowed reports whether the field holds one of Kubernetes' own types.
func (f field) borrowed() bool {
	_, goType := f.element()
	return goType.Kind() == reflect.Struct && goType.PkgPath() != ourPackage
}

// children are in the order of their declaration. A borrowed type has none.
func (f field) children() (children []field) {
	schema, goType := f.element()
	if goType.Kind() != reflect.Struct || f.borrowed() {
		return nil
	}
	for _, member := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if child, found := schema.Properties[name]; found {
			children = append(children, field{name, slices.Contains(schema.Required, name), &child, member.Type})
		}
	}
	return children
}

// trim drops the descriptions inside borrowed types. With them, the CRD would not fit
// into the annotation in which a plain `kubectl apply` keeps its copy.
func (f field) trim() {
	schema, _ := f.element()
	if f.borrowed() {
		dropDescriptions(schema)
	}
	for _, child := range f.children() {
		child.trim()
	}
}

func dropDescriptions(schema *apiextensionsv1.JSONSchemaProps) {
	for name, property := range schema.Properties {
		property.Description = ""
		dropDescriptions(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		schema.Items.Schema.Description = ""
		dropDescriptions(schema.Items.Schema)
	}
}
