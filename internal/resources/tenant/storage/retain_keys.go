package storage

import (
	"context"
	"strings"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// RetainKeys is the handler that copies the keys of a tenant with deletionPolicy Retain to the operator's namespace.
// It makes the copy ahead of time, because deleting a namespace removes its Secrets without waiting for the tenant's finalizer.
// copied must list the handler of every object that is copied, so that a damaged one is never copied.
func RetainKeys(opener storeaccess.Opener, copied ...pipeline.Dependency) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:   pipeline.Named(v1alpha1.ResourceRetainedKeys, copied...),
		Wanted: retainsData,
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			return none, updateRetainedKeys(ctx, pass, opener, tenantdata.Overwrite)
		},
		Remove: func(ctx context.Context, pass *pass) error {
			switch {
			case retainsData(pass):
				// The policy may have been set just before the deletion, or during it, so the copy may not exist yet.
				return updateRetainedKeys(ctx, pass, opener, tenantdata.AddMissing)
			case pass.Deleting():
				return nil // EraseData removes the copy if it erases the data.
			}
			identity, err := readIdentity(ctx, pass)
			if err != nil {
				return err
			}
			return tenantdata.RemoveRetainedKeys(ctx, pass, opener, identity.Owner)
		},
	}
}

func retainsData(pass *pass) bool {
	return pass.Owner.Spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain || pass.Owner.Takeover().RetainsData()
}

func updateRetainedKeys(ctx context.Context, pass *pass, opener storeaccess.Opener, merge tenantdata.MergeFunc) error {
	identity, err := readIdentity(ctx, pass)
	if err != nil || identity.Nonce == "" {
		return err
	}
	current, err := tenantdata.ReadKeysToRetain(ctx, pass, identity.Owner)
	if err != nil {
		return err
	}
	var overrides []string
	for _, override := range pass.Owner.Spec.DataStoreOverrides {
		overrides = append(overrides, override.DataStore)
	}
	if len(overrides) > 0 {
		current[tenantdata.KeyOverrideDataStores] = []byte(strings.Join(overrides, " "))
	}
	retained, err := tenantdata.FindRetainedKeys(ctx, pass, opener, identity.Owner)
	if err != nil {
		return err
	}
	return tenantdata.SaveRetainedKeys(ctx, pass, retained, current, merge)
}
