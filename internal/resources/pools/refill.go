package pools

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

// maxStarting is how many of a pool's tenants start at once. A start takes seconds of CPU time, so if many claims arrive
// together, the first of them are served sooner this way. It also bounds what a bad template costs.
const maxStarting = 10

// TakeInventory returns the handler that lists a pool's tenants, and the claims that wait for one.
func TakeInventory() pipeline.Resource[tenantPool, Inventory] {
	return &pipeline.Lookup[tenantPool, Inventory]{
		Base: pipeline.Named("inventory"),
		Read: func(ctx context.Context, pass *poolPass) (Inventory, error) {
			return takeInventory(ctx, pass, client.ObjectKeyFromObject(pass.Owner))
		},
	}
}

// Refill returns the handler that creates and deletes a pool's unclaimed tenants. It succeeds once the pool is full.
func Refill(
	template *pipeline.Handle[v1alpha1.TenantControlPlaneSpec], inventory *pipeline.Handle[Inventory],
) pipeline.Resource[tenantPool, pipeline.None] {
	return &pipeline.Action[tenantPool, pipeline.None]{
		Base: pipeline.Named(resourceTenants, template, inventory),
		Run: func(ctx context.Context, pass *poolPass) (none pipeline.None, _ error) {
			create, surplus := inventory.Value().changes(pass.Owner)
			// Creating comes first, so that a template which the API server refuses costs the pool no tenant.
			// For the same reason, a pool that must make room first tries its template.
			if _, outdated := inventory.Value().unclaimed(pass.Owner); create == 0 && len(outdated) > 0 && len(surplus) > 0 {
				if err := createTenant(ctx, pass, template.Value(), client.DryRunAll); err != nil {
					return none, err
				}
			}
			for range create {
				if err := createTenant(ctx, pass, template.Value()); err != nil {
					return none, err
				}
			}
			if err := deleteUnclaimed(ctx, pass, surplus); err != nil {
				return none, err
			}
			return none, inventory.Value().checkFull(pass.Owner)
		},
		Remove: func(ctx context.Context, pass *poolPass) error {
			if uninstalling, err := resources.DeletedWithCRD(ctx, pass, pass.Owner); uninstalling || err != nil {
				return err
			}
			tenants, err := listTenants(ctx, pass, client.ObjectKeyFromObject(pass.Owner))
			if err != nil {
				return err
			}
			return deleteUnclaimed(ctx, pass, slices.Concat(Inventory{tenants: tenants}.unclaimed(pass.Owner)))
		},
	}
}

func createTenant(ctx context.Context, pass *poolPass, template v1alpha1.TenantControlPlaneSpec, options ...client.CreateOption) error {
	err := pass.Create(ctx, newTenant(pass.Owner, template), options...)
	if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused && kube.IsRefusal(err) {
		return pipeline.Stall(reasonTemplateInvalid, "the API server refuses a tenant from spec.template: %s", causeOf(refusal))
	} else if err != nil {
		return fmt.Errorf("creating a tenant: %w", err)
	}
	return nil
}

// causeOf leaves the tenant's name out of a refusal. Each try has another name, and would otherwise look like a new problem.
func causeOf(refusal *apierrors.StatusError) string {
	if details := refusal.ErrStatus.Details; details != nil && details.Name != "" {
		return strings.ReplaceAll(refusal.Error(), ` "`+details.Name+`"`, "")
	}
	return refusal.Error()
}

// changes returns how many tenants to create, and which unclaimed tenants to delete.
//
// As in a Deployment's rollout, a tenant from an earlier template stays until one from the current template is Ready in its place.
func (i Inventory) changes(pool tenantPool) (create int, surplus []tenant) {
	current, outdated := i.unclaimed(pool)
	ready, starting := where(current, tenantclaim.IsAvailable), where(current, isStarting)
	wanted := max(0, min(int(pool.Spec.Size)+len(i.waiting), int(pool.Spec.Max)-i.claimed(pool)))

	room := int(pool.Spec.Max) - len(i.tenants)
	create = max(0, min(wanted-len(current), maxStarting-len(starting), room))

	standIns := where(outdated, tenantclaim.IsAvailable)
	needed := min(len(standIns), max(0, wanted-len(ready)))
	// A pool that is at spec.max makes room for one new tenant at a time.
	if needed > 0 && needed == len(standIns) && room <= 0 && i.leaving() == 0 && len(starting) == 0 {
		needed--
	}
	return create, slices.Concat(slices.Concat(ready, starting)[min(wanted, len(current)):], standIns[needed:], where(outdated, isStarting))
}

// deleteUnclaimed deletes only the versions that it is given, so it can't delete a tenant that has just been claimed.
func deleteUnclaimed(ctx context.Context, pass *poolPass, tenants []tenant) error {
	for _, tenant := range tenants {
		err := pass.Delete(ctx, tenant, client.Preconditions{UID: &tenant.UID, ResourceVersion: &tenant.ResourceVersion})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the unclaimed tenant %s: %w", tenant.Name, err)
		}
	}
	return nil
}

// checkFull returns nil if the pool has spec.size available tenants, all from its current template. Otherwise it says why not.
func (i Inventory) checkFull(pool tenantPool) error {
	current, outdated := i.unclaimed(pool)
	var slowest string
	for _, tenant := range where(current, isStarting) {
		if ready := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionReady); ready != nil && slowest == "" {
			slowest = fmt.Sprintf("; tenant %s is starting: %s", tenant.Name, ready.Message)
		}
		if stalled := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
			return pipeline.Stall("TenantStalled", "tenant %s is stalled (%s): %s", tenant.Name, stalled.Reason, stalled.Message)
		}
	}
	ready, claimed := len(where(current, tenantclaim.IsAvailable)), i.claimed(pool)
	switch size := int(pool.Spec.Size); {
	case len(outdated) > 0:
		return pipeline.WaitForWatch("Replacing", "replacing the unclaimed tenants of an earlier template%s", slowest)
	case ready >= size:
		return nil
	case claimed+ready >= int(pool.Spec.Max):
		return pipeline.WaitForWatch("AtMax",
			"%d tenants are claimed, and spec.max is %d: release or delete some, or raise spec.max", claimed, pool.Spec.Max)
	default:
		return pipeline.WaitForWatch("Filling", "%d of %d unclaimed tenants are Ready%s", ready, size, slowest)
	}
}
