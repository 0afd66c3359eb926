package chart

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// checkSchemasAreSelfContained must come before Helm validates the values.
// Helm follows a schema's references to files and to URLs, and so would read the hub's files and call into its network.
func checkSchemasAreSelfContained(chart *helmchart.Chart) error {
	if chart.Schema != nil {
		if err := compileWithoutLoading(chart.Schema); err != nil {
			return fmt.Errorf("values.schema.json of %s: %w", chart.Name(), err)
		}
	}
	for _, dependency := range chart.Dependencies() {
		if err := checkSchemasAreSelfContained(dependency); err != nil {
			return err
		}
	}
	return nil
}

func compileWithoutLoading(schema []byte) error {
	// Helm gives the schema this address too, so a relative reference resolves in the same way.
	const address = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err != nil {
		return err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(refusingLoader{})
	if err := compiler.AddResource(address, document); err != nil {
		return err
	}
	_, err = compiler.Compile(address)
	return err
}

type refusingLoader struct{}

func (refusingLoader) Load(string) (any, error) {
	return nil, errors.New("a schema may not refer to another file or to a URL")
}
