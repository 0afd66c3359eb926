package chart

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"tenon.dev/tenon/internal/fleet/work"
)

// syntax matches each character that may mean something to YAML or to a template.
var syntax = regexp.MustCompile(`[^\pL\pN._/:@+=-]|:$`)

// Harmless returns a text that looks like the given one, but that stays one scalar wherever a template writes it.
func Harmless(text string) string { return syntax.ReplaceAllString(text, "x") }

// checkValuesStayText keeps a member's value from adding a key or an object. A template writes text and not objects,
// so a value with a line break or a quote can do that wherever the chart's author has left out quoting.
func (r Release) checkValuesStayText(rendered Rendered, installed []work.Manifest) error {
	if len(r.HarmlessValues) == 0 {
		return nil
	}
	harmless, err := r.renderOnce(r.HarmlessValues, installed, false)
	// A key that a value repeats would leave the shape as it is, and override the chart's own key.
	if err != nil || rendered.repeatedKeys != harmless.repeatedKeys || !haveSameShape(contentOf(rendered), contentOf(harmless)) {
		return errors.New("a value in spec.helm.values would add or remove a key or an object, " +
			"because the chart doesn't treat it as text: take the spaces, line breaks and punctuation out of the value")
	}
	return nil
}

func contentOf(rendered Rendered) (content []any) {
	for _, object := range work.ObjectsOf(rendered.Manifests) {
		content = append(content, object.Object)
	}
	return content
}

// haveSameShape reports whether two pieces of decoded JSON differ only in their scalars.
func haveSameShape(a, b any) bool {
	mapA, isMapA := a.(map[string]any)
	mapB, isMapB := b.(map[string]any)
	listA, isListA := a.([]any)
	listB, isListB := b.([]any)
	return isMapA == isMapB && isListA == isListB &&
		maps.EqualFunc(mapA, mapB, haveSameShape) && slices.EqualFunc(listA, listB, haveSameShape)
}
