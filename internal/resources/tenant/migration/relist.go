package migration

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"tenon.dev/tenon/internal/pipeline"
)

const resourceRelist = "relist"

// RemoveRelistDeployment is the handler that deletes the Deployment which an earlier release ran during a migration or a restore.
// One is left if the operator was upgraded at such a time.
func RemoveRelistDeployment() Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:   pipeline.Named(resourceRelist),
		Wanted: func(*pass) bool { return false },
		Remove: func(ctx context.Context, pass *pass) error {
			return pipeline.DeleteOwned(ctx, pass, pass.Key(resourceRelist), &appsv1.Deployment{})
		},
	}
}
