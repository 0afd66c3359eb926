package pools

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

// ClaimTenant returns the handler that finds a claim's tenant, or takes one from the pool. It deletes that tenant with the claim.
func ClaimTenant(needs ...pipeline.Dependency) pipeline.Resource[tenantClaim, tenant] {
	return &pipeline.Action[tenantClaim, tenant]{
		Base: pipeline.Named("tenant", needs...),
		Run: func(ctx context.Context, pass *claimPass) (tenant, error) {
			if metav1.HasAnnotation(pass.Owner.ObjectMeta, v1alpha1.AnnotationTenant) {
				return recordedTenant(ctx, pass)
			}
			tenant, err := findOrTakeTenant(ctx, pass)
			if err != nil {
				return nil, err
			}
			// With this record, a claim whose tenant is deleted doesn't take a second one.
			return tenant, kube.Edit(ctx, pass, pass.Owner, func() {
				metav1.SetMetaDataAnnotation(&pass.Owner.ObjectMeta, v1alpha1.AnnotationTenant, tenantclaim.Identity(tenant))
			})
		},
		Remove: deleteClaimedTenant,
	}
}

func poolOf(claim tenantClaim) client.ObjectKey {
	return client.ObjectKey{Namespace: claim.Namespace, Name: claim.Spec.Pool}
}

// recordedKey returns the key of the tenant that a claim has recorded. Its name is empty if there is none.
func recordedKey(claim tenantClaim) client.ObjectKey {
	name, _, _ := strings.Cut(claim.Annotations[v1alpha1.AnnotationTenant], "/")
	return client.ObjectKey{Namespace: claim.Namespace, Name: name}
}

// recordedTenant ends a claim whose tenant is gone.
func recordedTenant(ctx context.Context, pass *claimPass) (tenant, error) {
	key, tenant := recordedKey(pass.Owner), &v1alpha1.TenantControlPlane{}
	found, err := pass.Find(ctx, key, tenant)
	if err == nil && (!found || !tenantclaim.IsHeldBy(tenant, pass.Owner) || tenant.DeletionTimestamp != nil) {
		err = endClaim(ctx, pass, "TenantDeleted", "tenant "+key.Name+" was deleted")
	}
	return tenant, err
}

// findOrTakeTenant serves the claims on a pool in the order in which they were created.
func findOrTakeTenant(ctx context.Context, pass *claimPass) (tenant, error) {
	claim := pass.Owner
	inventory, err := takeInventory(ctx, pass, poolOf(claim))
	if err != nil {
		return nil, err
	}
	if held := heldBy(claim, inventory.tenants); held != nil {
		return held[0], nil
	}
	pool := &v1alpha1.TenantPool{}
	found, err := pass.Find(ctx, poolOf(claim), pool)
	if err != nil {
		return nil, err
	}
	if !found || pool.DeletionTimestamp != nil {
		notFound := pipeline.Stall("PoolNotFound", "there is no TenantPool %s in this namespace", claim.Spec.Pool)
		return nil, cmp.Or(pass.RequireLive(), notFound)
	}
	available := where(slices.Concat(inventory.unclaimed(pool)), tenantclaim.IsAvailable)
	ahead := slices.IndexFunc(inventory.waiting, func(other tenantClaim) bool { return byAge(other, claim) >= 0 })
	if ahead < 0 || ahead >= len(available) {
		return nil, waitForPool(pool)
	}
	tenant := available[0].DeepCopy()
	expiry := pass.Now.Add(claim.Spec.TTL.Duration + time.Second - 1).UTC().Format(time.RFC3339) // The format drops the fraction.
	return tenant, tenantclaim.Take(ctx, pass, tenant, tenantclaim.OfJob(claim, tenant), labels.Set{v1alpha1.AnnotationExpiresAt: expiry})
}

// waitForPool repeats to a job why its pool is empty, if that needs a person.
func waitForPool(pool tenantPool) error {
	ready := meta.FindStatusCondition(pool.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case ready != nil && meta.IsStatusConditionTrue(pool.Status.Conditions, v1alpha1.ConditionStalled):
		return pipeline.WaitForWatch("PoolStalled", "pool %s is empty and stalled: %s", pool.Name, ready.Message)
	case pool.Status.Claimed >= pool.Spec.Max:
		return pipeline.WaitForWatch("PoolAtMax", "waiting for one of the %d tenants of pool %s to be released", pool.Spec.Max, pool.Name)
	}
	return pipeline.WaitForWatch("PoolEmpty", "waiting for a new tenant in pool %s", pool.Name)
}

func deleteClaimedTenant(ctx context.Context, pass *claimPass) error {
	if uninstalling, err := resources.DeletedWithCRD(ctx, pass, pass.Owner); uninstalling || err != nil {
		return err
	}
	// The claim may have taken a tenant without having recorded it.
	tenants, err := listTenants(ctx, pass, poolOf(pass.Owner))
	if err != nil {
		return err
	}
	// A user may have removed the pool's labels from the tenant that it has recorded.
	if key := recordedKey(pass.Owner); key.Name != "" && !slices.ContainsFunc(tenants, func(t tenant) bool { return t.Name == key.Name }) {
		recorded := &v1alpha1.TenantControlPlane{}
		if _, err := pass.Find(ctx, key, recorded); err != nil {
			return err
		}
		tenants = append(tenants, recorded)
	}
	for _, tenant := range heldBy(pass.Owner, tenants) {
		if err := kube.Delete(ctx, pass, tenant); err != nil {
			return err
		}
	}
	return nil
}
