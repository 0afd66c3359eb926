package main

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// ruleSet holds the validation rules that are too long for a kubebuilder marker.
// A key is Type, Type.Field or Type.Field[], as api/v1alpha1/rules/README.md describes.
type ruleSet struct {
	rules map[string]apiextensionsv1.ValidationRules
	// unused has the file of each key that no schema has matched yet.
	unused map[string]string
}

// loadRules reads every YAML file of a folder.
func loadRules(folder fs.FS) (*ruleSet, error) {
	files, err := fs.Glob(folder, "*.yaml")
	if err != nil {
		return nil, err
	}
	// Without this check, a wrong folder would give CRDs that silently lack most of their validation.
	if len(files) == 0 {
		return nil, fmt.Errorf("found no YAML file: %w", fs.ErrNotExist)
	}
	set := &ruleSet{rules: map[string]apiextensionsv1.ValidationRules{}, unused: map[string]string{}}
	for _, file := range files {
		if err := set.loadFile(folder, file); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return set, nil
}

func (s *ruleSet) loadFile(folder fs.FS, file string) error {
	content, err := fs.ReadFile(folder, file)
	if err != nil {
		return err
	}
	// yaml.UnmarshalStrict ignores the case of field names, so the file is decoded as JSON.
	asJSON, err := yaml.YAMLToJSONStrict(content)
	if err != nil {
		return err
	}
	var rulesByKey map[string]apiextensionsv1.ValidationRules
	unknownFields, err := strictjson.UnmarshalStrict(asJSON, &rulesByKey)
	if err != nil {
		return err
	}
	if len(unknownFields) > 0 {
		return unknownFields[0]
	}
	for key, rules := range rulesByKey {
		if otherFile, found := s.unused[key]; found {
			return fmt.Errorf("%s also has rules in %s: keep them in one file", key, otherFile)
		}
		for i := range rules {
			rules[i].Rule = joinLines(rules[i].Rule)
			if rules[i].Rule == "" || rules[i].Message == "" {
				return fmt.Errorf("entry %d of %s needs both a rule and a message", i+1, key)
			}
		}
		s.rules[key], s.unused[key] = rules, file
	}
	return nil
}

// joinLines puts a CEL expression on one line. It changes only the white space around line breaks, so strings stay intact.
func joinLines(expression string) string {
	var joined string
	for line := range strings.Lines(expression) {
		line = strings.TrimSpace(line)
		attached := strings.HasSuffix(joined, "(") || strings.HasPrefix(line, ")") || strings.HasPrefix(line, ".")
		if joined != "" && line != "" && !attached {
			joined += " "
		}
		joined += line
	}
	return joined
}

// addTo adds the rules of a Go type, and of every type inside it, to the schema that was generated from that type.
func (s *ruleSet) addTo(schema *apiextensionsv1.JSONSchemaProps, goType reflect.Type) {
	switch {
	case goType.Kind() == reflect.Pointer:
		s.addTo(schema, goType.Elem())
	case goType.Kind() == reflect.Slice && schema.Items != nil:
		s.addTo(schema.Items.Schema, goType.Elem())
	case goType.Kind() == reflect.Map:
		s.addTo(schema.AdditionalProperties.Schema, goType.Elem())
	case goType.Kind() == reflect.Struct && isOwn(goType):
		s.addToFields(schema, goType)
	}
	if isOwn(goType) {
		s.addKey(schema, goType.Name())
	}
}

func (s *ruleSet) addToFields(schema *apiextensionsv1.JSONSchemaProps, structType reflect.Type) {
	for member := range structType.Fields() {
		name := jsonName(member)
		if member.Anonymous && name == "" {
			// The fields of an inline struct are properties of the same schema.
			s.addTo(schema, member.Type)
			continue
		}
		property, found := schema.Properties[name]
		if !found {
			continue
		}
		key := structType.Name() + "." + member.Name
		s.addTo(&property, member.Type)
		s.addKey(&property, key)
		if property.Items != nil {
			s.addKey(property.Items.Schema, key+"[]")
		}
		schema.Properties[name] = property
	}
}

func (s *ruleSet) addKey(schema *apiextensionsv1.JSONSchemaProps, key string) {
	schema.XValidations = append(schema.XValidations, s.rules[key]...)
	delete(s.unused, key)
}

// checkAllUsed fails if a key has matched no schema, as happens when a type or a field is renamed.
func (s *ruleSet) checkAllUsed() error {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(s.unused)) {
		keys = append(keys, key+" in "+s.unused[key])
	}
	if len(keys) > 0 {
		return fmt.Errorf("no Go type or field of a CRD matches these keys of validation rules: %s", strings.Join(keys, ", "))
	}
	return nil
}
