package controlplane

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/resources/pod"
)

// goRuntimeSettings returns the environment variables that make a Kubernetes program use less memory.
//
// They don't include GOMEMLIMIT. GOGC scales with the heap, so garbage collection takes the same share of CPU however a tenant grows.
func goRuntimeSettings(userSettings overrides) []corev1.EnvVar {
	settings := []corev1.EnvVar{{Name: "GOGC", Value: "25"}}
	if userSettings.resources != nil {
		// A container that its user has sized is likely to be busy, and then CPU time is worth more than memory.
		settings[0].Value = "45"
	}
	mayBeProfiled := slices.ContainsFunc(userSettings.extraArgs, func(flag string) bool {
		name, _ := pod.SplitFlag(flag)
		return name == "profiling"
	})
	if !mayBeProfiled {
		// Go samples allocations for a heap profile even if nothing can read one.
		settings = append(settings, corev1.EnvVar{Name: "GODEBUG", Value: "memprofilerate=0"})
	}
	return settings
}
