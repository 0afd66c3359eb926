package storage

import (
	"cmp"
	"context"

	"tenon.dev/tenon/internal/resources/tenantdata"
)

// AssumePlacement works out the tenant's placement without contacting a datastore, as `tenon plan` must.
// lastReported is the DataStore that the tenant's status names.
func AssumePlacement(ctx context.Context, pass *pass, lastReported string) (tenantdata.Placement, error) {
	placement, err := tenantdata.ReadPlacement(ctx, pass)
	placement.Wanted = pass.Owner.NamedDataStore()
	if err != nil || placement.DataStore != "" {
		return placement, err
	}
	placement.DataStore = placement.Wanted
	identity, err := readIdentity(ctx, pass)
	if identity.dataStoreOtherThan(placement.DataStore) != "" {
		placement.DataStore = cmp.Or(lastReported, placement.DataStore)
	}
	return placement, err
}

// AssumeClaim returns the claim that the tenant's Secrets describe, without checking it against the ownership record.
// lastVersion is the Kubernetes version that the tenant's status names. isNew is set if the tenant has no such Secrets.
func AssumeClaim(ctx context.Context, pass *pass, lastVersion string) (claim Claim, isNew bool, err error) {
	identity, err := readIdentity(ctx, pass)
	isNew = identity.config == nil
	if isNew {
		identity.Nonce = "new"
	}
	return Claim{
		Schema:            identity.schema(),
		Username:          cmp.Or(string(identity.config[tenantdata.KeyUsername]), identity.username()),
		KubernetesVersion: lastVersion,
		owner:             identity.Owner,
	}, isNew, err
}
