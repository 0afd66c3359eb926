package pod

import (
	"slices"
	"strings"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

// FlagRules say how a user's flags meet a program's own. By default one replaces all of ours that have its name.
type FlagRules struct {
	// Field is the path of the user's flags.
	Field string
	// Wiring are refused: something else that Tenon sets depends on their values.
	Wiring []string
	// Only are refused with any other value than these.
	Only map[string][]string
	// Additive are lists, to which the user's values are added.
	Additive []string
	// Excludes maps a user's flag to another of ours, which the program won't take along with it.
	Excludes map[string]string
}

// Merge returns our flags and then the user's. It depends on nothing else, so no earlier spec leaves a trace.
func (r FlagRules) Merge(ours []string, users v1alpha1.Args) ([]string, error) {
	merged := slices.Clone(ours)
	for i, flag := range users {
		name, value := SplitFlag(flag)
		if allowed, limited := r.Only[name]; slices.Contains(r.Wiring, name) || limited && !slices.Contains(allowed, value) {
			return nil, pipeline.Stall("FlagRefused", "%s[%d] sets --%s, which would break the tenant's wiring: remove it", r.Field, i, name)
		}
		merged = slices.DeleteFunc(merged, func(flag string) bool {
			own, _ := SplitFlag(flag)
			return own == name && !slices.Contains(r.Additive, name) || own == r.Excludes[name]
		})
	}
	for _, flag := range users {
		merged = append(merged, Literal(flag))
	}
	return merged, nil
}

// Literal keeps the kubelet from expanding $(NAME) in an argument. It turns $$ back into $.
func Literal(arg string) string { return strings.ReplaceAll(arg, "$", "$$") }

// SplitFlag spells a flag's name as Kubernetes' programs do, which also take underscores.
func SplitFlag(flag string) (name, value string) {
	name, value, _ = strings.Cut(flag, "=")
	return strings.ReplaceAll(strings.TrimLeft(name, "-"), "_", "-"), value
}
