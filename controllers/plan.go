package controllers

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// Plan says what the operator would do for a tenant, with the rights of whoever's client this is.
func (o *Operator) Plan(ctx context.Context, cluster client.Client, t tenant) ([]pipeline.Forecast, error) {
	owned := client.WithFieldOwner(cluster, v1alpha1.FieldManager)
	return pipeline.NewEngine(o.Runtime(owned, cluster, cluster, nil), o.TenantControlPlane()).Plan(ctx, t)
}

// Rolls reports whether the forecasts would replace any pod of a tenant.
func Rolls(ctx context.Context, cluster client.Reader, forecasts []pipeline.Forecast) (bool, error) {
	for _, forecast := range forecasts {
		for _, write := range forecast.Writes {
			if after, ok := write.Object.(*appsv1.Deployment); ok {
				before := &appsv1.Deployment{}
				if err := cluster.Get(ctx, client.ObjectKeyFromObject(after), before); err != nil {
					return false, client.IgnoreNotFound(err)
				}
				return *before.Spec.Replicas > 0 && *after.Spec.Replicas > 0 && !utilities.Same(before.Spec.Template, after.Spec.Template), nil
			}
		}
	}
	return false, nil
}
