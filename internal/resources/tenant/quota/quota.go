// Package quota has the handlers that decide how much a tenant may store, and that report how much it does store.
//
// The storage proxy in the tenant's pods refuses writes at the quota. It reads its limits from the ConfigMap of [Limits].
package quota

import (
	"context"
	"strconv"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/utilities"
)

const resourceQuota = "storage-quota"

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
)

// Quotas is the handler that finds the tenant's share of each of its DataStores, in the order of Stores.All.
func Quotas(stores *pipeline.Handle[storage.Stores]) pipeline.Resource[tenant, []Share] {
	return &pipeline.Action[tenant, []Share]{
		Base: pipeline.Named(resourceQuota, stores),
		Inputs: func(pass *pass) (string, error) {
			inputs := []string{stores.Value().Checksum()}
			for i, access := range stores.Value().All() {
				inputs = append(inputs, access.DataStore.Status.Capacity.String(),
					strconv.FormatInt(explicitQuota(pass.Owner, access.DataStore, i == 0), 10))
			}
			return utilities.Checksum(inputs...), nil
		},
		Checksum: explicitChecksum,
		Run: func(ctx context.Context, pass *pass) (shares []Share, _ error) {
			for i, access := range stores.Value().All() {
				capacity, err := capacityOf(ctx, access)
				if err != nil {
					return nil, err
				}
				shares = append(shares, newShare(pass.Owner, access.DataStore, i == 0, capacity))
			}
			return shares, nil
		},
	}
}

// capacityOf prefers the DataStore's status, so that the datastore is asked once and not once for each tenant.
func capacityOf(ctx context.Context, access storeaccess.Access) (int64, error) {
	if reported := access.DataStore.Status.Capacity; reported != nil {
		return reported.Value(), nil
	}
	return access.Capacity(ctx)
}
