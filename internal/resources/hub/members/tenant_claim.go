package members

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/utilities"
)

// claimTenant returns the tenant that a member with spec.referenced has claimed. If there is none, it claims one from a pool.
//
// A claim is a random value in an annotation of both objects. It is written to the member first, so an interrupted claim is found again.
func claimTenant(ctx context.Context, pass *pass) (tenantControlPlane, error) {
	member := pass.Owner
	tenants, err := listTenants(ctx, pass)
	if err != nil {
		return nil, err
	}
	if tenant := claimedTenant(member, tenants); tenant != nil {
		return tenant, nil
	}
	if member.Spec.ClusterID != "" {
		return nil, pipeline.Stall("TenantNotFound",
			"the tenant that this member claimed is gone: restore it, or remove spec.clusterID to claim another tenant")
	}
	tenant, err := chooseFromPool(member, tenants)
	if err != nil {
		return nil, err
	}

	claim := cmp.Or(claimOf(member), member.Name+"/"+utilities.RandomHex(16))
	err = kube.Edit(ctx, pass, member, func() {
		metav1.SetMetaDataAnnotation(&member.ObjectMeta, v1alpha1.AnnotationClaim, claim)
		metav1.SetMetaDataAnnotation(&member.ObjectMeta, v1alpha1.AnnotationTenant, tenantclaim.Identity(tenant))
	})
	if err != nil {
		return nil, err
	}
	return tenant, tenantclaim.Take(ctx, pass, tenant, claim, nil)
}

// chooseFromPool returns the first tenant that is in a pool, matches the member's selector, is unclaimed and is Ready.
// It overwrites the slice.
func chooseFromPool(member memberCluster, tenants []v1alpha1.TenantControlPlane) (tenantControlPlane, error) {
	selector, err := metav1.LabelSelectorAsSelector(&member.Spec.Referenced.Selector)
	if err != nil {
		return nil, pipeline.Stall("Invalid", "spec.referenced.selector is not a valid label selector: %v", err)
	}
	matching := slices.DeleteFunc(tenants, func(tenant v1alpha1.TenantControlPlane) bool {
		return !isInPool(&tenant) || !selector.Matches(labels.Set(tenant.Labels))
	})
	if len(matching) == 0 {
		return nil, pipeline.Wait("NoMatch",
			"waiting for a tenant in this namespace that has the label %s and matches spec.referenced.selector", v1alpha1.LabelPool)
	}
	unclaimed := slices.DeleteFunc(matching, func(tenant v1alpha1.TenantControlPlane) bool {
		return tenantclaim.IsClaimed(&tenant)
	})
	if len(unclaimed) == 0 {
		return nil, pipeline.Wait("AllClaimed", "every tenant that matches spec.referenced.selector is claimed: add a tenant to the pool")
	}
	for i := range unclaimed {
		if tenantclaim.IsAvailable(&unclaimed[i]) {
			return &unclaimed[i], nil
		}
	}
	return nil, pipeline.Wait("TenantNotAvailable", "waiting for an unclaimed tenant that matches spec.referenced.selector to be Ready")
}

func isInPool(tenant tenantControlPlane) bool {
	// A tenant that was created from a member's template belongs to that member, even if someone gives it the pool label.
	fromTemplate := utilities.BelongsTo(tenant, resources.KindMember, tenant.Name, resourceTenant)
	return !fromTemplate && metav1.HasLabel(tenant.ObjectMeta, v1alpha1.LabelPool) && tenant.DeletionTimestamp == nil
}

// listTenants lists the tenants in the member's namespace, sorted by name.
func listTenants(ctx context.Context, pass *pass) ([]v1alpha1.TenantControlPlane, error) {
	var tenants v1alpha1.TenantControlPlaneList
	if err := pass.List(ctx, &tenants, client.InNamespace(pass.Owner.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the TenantControlPlanes in namespace %s: %w", pass.Owner.Namespace, err)
	}
	slices.SortFunc(tenants.Items, func(a, b v1alpha1.TenantControlPlane) int { return cmp.Compare(a.Name, b.Name) })
	return tenants.Items, nil
}

// claimOf returns a member's claim, or "" if it has none.
// A claim must start with the member's name, so a copy of the member's manifest under another name doesn't inherit it.
func claimOf(member memberCluster) string {
	claim := member.Annotations[v1alpha1.AnnotationClaim]
	if !strings.HasPrefix(claim, member.Name+"/") {
		return ""
	}
	return claim
}

// claimedTenant returns the tenant that a member has claimed, or nil.
// A copy of that tenant has the same claim, so the name must also be the one that the member has recorded.
// If the member has recorded no name, the oldest tenant with the claim is the original.
func claimedTenant(member memberCluster, tenants []v1alpha1.TenantControlPlane) (oldest tenantControlPlane) {
	claim, recordedName := claimOf(member), recordedTenantName(member)
	if claim == "" {
		return nil
	}
	for i := range tenants {
		tenant := &tenants[i]
		isCopy := recordedName != "" && tenant.Name != recordedName
		if tenant.Annotations[v1alpha1.AnnotationClaim] != claim || isCopy {
			continue
		}
		if oldest == nil || tenant.CreationTimestamp.Before(&oldest.CreationTimestamp) {
			oldest = tenant
		}
	}
	return oldest
}
