package controllers

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// predictTakenNames stalls a new tenant whose spec asks for the schema or the user name of another tenant in its DataStore.
// The operator learns that from the datastore. A plan can't reach the datastore, so it reads the other tenants' Secrets.
func predictTakenNames(ctx context.Context, pass *tenantPass, dataStore string) error {
	spec := pass.Owner.Spec
	if spec.DataStoreSchema == "" && spec.DataStoreUsername == "" {
		return nil
	}
	var tenants v1alpha1.TenantControlPlaneList
	if err := pass.List(ctx, &tenants); err != nil {
		return err
	}
	for _, other := range tenants.Items {
		key := client.ObjectKeyFromObject(&other)
		if key == client.ObjectKeyFromObject(pass.Owner) || !slices.Contains(other.DataStores(), dataStore) {
			continue
		}
		config, err := resources.HandlerSecret(ctx, pass, resources.KindTenant, key, v1alpha1.ResourceDataStoreConfig)
		switch {
		case err != nil && !apierrors.IsForbidden(err):
			return err
		case config.Data == nil:
		case string(config.Data[tenantdata.KeySchema]) == spec.DataStoreSchema:
			return pipeline.Stall("SchemaTaken", "schema %s of DataStore %s belongs to tenant %s: choose another spec.dataStoreSchema",
				spec.DataStoreSchema, dataStore, key)
		case string(config.Data[tenantdata.KeyUsername]) == spec.DataStoreUsername:
			return pipeline.Stall("UsernameTaken", "user %s of DataStore %s belongs to tenant %s: choose another spec.dataStoreUsername",
				spec.DataStoreUsername, dataStore, key)
		}
	}
	return nil
}
