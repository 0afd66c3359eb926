package main

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const introduction = "# API reference\n\n" +
	"This page lists every field of Tenon's kinds, whose API version is `tenon.dev/v1alpha1` unless the kind says otherwise.\n" +
	"A type in italics is one of Kubernetes' own, and has the same fields as it has there. A limit in characters, items or\n" +
	"entries is a maximum.\n\n" +
	"`kubectl explain` shows the same descriptions. `make generate` writes this page from the comments in `api`.\n\n"

const tableHeader = "| Field | Type | Default | Limits | Meaning |\n|---|---|---|---|---|\n"

func writeIntroduction(w io.Writer) {
	fmt.Fprint(w, introduction)
	for _, kind := range kinds {
		name := kind.goType.Name()
		fmt.Fprintf(w, "- [%s](#%s)\n", name, strings.ToLower(name))
	}
}

func writeKind(w io.Writer, kind string, top field) {
	fmt.Fprintf(w, "\n## %s\n\n%s\n", kind, top.schema.Description)
	describedAt := map[reflect.Type]string{}
	for _, child := range top.children() {
		writeTable(w, child.name, child, describedAt)
	}
}

// writeTable writes the table of a struct's fields, and then the tables of the structs inside it.
// Each struct gets one table in a kind, under the first path that has it. describedAt holds those paths.
func writeTable(w io.Writer, path string, parent field, describedAt map[reflect.Type]string) {
	children := parent.children()
	if len(children) == 0 {
		return
	}
	fmt.Fprintf(w, "\n### `%s`\n\n", path)
	// Only spec and status have no row in another table that shows their description.
	if !strings.Contains(path, ".") {
		fmt.Fprintf(w, "%s\n\n", parent.schema.Description)
	}
	fmt.Fprint(w, tableHeader)
	var nested []field
	for _, child := range children {
		_, goType := child.element()
		typeName := typeOf(child)
		if firstPath, described := describedAt[goType]; described {
			typeName += ", with the fields of `" + firstPath + "`"
		} else if len(child.children()) > 0 {
			describedAt[goType] = path + "." + child.name
			nested = append(nested, child)
		}
		cells := []string{"`" + child.name + "`", typeName, defaultOf(child), limitsOf(child.schema), child.schema.Description}
		fmt.Fprintf(w, "| %s |\n", strings.Join(cells, " | "))
	}
	for _, child := range nested {
		writeTable(w, path+"."+child.name, child, describedAt)
	}
}

func typeOf(f field) string {
	schema, goType := f.element()
	name := schema.Type
	switch {
	case f.hasKubernetesType():
		name = "*" + goType.Name() + "*"
	case schema.AdditionalProperties != nil:
		name = "map"
	}
	if f.schema.Items != nil {
		return "list of " + name
	}
	return name
}

func defaultOf(f field) string {
	switch {
	case f.required:
		return "required"
	case f.schema.Default == nil || f.schema.Type == "object":
		return ""
	}
	return "`" + strings.Trim(string(f.schema.Default.Raw), `"`) + "`"
}

func limitsOf(schema *apiextensionsv1.JSONSchemaProps) string {
	var limits, values []string
	for _, value := range schema.Enum {
		values = append(values, strings.Trim(string(value.Raw), `"`))
	}
	switch {
	case len(values) > 0:
		limits = append(limits, strings.Join(values, ", "))
	case schema.MaxLength != nil:
		limits = append(limits, fmt.Sprintf("%d characters", *schema.MaxLength))
	case schema.MaxItems != nil:
		limits = append(limits, fmt.Sprintf("%d items", *schema.MaxItems))
	case schema.MaxProperties != nil:
		limits = append(limits, fmt.Sprintf("%d entries", *schema.MaxProperties))
	case schema.Minimum != nil && schema.Maximum != nil:
		limits = append(limits, fmt.Sprintf("%g to %g", *schema.Minimum, *schema.Maximum))
	case schema.Minimum != nil:
		limits = append(limits, fmt.Sprintf("from %g", *schema.Minimum))
	}
	if schema.Items != nil {
		if each := limitsOf(schema.Items.Schema); each != "" {
			limits = append(limits, "each "+each)
		}
	}
	return strings.Join(limits, "; ")
}
