package clusterapi

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// machinePollInterval is how often a deletion looks for Machines, which the operator doesn't watch.
const machinePollInterval = 5 * time.Second

// deletingCluster returns the Cluster with which the tenant is to be deleted. Deleting a Cluster is the only request to delete its tenant.
//
// It returns nil if the tenant must be left behind. That is so if the Cluster has vanished without waiting for its control plane,
// or if either of the two is deleted only because its CRD is. While the Cluster lives, it returns a Problem.
func (c Clusters) deletingCluster(ctx context.Context, pass *pass) (cluster, error) {
	if err := pass.RequireLive(); err != nil {
		return nil, err
	}
	found, err := c.find(ctx, pass)
	if found == nil {
		return nil, err
	}
	for _, object := range []client.Object{pass.Owner, found} {
		if uninstalling, err := resources.DeletedWithCRD(ctx, pass, object); uninstalling || err != nil {
			return nil, err
		}
	}
	if found.DeletionTimestamp == nil {
		return nil, pipeline.Stall("ClusterNotDeleted", "this control plane keeps running until Cluster %s is deleted too. "+
			"If you deleted it by mistake, remove its finalizer %s and create it again: it then takes its tenant back",
			found.Name, v1alpha1.Finalizer)
	}
	return found, nil
}

// HoldDeletion is the kind's pipeline.Kind.BeforeCleanUp. It keeps the tenant serving until the Cluster's Machines have gone.
// Cluster API keeps that order itself, but a foreground deletion or `kubectl delete --filename` deletes everything at once.
func (c Clusters) HoldDeletion(ctx context.Context, pass *pass) error {
	if t, err := findTenant(ctx, pass); err != nil {
		return err
	} else if t == nil {
		// A stale cache must not let the clean-up begin.
		return pass.RequireLive()
	}
	deleting, err := c.deletingCluster(ctx, pass)
	if deleting == nil {
		return err
	}
	// A MachinePool may have no Machines, and needs the tenant's API to delete its Nodes.
	for _, kind := range []string{"Machine", "MachinePool"} {
		workers := &metav1.PartialObjectMetadataList{}
		workers.SetGroupVersionKind(clusterv1.GroupVersion.WithKind(kind + "List"))
		err = pass.List(ctx, workers, client.InNamespace(deleting.Namespace), client.MatchingLabels(clusterLabel(pass)))
		if err != nil && !meta.IsNoMatchError(err) && client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("listing the %ss of Cluster %s: %w", kind, deleting.Name, err)
		}
		if len(workers.Items) > 0 {
			pass.WakeAt(pass.Now.Add(machinePollInterval))
			return pipeline.Wait("MachinesDeleting", "waiting for Cluster API to delete the %ss of Cluster %s", kind, deleting.Name)
		}
	}
	return nil
}

func (c Clusters) deleteTenant(ctx context.Context, pass *pass) error {
	t, err := findTenant(ctx, pass)
	if t == nil {
		return err
	}
	deleting, err := c.deletingCluster(ctx, pass)
	if err != nil {
		return err
	}
	if deleting == nil {
		pass.Announce(ctx, t, nil, corev1.EventTypeWarning, "LeftBehind", "Delete", "the tenant's TenonControlPlane is gone, "+
			"but nobody asked to delete the tenant, so it keeps running. Delete it yourself, or create its Cluster again")
		return nil
	}
	if mayWantRetention(pass.Owner) {
		if err := kube.Edit(ctx, pass, t, t.RetainOnDeletion); err != nil {
			return err
		}
	}
	if err := kube.Delete(ctx, pass, t); err != nil {
		return err
	}
	if stalled := meta.FindStatusCondition(t.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return pipeline.Stall(stalled.Reason, "waiting for tenant %s to be deleted: %s", t.Name, stalled.Message)
	}
	return pipeline.WaitForWatch("TenantDeleting", "waiting for tenant %s to be deleted", t.Name)
}

// mayWantRetention reads the deletion policy from the control plane, because the last change to it may never have reached the tenant.
// If spec.tenant can't be read, the mistake may be in that very field, so the data is kept.
func mayWantRetention(owner controlPlane) bool {
	spec, err := parseTenant(owner)
	return err != nil || spec.DeletionPolicy != "" && spec.DeletionPolicy != v1alpha1.DeletionPolicyDelete
}
