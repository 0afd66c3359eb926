package storage

import (
	"cmp"
	"context"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// AssumePlacement works out the tenant's placement without contacting a datastore, as `tenon plan` must.
// lastReported is the DataStore that the tenant's status names.
func AssumePlacement(ctx context.Context, pass *pass, lastReported string) (tenantdata.Placement, error) {
	return placer{pass: pass, destinations: &Destinations{}, offline: true, lastReported: lastReported}.place(ctx)
}

// AssumeOpen predicts that a new tenant waits for a closed DataStore, unless spec.adopt lists that tenant.
func AssumeOpen(pass *pass, store *v1alpha1.DataStore) error {
	isListed := func(entry v1alpha1.Adoption) bool {
		return entry.Namespace == pass.Owner.Namespace && entry.Name == pass.Owner.Name
	}
	if slices.ContainsFunc(store.Spec.Adopt, isListed) {
		return nil
	}
	return checkOpen(store)
}

// AssumeClaim returns the claim that the tenant's Secrets describe, without checking it against the ownership record.
// lastVersion is the Kubernetes version that the tenant's status names. isNew is set if the tenant has no such Secrets.
func AssumeClaim(ctx context.Context, pass *pass, lastVersion string) (claim Claim, isNew bool, err error) {
	identity, err := readIdentity(ctx, pass)
	isNew = identity.config == nil
	if isNew {
		identity.Nonce = "new"
	}
	if err != nil {
		return Claim{}, isNew, err
	}
	revisions, err := notedRevisions(ctx, pass)
	return Claim{
		revisions:         revisions,
		Schema:            identity.schema(),
		Username:          cmp.Or(string(identity.config[tenantdata.KeyUsername]), identity.username()),
		KubernetesVersion: lastVersion,
		owner:             identity.Owner,
	}, isNew, err
}
