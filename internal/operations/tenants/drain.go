package tenants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// A Drain takes every tenant off one DataStore. The operator migrates the tenants that have a selector by itself.
// For the others, the Drain edits spec.dataStore. Each of its steps can be repeated.
type Drain struct {
	// Named has the tenants whose spec names the DataStore, or defaults to it.
	Named []client.ObjectKey
	// Others has the rest of the tenants that run on the DataStore.
	Others []DrainedTenant

	cluster           *operations.Cluster
	dataStore, target string
}

// A DrainedTenant is a tenant that uses the DataStore, or has an old copy of its data there.
type DrainedTenant struct {
	Key   client.ObjectKey
	State tenantdata.DrainState
	// Detail is what the tenant's status says about its placement or its migration. It may be empty.
	Detail string
}

func (t DrainedTenant) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", t.Key, t.State, t.Detail), ": ")
}

// PlanDrain finds the tenants of a DataStore in all namespaces, and writes nothing. target is the DataStore for the tenants
// without a selector. It fails unless target can take each of those, so that a drain doesn't stop half way.
func PlanDrain(ctx context.Context, c *operations.Cluster, dataStore, target string) (*Drain, error) {
	if _, err := c.DataStore(ctx, dataStore); err != nil {
		return nil, err
	}
	drain := &Drain{cluster: c, dataStore: dataStore, target: target}
	all, err := drain.listTenants(ctx)
	if err != nil {
		return nil, err
	}
	var named []*v1alpha1.TenantControlPlane
	for _, tenant := range all {
		if drain.mustEdit(tenant) {
			named, drain.Named = append(named, tenant), append(drain.Named, client.ObjectKeyFromObject(tenant))
		} else if other := drain.describe(tenant); other.State.Remains() {
			drain.Others = append(drain.Others, other)
		}
	}
	switch {
	case target != "":
		err = drain.checkTarget(ctx, named)
	case len(named) > 0:
		err = fmt.Errorf("pass --to with the DataStore for the tenants that have no selector, such as %s (%d in all)",
			drain.Named[0], len(named))
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was changed: %w", err)
	}
	return drain, nil
}

func (d *Drain) mustEdit(tenant *v1alpha1.TenantControlPlane) bool {
	return tenant.NamedDataStore() == d.dataStore && tenant.DeletionTimestamp == nil
}

func (d *Drain) checkTarget(ctx context.Context, named []*v1alpha1.TenantControlPlane) error {
	if d.target == d.dataStore {
		return errors.New("--to must name another DataStore than the one to drain")
	}
	target, err := d.cluster.DataStore(ctx, d.target)
	if err != nil || len(named) == 0 {
		return err
	}
	if why := cmp.Or(storeaccess.WhyClosed(target), storeaccess.WhyUnusable(target)); why != "" {
		return fmt.Errorf("DataStore %s %s", d.target, why)
	}
	var refusals []string
	for _, tenant := range named {
		namespace := &corev1.Namespace{}
		if err := d.cluster.Get(ctx, client.ObjectKey{Name: tenant.Namespace}, namespace); err != nil {
			return fmt.Errorf("reading namespace %s: %w", tenant.Namespace, err)
		}
		if why := storeaccess.WhyUnsuitable(target, tenant, namespace); why != "" {
			refusals = append(refusals, fmt.Sprintf("\n  %s: %s %s", client.ObjectKeyFromObject(tenant), d.target, why))
		}
	}
	if len(refusals) > 0 {
		return fmt.Errorf("DataStore %s can't take these tenants, so set their spec.dataStore yourself first:%s",
			d.target, strings.Join(refusals, ""))
	}
	return nil
}

// Start sets spec.draining on the DataStore.
func (d *Drain) Start(ctx context.Context, writer client.Writer) error {
	store := &v1alpha1.DataStore{}
	store.Name = d.dataStore
	if err := writer.Patch(ctx, store, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"draining":true}}`))); err != nil {
		return fmt.Errorf("setting spec.draining of DataStore %s: %w", d.dataStore, err)
	}
	return nil
}

// Redirect sets spec.dataStore of one of the Named tenants to the target.
// It leaves alone a tenant that somebody has deleted, or sent elsewhere, since the plan.
func (d *Drain) Redirect(ctx context.Context, writer client.Writer, key client.ObjectKey) (edited bool, _ error) {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		tenant := &v1alpha1.TenantControlPlane{}
		found, err := kube.Find(ctx, d.cluster, key, tenant)
		if edited = found && d.mustEdit(tenant); !edited {
			return err
		}
		return kube.Edit(ctx, writer, tenant, func() { tenant.Spec.DataStore = d.target })
	})
	if err != nil {
		return false, fmt.Errorf("setting spec.dataStore of tenant %s: %w", key, err)
	}
	return edited, nil
}

// Wait waits until the operator has taken off the DataStore every tenant that it can.
// It returns the tenants that need a person's help, and those that have left an old copy of their data.
func (d *Drain) Wait(ctx context.Context, waiter operations.Waiter) (stuck, oldCopies []DrainedTenant, err error) {
	err = waiter.Until(ctx, "the drain of DataStore "+d.dataStore, func(ctx context.Context) (string, error) {
		store, err := d.cluster.DataStore(ctx, d.dataStore)
		if err != nil {
			return "", err
		}
		if !store.Spec.Draining {
			return "", fmt.Errorf("somebody has ended the drain of DataStore %s, by removing spec.draining", d.dataStore)
		}
		all, err := d.listTenants(ctx)
		var leaving []DrainedTenant
		stuck, oldCopies = nil, nil
		for _, tenant := range all {
			switch described := d.describe(tenant); {
			case described.State.EndsByItself():
				leaving = append(leaving, described)
			case described.State.Remains():
				stuck = append(stuck, described)
			case described.State == tenantdata.DrainOldCopy:
				oldCopies = append(oldCopies, described)
			}
		}
		if len(leaving) == 0 {
			return "", err
		}
		isMigrating := func(tenant DrainedTenant) bool { return tenant.State == tenantdata.DrainMigrating }
		return fmt.Sprintf("%d to go; %s", len(leaving), leaving[max(0, slices.IndexFunc(leaving, isMigrating))]), nil
	})
	return stuck, oldCopies, err
}

// listTenants returns the tenants that use the DataStore, in the order of their namespaces and names.
func (d *Drain) listTenants(ctx context.Context) (users []*v1alpha1.TenantControlPlane, _ error) {
	var all v1alpha1.TenantControlPlaneList
	if err := d.cluster.List(ctx, &all); err != nil {
		return nil, fmt.Errorf("listing the tenants of all namespaces: %w", err)
	}
	for i := range all.Items {
		if tenant := &all.Items[i]; slices.Contains(tenant.DataStores(), d.dataStore) {
			users = append(users, tenant)
		}
	}
	return users, nil
}

func (d *Drain) describe(tenant *v1alpha1.TenantControlPlane) DrainedTenant {
	described := DrainedTenant{Key: client.ObjectKeyFromObject(tenant), State: tenantdata.DrainStateOf(tenant, d.dataStore)}
	if tenant.Status.ObservedGeneration == tenant.Generation {
		described.Detail = cmp.Or(
			tenant.Status.Resource(tenantdata.ResourcePlacement).Message,
			tenant.Status.Resource(tenantdata.ResourceMigration).Message,
		)
	}
	return described
}
