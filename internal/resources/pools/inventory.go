package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
	"tenon.dev/tenon/internal/utilities"
)

// resourceTenants is the name of the handler that creates a pool's tenants.
const resourceTenants = "tenants"

// Inventory is a pool's tenants and the claims that wait for one, each oldest first.
// In a cached pass, the objects are the cache's own, so copy one before you change it.
type Inventory struct {
	// tenants includes those that are claimed, and those that are being deleted.
	tenants []tenant
	waiting []tenantClaim
}

func takeInventory(ctx context.Context, cluster client.Reader, pool client.ObjectKey) (inventory Inventory, _ error) {
	// The claims are read first. One that gets its tenant in between is then known by that tenant's annotation.
	var claims v1alpha1.TenantClaimList
	if err := cluster.List(ctx, &claims, client.InNamespace(pool.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return inventory, fmt.Errorf("listing the claims on pool %s: %w", pool.Name, err)
	}
	tenants, err := listTenants(ctx, cluster, pool)
	if err != nil {
		return inventory, err
	}
	inventory.tenants = tenants
	for i := range claims.Items {
		if claim := &claims.Items[i]; claim.Spec.Pool == pool.Name && wantsTenant(claim) && heldBy(claim, tenants) == nil {
			inventory.waiting = append(inventory.waiting, claim)
		}
	}
	slices.SortFunc(inventory.waiting, byAge)
	return inventory, nil
}

// listTenants returns the tenants that a pool has created, oldest first. The pool itself may be gone.
func listTenants(ctx context.Context, cluster client.Reader, pool client.ObjectKey) (tenants []tenant, _ error) {
	var list v1alpha1.TenantControlPlaneList
	ofPool := client.MatchingLabels(tenantLabels(pool.Name))
	if err := cluster.List(ctx, &list, client.InNamespace(pool.Namespace), ofPool, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the tenants of pool %s: %w", pool.Name, err)
	}
	for i := range list.Items {
		// A user's copy of a pool's tenant has the same labels, but its annotation has the name of the original.
		if tenant := &list.Items[i]; strings.HasPrefix(tenant.Annotations[v1alpha1.AnnotationPoolEntry], tenant.Name+"/") {
			tenants = append(tenants, tenant)
		}
	}
	slices.SortFunc(tenants, byAge)
	return tenants, nil
}

func tenantLabels(pool string) labels.Set {
	return labels.Merge(utilities.OwnerLabels(resources.KindPool, pool), labels.Set{
		v1alpha1.LabelResource: resourceTenants,
		v1alpha1.LabelPool:     pool,
	})
}

func byAge[T metav1.Object](a, b T) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// wantsTenant leaves out the claims that would never take a tenant, so that they don't hold up the claims behind them.
func wantsTenant(claim tenantClaim) bool {
	stalled := meta.FindStatusCondition(claim.Status.Conditions, v1alpha1.ConditionStalled)
	return claim.DeletionTimestamp == nil && !metav1.HasAnnotation(claim.ObjectMeta, v1alpha1.AnnotationTenant) &&
		claim.Annotations[v1alpha1.AnnotationPaused] != "true" && (stalled == nil || stalled.Reason != reasonKeyInvalid)
}

// heldBy returns the tenants that a claim has taken. There is more than one only if two operators have both believed that they lead.
func heldBy(claim tenantClaim, tenants []tenant) []tenant {
	return where(tenants, func(tenant tenant) bool { return tenantclaim.IsHeldBy(tenant, claim) })
}

// where returns nil if no tenant passes the test.
func where(tenants []tenant, test func(tenant) bool) (passed []tenant) {
	for _, tenant := range tenants {
		if test(tenant) {
			passed = append(passed, tenant)
		}
	}
	return passed
}

func isUnclaimed(tenant tenant) bool {
	return !tenantclaim.IsClaimed(tenant) && tenant.DeletionTimestamp == nil
}

func isStarting(tenant tenant) bool { return isUnclaimed(tenant) && !tenantclaim.IsAvailable(tenant) }

// unclaimed separates the pool's unclaimed tenants that were made from its current template from those of earlier templates.
//
// It leaves out the tenants of a pool with another UID. Those were restored from a backup, and a job may have used them since that.
func (i Inventory) unclaimed(pool tenantPool) (current, outdated []tenant) {
	template := templateChecksum(pool)
	for _, tenant := range where(i.tenants, isUnclaimed) {
		switch madeFrom, isOwn := strings.CutPrefix(tenant.Annotations[v1alpha1.AnnotationPoolEntry], entryPrefix(pool, tenant.Name)); {
		case isOwn && madeFrom == template:
			current = append(current, tenant)
		case isOwn:
			outdated = append(outdated, tenant)
		}
	}
	return current, outdated
}

// Count fills in the numbers in a pool's status.
func (i Inventory) Count(pool tenantPool) {
	unclaimed, status := slices.Concat(i.unclaimed(pool)), &pool.Status
	status.Available = int32(len(where(unclaimed, tenantclaim.IsAvailable)))
	status.Starting = int32(len(where(unclaimed, isStarting)))
	status.Claimed = int32(i.claimed(pool))
	status.Waiting = int32(len(i.waiting))
}

// claimed counts the tenants that have been handed out, or may have been, and aren't being deleted.
func (i Inventory) claimed(pool tenantPool) int {
	return len(i.tenants) - len(slices.Concat(i.unclaimed(pool))) - i.leaving()
}

// leaving counts the tenants that are being deleted.
func (i Inventory) leaving() int {
	return len(where(i.tenants, func(tenant tenant) bool { return tenant.DeletionTimestamp != nil }))
}
