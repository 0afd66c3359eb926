package datastore

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// Tenants lists the tenants that have data in the DataStore, or whose spec names it.
// The results are shared with the cache, and must not be modified.
func Tenants(ctx context.Context, pass *pass) ([]v1alpha1.TenantControlPlane, error) {
	var tenants v1alpha1.TenantControlPlaneList
	if err := pass.List(ctx, &tenants, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the tenants: %w", err)
	}
	users := tenants.Items[:0]
	for i := range tenants.Items {
		tenant := &tenants.Items[i]
		dataStores := tenant.DataStores()
		// The spec of a tenant with a selector names no DataStore, and its status may be late or lost.
		if tenant.Spec.DataStoreSelector != nil && tenant.Status.Data.DataStore == "" {
			placedOn, err := tenantdata.PlacedOn(ctx, pass, tenant)
			if err != nil {
				return nil, err
			}
			dataStores = append(dataStores, placedOn)
		}
		if slices.Contains(dataStores, pass.Owner.Name) {
			users = append(users, *tenant)
		}
	}
	return users, nil
}
