package chart

import (
	"slices"

	"tenon.dev/tenon/internal/fleet/work"
)

// lookupIn returns the template function lookup for a member that has these manifests. Many charts look up their own Secret,
// and generate a password only if they find none. Without this, each upgrade would change the password.
func lookupIn(installed []work.Manifest) func(apiVersion, kind, namespace, name string) map[string]any {
	// The Work's other manifests may come from Secrets, which are none of the chart's business.
	objects := work.ObjectsOf(slices.DeleteFunc(slices.Clone(installed), func(manifest work.Manifest) bool { return !manifest.FromChart }))
	return func(apiVersion, kind, namespace, name string) map[string]any {
		for _, object := range objects {
			sameName := object.GetName() == name && (namespace == "" || object.GetNamespace() == namespace)
			if sameName && object.GetAPIVersion() == apiVersion && object.GetKind() == kind {
				return object.DeepCopy().Object
			}
		}
		return map[string]any{}
	}
}
