package addons

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// applyAll applies a handler's objects inside a tenant. If any of them already exists and is someone else's, it writes none.
// The objects' labels name the handler but not the tenant, because a restore may give the tenant another name.
func applyAll(ctx context.Context, pass *pass, cluster client.Client, handlerName string, state desiredState) error {
	desired, takingOver := state.present, pass.Owner.Takeover() != ""
	current := make(objects, len(desired))
	for i, object := range desired {
		current[i] = kube.Empty(object)
		found, err := kube.Find(ctx, cluster, client.ObjectKeyFromObject(object), current[i])
		if err != nil {
			return err
		}
		// Kamaji labels its addons, but not the objects that kubeadm's phases create for it.
		fromKamaji := takingOver && (state.required || isKamajis(current[i]))
		if found && !utilities.Managed(current[i].GetLabels()) && !fromKamaji {
			return pipeline.Stall("Conflict",
				"%s already exists inside the tenant, and Tenon doesn't manage it: delete it, or label it %s=%s to let Tenon take it over",
				kube.Describe(object), v1alpha1.LabelManagedBy, v1alpha1.ManagedBy)
		}
	}
	ownerLabels := labels.Set{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelResource: handlerName}
	for i, object := range desired {
		if takingOver {
			if err := takeFromKamaji(ctx, cluster, current[i]); err != nil {
				return err
			}
		}
		object.SetLabels(labels.Merge(object.GetLabels(), ownerLabels))
		pass.Mirror.RewriteImages(object)
		leaveReplicasToOthers(pass.Owner, object, current[i])
		if err := kube.ApplyIfChanged(ctx, cluster, object, current[i]); err != nil {
			return err
		}
	}
	return nil
}

// deleteAll deletes objects from a tenant, in reverse order. It skips any whose labels don't show that this handler applied it.
func deleteAll(ctx context.Context, cluster client.Client, handlerName string, unwanted objects) error {
	for _, object := range slices.Backward(unwanted) {
		current := kube.Empty(object)
		found, err := kube.Find(ctx, cluster, client.ObjectKeyFromObject(object), current)
		if found && utilities.Managed(current.GetLabels()) && current.GetLabels()[v1alpha1.LabelResource] == handlerName {
			err = kube.Delete(ctx, cluster, current)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
