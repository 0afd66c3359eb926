package stores

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
)

// ByDataStore is a field of tenants that both the cache and the API server can select by.
const ByDataStore = "spec.dataStore"

// Tenants lists those that name the DataStore.
func Tenants(ctx context.Context, pass *pass) ([]v1alpha1.TenantControlPlane, error) {
	var tenants v1alpha1.TenantControlPlaneList
	if err := pass.List(ctx, &tenants, client.MatchingFields{ByDataStore: pass.Owner.Name}); err != nil {
		return nil, fmt.Errorf("listing the tenants: %w", err)
	}
	return tenants.Items, nil
}

// AdvancePeerCA rotates the CA that only the members know, and so waits for nothing else.
func AdvancePeerCA(ca *pipeline.Handle[pki.CA], members *pipeline.Handle[Running]) pipeline.Resource[owner, pipeline.None] {
	return &pipeline.Advance[owner]{
		Base:    pipeline.Named(resourcePeerCA+"-rotation", ca, members),
		Root:    func() pipeline.Secret { return ca.Value().Secret },
		Settled: func() bool { return members.Value().Settled() },
	}
}
