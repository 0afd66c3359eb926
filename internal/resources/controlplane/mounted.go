package controlplane

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/pipeline"
)

// inUse reports whether a pod may still need the running handler's Secret or ConfigMap, which the spec no longer asks for.
// Without it, a pod of the present template could not start.
func inUse(ctx context.Context, pass *pass, name string) (bool, error) {
	pods, err := Observe(ctx, pass)
	if err != nil {
		return false, err
	}
	mounts := func(volume corev1.Volume) bool {
		return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources, func(source corev1.VolumeProjection) bool {
			return source.Secret != nil && source.Secret.Name == name || source.ConfigMap != nil && source.ConfigMap.Name == name
		})
	}
	return slices.ContainsFunc(pods.deployment.Spec.Template.Spec.Volumes, mounts) || slices.ContainsFunc(pods.pods, pods.outdated), nil
}

// Mounted puts off the clean-up of an optional Secret or ConfigMap until the pods have done with it.
func Mounted[V any](resource pipeline.Resource[tenant, V]) pipeline.Resource[tenant, V] {
	return mounted[V]{resource}
}

type mounted[V any] struct{ pipeline.Resource[tenant, V] }

// CleanUp implements Resource.
func (m mounted[V]) CleanUp(ctx context.Context, pass *pass) error {
	// The cache has no Deployment's volumes. On it, a clean-up only finds out whether there is something to remove.
	if live := pass.GoLive() == nil; live && !pass.Deleting() {
		if used, err := inUse(ctx, pass, pass.Key(m.Name()).Name); used || err != nil {
			return err
		}
	}
	return m.Resource.CleanUp(ctx, pass)
}
