package clusterapi

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
)

// AnnotationBlockMove makes `clusterctl move` stop before it creates or deletes anything. clusterctl ignores the value.
const AnnotationBlockMove = "clusterctl.cluster.x-k8s.io/block-move"

// BlockMove returns the handler that keeps `clusterctl move` away, because that command would leave the tenant's data and keys behind.
func BlockMove() pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Action[controlPlane, pipeline.None]{
		Base: pipeline.Named("block-move"),
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			// A value from the user's manifest stays, so that the operator doesn't fight the tool that applies it.
			if metav1.HasAnnotation(pass.Owner.ObjectMeta, AnnotationBlockMove) {
				return none, nil
			}
			return none, kube.Edit(ctx, pass, pass.Owner, func() {
				metav1.SetMetaDataAnnotation(&pass.Owner.ObjectMeta, AnnotationBlockMove,
					"clusterctl can't move the tenant's data: use `tenon backup` and `tenon restore`")
			})
		},
	}
}
