package clusterapi

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// Tenant returns the handler that applies the TenantControlPlane, and deletes it with the Cluster.
// It needs the block on `clusterctl move`, so that no tenant exists without that.
func (c Clusters) Tenant(
	spec *pipeline.Handle[v1alpha1.TenantControlPlaneSpec], moveBlocked, takenOver pipeline.Dependency,
) pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Action[controlPlane, pipeline.None]{
		Base: pipeline.Named(resourceTenant, spec, moveBlocked, takenOver),
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			return none, applyTenant(ctx, pass, spec.Value())
		},
		Remove: c.deleteTenant,
	}
}

func applyTenant(ctx context.Context, pass *pass, spec v1alpha1.TenantControlPlaneSpec) error {
	key, existing := tenantKey(pass), &v1alpha1.TenantControlPlane{}
	found, err := pass.Find(ctx, key, existing)
	switch {
	case err != nil:
		return err
	case found && !pass.Owns(resourceTenant, existing):
		return pipeline.Stall("Conflict", "%s already exists, and was not made for this Cluster: give the Cluster another name. "+
			"To make that tenant the Cluster's control plane instead, give it the labels %s=%s and %s=%s",
			kube.Describe(existing), v1alpha1.LabelKind, resources.KindControlPlane, clusterv1.ClusterNameLabel, pass.Key("").Name)
	case metav1.HasAnnotation(existing.ObjectMeta, v1alpha1.AnnotationRestore):
		// Until then, the tenant's spec says which version the archive's data has, and where it is being loaded.
		return pipeline.WaitForWatch("TenantRestoring", "waiting for `tenon restore` to finish tenant %s", key.Name)
	case !found && metav1.HasAnnotation(pass.Owner.ObjectMeta, controlplanev1.AnnotationInitialized):
		return pipeline.Stall("TenantMissing", "tenant %s has served this Cluster, and is gone: bring it back with `tenon restore`. "+
			"To create it again, empty unless its data was retained, remove the annotation %s",
			key.Name, controlplanev1.AnnotationInitialized)
	case !found && pass.Deleting():
		return pipeline.WaitForWatch("Deleting", "no tenant is created for a control plane that is being deleted")
	}
	err = pipeline.ApplyOwned(ctx, pass, &v1alpha1.TenantControlPlane{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, Labels: clusterLabel(pass)},
		Spec:       spec,
	})
	if apierrors.IsInvalid(err) {
		return pipeline.Stall(reasonTenantInvalid,
			"correct spec.version, spec.replicas, spec.tenant or the Cluster's spec.clusterNetwork, from which the tenant is made: %v", err)
	}
	return err
}

// findTenant returns the control plane's tenant, or nil if it has none.
func findTenant(ctx context.Context, pass *pass) (tenant, error) {
	found := &v1alpha1.TenantControlPlane{}
	if exists, err := pass.Find(ctx, tenantKey(pass), found); !exists || !pass.Owns(resourceTenant, found) {
		return nil, err
	}
	return found, nil
}

// CurrentTenant returns the handler that reads the tenant as it is. It doesn't need the handler that applies the tenant,
// so the kubeconfig is still renewed while a change to the spec is refused.
func CurrentTenant(takenOver pipeline.Dependency) pipeline.Resource[controlPlane, tenant] {
	return &pipeline.Lookup[controlPlane, tenant]{
		Base: pipeline.Named("current-tenant", takenOver),
		Read: func(ctx context.Context, pass *pass) (tenant, error) {
			found, err := findTenant(ctx, pass)
			if found == nil && err == nil {
				return nil, pipeline.WaitForWatch("NoTenant", "waiting for tenant %s to be created", tenantKey(pass).Name)
			}
			return found, err
		},
	}
}

// TenantHealth returns the handler that repeats the tenant's problems, so that a user of Cluster API need not look at the tenant.
func TenantHealth(current *pipeline.Handle[tenant]) pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Lookup[controlPlane, pipeline.None]{
		Base: pipeline.Named("tenant-health", current),
		Read: func(context.Context, *pass) (none pipeline.None, _ error) { return none, healthOf(current.Value()) },
	}
}

func healthOf(t tenant) error {
	isTrue := func(conditionType string) (*metav1.Condition, bool) {
		condition := meta.FindStatusCondition(t.Status.Conditions, conditionType)
		return condition, condition != nil && condition.Status == metav1.ConditionTrue
	}
	ready, isReady := isTrue(v1alpha1.ConditionReady)
	if t.DeletionTimestamp != nil {
		return pipeline.WaitForWatch("TenantDeleting", "tenant %s is being deleted", t.Name)
	}
	if paused, is := isTrue(v1alpha1.ConditionPaused); is {
		return pipeline.WaitForWatch("TenantPaused", "tenant %s is paused: %s", t.Name, paused.Message)
	}
	if ready == nil || t.Status.ObservedGeneration != t.Generation {
		return pipeline.WaitForWatch("TenantPending", "waiting for the operator to reconcile tenant %s", t.Name)
	}
	if stalled, is := isTrue(v1alpha1.ConditionStalled); is {
		return pipeline.Stall(stalled.Reason, "tenant %s: %s", t.Name, stalled.Message)
	}
	if !isReady {
		return pipeline.WaitForWatch(ready.Reason, "tenant %s: %s", t.Name, ready.Message)
	}
	return nil
}

// Initialize returns the handler that records that Machines can join, once the tenant serves and all that Cluster API reads is in place.
func Initialize(current *pipeline.Handle[tenant], inPlace ...pipeline.Dependency) pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Action[controlPlane, pipeline.None]{
		Base: pipeline.Named("initialized", append(inPlace, current)...),
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			t := current.Value()
			// A tenant with no replicas is Ready without serving.
			if !meta.IsStatusConditionTrue(t.Status.Conditions, v1alpha1.ConditionAvailable) {
				return none, nil
			}
			return none, kube.Edit(ctx, pass, pass.Owner, func() {
				metav1.SetMetaDataAnnotation(&pass.Owner.ObjectMeta, controlplanev1.AnnotationInitialized, t.Name)
			})
		},
	}
}
