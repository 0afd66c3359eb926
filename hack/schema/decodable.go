package main

import (
	"math"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// quantity is stricter than the generated pattern, which admits exponents such as 1e1.5 and 1e999999999.
const quantity = `^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]{1,2})?$`

// keepDecodable refuses the values that a generated schema admits and Go can't decode.
// One stored object with such a value would fail every list, and so stop the operator for all.
func keepDecodable(schema *apiextensionsv1.JSONSchemaProps) {
	switch {
	case schema.XIntOrString && schema.Pattern != "":
		schema.Pattern, schema.MaxLength = quantity, new(int64(64))
	case schema.XIntOrString:
		schema.Minimum, schema.Maximum = new(float64(0)), new(float64(math.MaxInt32))
	}
	for name, property := range schema.Properties {
		keepDecodable(&property)
		schema.Properties[name] = property
	}
	if schema.Items != nil {
		keepDecodable(schema.Items.Schema)
	}
	if schema.AdditionalProperties != nil && schema.AdditionalProperties.Schema != nil {
		keepDecodable(schema.AdditionalProperties.Schema)
	}
}
