package main

import (
	"fmt"
	"io"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const preamble = "# API reference\n\n" +
	"Every field of `tenon.dev/v1alpha1`. A type in italics is Kubernetes' own. `make generate` writes this page from the CRDs.\n"

func writeKind(w io.Writer, kind string, top field) {
	fmt.Fprintf(w, "\n## %s\n\n%s\n", kind, top.schema.Description)
	tables := map[reflect.Type]string{}
	for _, child := range top.children() {
		writeTable(w, child.name, child, tables)
	}
}

// writeTable describes each type once, under the first path that has it.
func writeTable(w io.Writer, path string, parent field, tables map[reflect.Type]string) {
	children := parent.children()
	if len(children) == 0 {
		return
	}
	fmt.Fprintf(w, "\n### `%s`\n\n| Field | Type | Default | Limits | Meaning |\n|---|---|---|---|---|\n", path)
	var nested []field
	for _, child := range children {
		_, goType := child.element()
		kind := typeOf(child)
		if first, described := tables[goType]; described {
			kind += ", as `" + first + "`"
		} else if len(child.children()) > 0 {
			tables[goType] = path + "." + child.name
			nested = append(nested, child)
		}
		fmt.Fprintf(w, "| `%s` | %s | %s | %s | %s |\n", child.name, kind, defaultOf(child), limitsOf(child.schema), strings.Join(strings.Fields(child.schema.Description), " "))
	}
	for _, child := range nested {
		writeTable(w, path+"."+child.name, child, tables)
	}
}

func typeOf(f field) string {
	schema, goType := f.element()
	name := schema.Type
	switch {
	case f.borrowed():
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
