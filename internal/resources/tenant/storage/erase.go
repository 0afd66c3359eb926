package storage

import (
	"cmp"
	"context"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// retainAdvice tells the user how to finish a deletion whose data can't be erased.
const retainAdvice = "To delete the tenant and leave its data behind, set spec.deletionPolicy to Retain"

// EraseData is the handler that erases a tenant's data when the tenant is deleted. It does nothing until then.
// It must come just before the pods in the list of handlers. A deletion cleans up in reverse order,
// so the data is then erased after the pods have stopped and before any key is removed.
func EraseData(opener storeaccess.Opener) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:   pipeline.Named("datastore-erase"),
		Wanted: func(pass *pass) bool { return !retainsData(pass) },
		Run:    func(context.Context, *pass) (none pipeline.None, _ error) { return none, nil },
		Remove: func(ctx context.Context, pass *pass) error {
			switch {
			case pass.Deleting() && pass.Owner.Takeover() == v1alpha1.TakeoverUndoing:
				return handBack(ctx, pass, opener)
			case !pass.Deleting() || retainsData(pass):
				return nil
			}
			return eraseEverywhere(ctx, pass, opener)
		},
	}
}

// eraseEverywhere erases a deleted tenant's schema in every DataStore that may have it.
// It works without the tenant's Secrets, because deleting a namespace removes those first.
func eraseEverywhere(ctx context.Context, pass *pass, opener storeaccess.Opener) error {
	identity, err := readIdentity(ctx, pass)
	if err != nil {
		return err
	}
	placement, err := tenantdata.ReadPlacement(ctx, pass)
	if err != nil {
		return err
	}
	// Deleting the namespace also removes the placement. After that, only the tenant's status names its other DataStores.
	dataStores := slices.Concat(
		pass.Owner.DataStores(),
		placement.EarlierData(),
		[]string{placement.DataStore, placement.Source, placement.Target},
	)
	dataStores = slices.DeleteFunc(dataStores, func(name string) bool { return name == "" })
	mainDataStore := cmp.Or(
		placement.DataStore,
		string(identity.config[tenantdata.KeyDataStore]),
		pass.Owner.NamedDataStore(),
		pass.Owner.Status.Data.DataStore,
	)
	// If the Secrets belong to data that won't be erased, they may be the only keys to it.
	if !slices.Contains(dataStores, mainDataStore) {
		pass.KeepSecrets = true
	}
	slices.Sort(dataStores)
	for _, name := range slices.Compact(dataStores) {
		if err := eraseInDataStore(ctx, pass, opener, identity, name, name == mainDataStore); err != nil {
			return err
		}
	}
	return nil
}

// eraseInDataStore erases the tenant's schema in one DataStore. isMain is set for the DataStore that the tenant last ran on.
func eraseInDataStore(ctx context.Context, pass *pass, opener storeaccess.Opener, identity identity, name string, isMain bool) error {
	access, found, err := storeaccess.Connect(ctx, pass, opener, name)
	switch {
	case !found && err != nil:
		return err
	case !found:
		claimed, err := hasClaimed(ctx, pass)
		if !claimed || !isMain {
			return err
		}
		return pipeline.Stall("DataStoreNotFound",
			"the tenant's data can't be erased, because DataStore %s does not exist: create it again. %s", name, retainAdvice)
	case err != nil && !isMain && mayKeepOldCopy(access.DataStore):
		return nil
	case err != nil:
		return waitUnlessNeverClaimed(ctx, pass, err)
	}

	record, err := identity.findRecord(ctx, access.Store)
	if err != nil {
		return err
	}
	if record == nil {
		// If the schema has been used by another owner, the tenant's Secrets may be the only keys to that data.
		foreignRecord, err := access.Store.Record(ctx, identity.schema())
		if isMain && foreignRecord != nil && foreignRecord.Started {
			pass.KeepSecrets = true
		}
		return err
	}
	// The retained keys are removed first, because only the record says which of them are this tenant's.
	if isMain {
		if err := tenantdata.RemoveRetainedKeys(ctx, pass, opener, record.Owner); err != nil {
			return err
		}
	}
	return tenantdata.EraseSchema(ctx, pass, access, record)
}

// waitUnlessNeverClaimed makes a deletion wait for an unreachable datastore, unless the tenant has never claimed a schema.
// Missing Secrets prove that only if the namespace is not being deleted.
func waitUnlessNeverClaimed(ctx context.Context, pass *pass, cause error) error {
	claimed, err := hasClaimed(ctx, pass)
	if err != nil {
		return err
	}
	namespace, err := tenantdata.ReadNamespace(ctx, pass, pass.Owner.Namespace)
	if err != nil {
		return err
	}
	if !claimed && namespace.DeletionTimestamp == nil {
		return nil
	}
	return pipeline.Progress(storeaccess.ReasonUnreachable, "the tenant's data can't be erased yet (%v). %s", cause, retainAdvice)
}

// hasClaimed reports whether the tenant has any of the Secrets that are created only after a schema has been claimed.
func hasClaimed(ctx context.Context, pass *pass) (bool, error) {
	existing, err := secrets.FirstExisting(ctx, pass,
		v1alpha1.ResourceDataStoreConfig,
		v1alpha1.ResourceDataStoreCertificate,
		v1alpha1.ResourceServiceAccountKey,
		v1alpha1.ResourceEncryptionKey,
	)
	return existing != "", err
}
