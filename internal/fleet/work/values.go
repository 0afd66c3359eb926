package work

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// placeholder matches ${name}, and also $${name}, which stands for the text ${name}.
var placeholder = regexp.MustCompile(`\$?\$\{[A-Za-z_][-._A-Za-z0-9]*\}`)

// Placeholders returns the names of the values that a JSON document asks for. A name may be repeated.
func Placeholders(document json.RawMessage) (names []string) {
	collect := func(name string) string {
		names = append(names, name)
		return ""
	}
	_, _ = replacePlaceholders(document, collect) // A document that isn't JSON asks for nothing.
	return names
}

// Expander replaces the placeholders in the documents of one Work.
type Expander struct {
	Values map[string]string
	// inserted counts the bytes of all values so far, because a small document may ask for a long value many times.
	inserted int
}

// Expand returns a JSON document with its placeholders replaced. Only strings that are values change, and they stay strings.
// So no value can add a key or an object. A value is not searched for further placeholders.
func (e *Expander) Expand(document json.RawMessage) (json.RawMessage, error) {
	expanded, err := replacePlaceholders(document, func(name string) string {
		if e.inserted += len(e.Values[name]); e.inserted > maxBundleBytes {
			return ""
		}
		return e.Values[name]
	})
	if e.inserted > maxBundleBytes {
		return nil, fmt.Errorf("the values add more than %d MiB to the manifests", maxBundleBytes>>20)
	}
	return expanded, err
}

func replacePlaceholders(document json.RawMessage, valueOf func(name string) string) (json.RawMessage, error) {
	if len(document) == 0 {
		return document, nil
	}
	var content any
	if err := utiljson.Unmarshal(document, &content); err != nil {
		return nil, err
	}
	return json.Marshal(mapStrings(content, func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(match string) string {
			if strings.HasPrefix(match, "$$") {
				return match[1:]
			}
			return valueOf(match[len("${") : len(match)-len("}")])
		})
	}))
}

// mapStrings changes each string in decoded JSON, except for the keys.
func mapStrings(content any, change func(string) string) any {
	switch content := content.(type) {
	case string:
		return change(content)
	case []any:
		for i, item := range content {
			content[i] = mapStrings(item, change)
		}
	case map[string]any:
		for key, field := range content {
			content[key] = mapStrings(field, change)
		}
	}
	return content
}
