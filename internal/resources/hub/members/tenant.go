package members

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

const resourceTenant = "tenant"

// Tenant returns the handler that finds, creates or claims the tenant of a member with spec.hosted or spec.referenced.
// It then waits until the tenant serves its API.
func Tenant() pipeline.Resource[memberCluster, tenantControlPlane] {
	return &pipeline.Action[memberCluster, tenantControlPlane]{
		Base:   pipeline.Named(resourceTenant),
		Wanted: func(pass *pass) bool { return pass.Owner.Spec.Hosted != nil || pass.Owner.Spec.Referenced != nil },
		Run: func(ctx context.Context, pass *pass) (tenantControlPlane, error) {
			tenant, err := ensureTenant(ctx, pass)
			if err != nil {
				return nil, err
			}
			// A member that has a cluster ID records a tenant only after the access handler has verified the tenant by that ID.
			if pass.Owner.Spec.ClusterID == "" {
				if err := recordTenant(ctx, pass, tenant); err != nil {
					return nil, err
				}
			}
			return tenant, checkTenantAvailable(tenant)
		},
		Remove: deleteOrReleaseTenant,
	}
}

func ensureTenant(ctx context.Context, pass *pass) (tenantControlPlane, error) {
	spec := pass.Owner.Spec
	switch {
	case spec.Referenced != nil:
		return claimTenant(ctx, pass)
	case spec.Hosted.Template != nil:
		return applyTemplate(ctx, pass)
	}
	tenant, err := findTenant(ctx, pass)
	if tenant == nil && err == nil {
		err = pipeline.Stall("TenantNotFound",
			"spec.hosted.name names tenant %s, which does not exist in this namespace: create that tenant", spec.Hosted.Name)
	}
	return tenant, err
}

func checkTenantAvailable(tenant tenantControlPlane) error {
	if meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionAvailable) {
		return nil
	}
	if isAsleep(tenant) {
		return pipeline.WaitForWatch(v1alpha1.ReasonTenantSleeping, "tenant %s is scaled to zero: scale it up to use this member",
			tenant.Name)
	}
	if stalled := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return pipeline.Stall("TenantStalled", "tenant %s is stalled: %s", tenant.Name, stalled.Message)
	}
	return pipeline.Wait("TenantNotAvailable", "waiting for tenant %s to serve its API: it is starting or down", tenant.Name)
}

// isAsleep reports whether a tenant has stopped because its spec asks for no replicas. The tenant may be nil.
func isAsleep(tenant tenantControlPlane) bool {
	if tenant == nil {
		return false
	}
	available := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionAvailable)
	return available != nil && available.Reason == v1alpha1.ReasonSleeping
}

// findTenant returns the member's tenant, or nil if it has none. It never creates or claims one.
func findTenant(ctx context.Context, pass *pass) (tenantControlPlane, error) {
	member := pass.Owner
	if member.Spec.Referenced != nil {
		tenants, err := listTenants(ctx, pass)
		return claimedTenant(member, tenants), err
	}
	if member.Spec.Hosted == nil {
		return nil, nil
	}
	tenant := &v1alpha1.TenantControlPlane{}
	found, err := pass.Find(ctx, client.ObjectKey{Namespace: member.Namespace, Name: cmp.Or(member.Spec.Hosted.Name, member.Name)}, tenant)
	if !found {
		return nil, err
	}
	fromTemplate := member.Spec.Hosted.Name == ""
	if fromTemplate && (!pass.Owns(resourceTenant, tenant) || !wasCreatedFor(member, tenant)) {
		return nil, nil
	}
	return tenant, nil
}
