package storage

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// Placement is the handler that says which DataStore the tenant runs on.
// After an edit of spec.dataStore, that remains the earlier DataStore until a migration has moved the data.
func Placement(opener storeaccess.Opener) pipeline.Resource[tenant, tenantdata.Placement] {
	return &pipeline.Action[tenant, tenantdata.Placement]{
		Base: pipeline.Named(tenantdata.ResourcePlacement),
		Run: func(ctx context.Context, pass *pass) (tenantdata.Placement, error) {
			placement, err := tenantdata.ReadPlacement(ctx, pass)
			if err == nil && placement.DataStore == "" {
				placement.DataStore, err = inferDataStore(ctx, pass, opener)
			}
			placement.Wanted = pass.Owner.Spec.DataStore
			return placement, err
		},
		Remove: func(ctx context.Context, pass *pass) error {
			if retainsData(pass) {
				return nil
			}
			return pipeline.DeleteOwned(ctx, pass, pass.Key(tenantdata.ResourcePlacement), &corev1.ConfigMap{})
		},
	}
}

// inferDataStore returns the DataStore of a tenant that has no stored placement.
//
// The tenant's Secrets may name another DataStore than its spec does. If this very TenantControlPlane, with the same UID,
// owns a schema there, the user has edited the spec to ask for a migration. If the tenant was recreated or restored,
// the difference is more likely a mistake. Then the spec's DataStore is returned, and ClaimSchema reports the mismatch.
func inferDataStore(ctx context.Context, pass *pass, opener storeaccess.Opener) (string, error) {
	fromSpec := pass.Owner.Spec.DataStore
	identity, err := readIdentity(ctx, pass)
	fromSecret := identity.dataStoreOtherThan(fromSpec)
	if err != nil || fromSecret == "" {
		return fromSpec, err
	}
	access, found, err := storeaccess.Connect(ctx, pass, opener, fromSecret)
	if !found || err != nil {
		return fromSpec, err
	}
	record, err := identity.findRecord(ctx, access.Store)
	if record != nil && record.Owner.UID == identity.UID {
		return fromSecret, nil
	}
	return fromSpec, err
}
