package storage

import (
	"cmp"
	"context"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// holding is what one DataStore has under the name of a tenant's schema. The greater value decides where the tenant goes.
type holding int

const (
	holdsNothing holding = iota
	// holdsOtherData is an old copy, an override, or another tenant's data. The tenant can't have its schema there.
	holdsOtherData
	// holdsRetainedData may be meant for the tenant, although spec.adopt doesn't say so. The claim then asks a person.
	holdsRetainedData
	// mayHoldData is for a DataStore that can't be asked, if something in the cluster says that it has such data.
	mayHoldData
	holdsAdoptableData
	holdsOwnData
)

// searchResult says where a tenant's data is. dataStore is empty if the tenant has none.
type searchResult struct {
	dataStore string
	// taken lists the DataStores that hold other data.
	taken []string
}

// searchData looks in every DataStore, whatever its labels, for data that a tenant without Secrets should start on.
// It makes the tenant wait while a DataStore that may have such data can't be asked. Any other DataStore that is down is
// passed over, so that one outage doesn't stop all new tenants. That is safe, because retained data always has RetainedKeys.
func (p placer) searchData(ctx context.Context, stores []*v1alpha1.DataStore, identity identity) (result searchResult, _ error) {
	lastRanOn, err := p.dataStoresOfRetainedKeys(ctx, identity)
	if err != nil {
		return result, err
	}
	best := holdsOtherData
	for _, store := range stores {
		held, err := p.holdingOf(ctx, store, identity, slices.Contains(lastRanOn, store.Name))
		switch {
		case err != nil:
			return result, err
		case held == holdsOtherData:
			result.taken = append(result.taken, store.Name)
		case held > best:
			best, result.dataStore = held, store.Name
		}
	}
	missing := slices.IndexFunc(lastRanOn, func(name string) bool {
		return !slices.ContainsFunc(stores, func(store *v1alpha1.DataStore) bool { return store.Name == name })
	})
	switch {
	case best > mayHoldData, best == mayHoldData && p.offline:
		return result, nil
	case best == mayHoldData:
		return result, pipeline.WaitForWatch(storeaccess.ReasonUnreachable,
			"DataStore %s may hold this tenant's retained data, but is not available: the tenant waits, rather than start with no data",
			result.dataStore)
	case missing >= 0:
		return result, pipeline.WaitForWatch("DataStoreNotFound",
			"an earlier tenant of this name retained its data in DataStore %[1]s, which does not exist: create it again. "+
				"To start with no data instead, run `tenon datastore erase %[2]s/%[3]s --datastore %[1]s`",
			lastRanOn[missing], identity.Namespace, identity.Name)
	case best == holdsRetainedData:
		return result, nil
	}
	return result, p.checkNeverClaimed(ctx)
}

// dataStoresOfRetainedKeys lists the DataStores that tenants of this name and schema last ran on, if they retain their data.
// A plan leaves them out, because its user may have no right to read the operator's Secrets.
func (p placer) dataStoresOfRetainedKeys(ctx context.Context, identity identity) (names []string, _ error) {
	if p.offline {
		return nil, nil
	}
	all, err := tenantdata.ListRetainedKeys(ctx, p.pass, p.opener.Namespace)
	for _, keys := range all {
		owner := utilities.OwnerOf(keys)
		if owner.Namespace == identity.Namespace && owner.Name == identity.Name && keys.Schema() == identity.schema() {
			names = append(names, keys.DataStore())
		}
	}
	slices.Sort(names)
	return names, err
}

// holdingOf asks one DataStore. hasKeys is set if RetainedKeys of the tenant's name point to it.
func (p placer) holdingOf(ctx context.Context, store *v1alpha1.DataStore, identity identity, hasKeys bool) (holding, error) {
	schema := identity.schema()
	mayAdopt := identity.mayAdopt(store, schema)
	namespace, err := tenantdata.ReadNamespace(ctx, p.pass, identity.Namespace)
	if err != nil {
		return holdsNothing, err
	}
	// Data that had another name may be meant for this tenant only if the tenant could use the DataStore.
	mayBeMeant := func(ownerNamespace, ownerName string) bool {
		return ownerNamespace == identity.Namespace && ownerName == identity.Name || storeaccess.ServesNamespace(store, namespace)
	}
	if p.offline || !storeaccess.Answers(store) {
		isListed := slices.ContainsFunc(store.Status.Retained, func(data v1alpha1.RetainedData) bool {
			isMain := data.Content == v1alpha1.RetainedWhole || data.Content == v1alpha1.RetainedUnfinishedRestore
			return isMain && data.Schema == schema && mayBeMeant(data.Namespace, data.Name)
		})
		if hasKeys || mayAdopt || isListed {
			return mayHoldData, nil
		}
		return holdsNothing, nil
	}

	access, err := storeaccess.Open(ctx, p.pass, p.opener, store)
	if err != nil {
		return holdsNothing, err
	}
	if err := access.Ping(ctx); err != nil {
		return holdsNothing, err
	}
	record, err := access.Store.Record(ctx, schema)
	if err != nil {
		return holdsNothing, err
	}
	if record == nil {
		hasData, err := access.Store.HasData(ctx, schema)
		switch {
		case hasData && mayAdopt:
			return holdsAdoptableData, err
		case hasData:
			return holdsOtherData, err
		}
		return holdsNothing, err
	}

	isCopy, err := p.isCopy(ctx, store, record)
	switch owner := record.Owner; {
	case isCopy || err != nil:
		return holdsOtherData, err
	case owner.Is(identity.Owner):
		return holdsOwnData, nil
	case mayAdopt:
		return holdsAdoptableData, nil
	case owner.Namespace == identity.Namespace && owner.Name == identity.Name:
		return holdsRetainedData, nil // The owner may also be this tenant as it was in another management cluster.
	case owner.Installation != identity.Installation || !mayBeMeant(owner.Namespace, owner.Name):
		return holdsOtherData, nil
	}
	ownerExists, err := tenantdata.OwnerExists(ctx, p.pass, record)
	if ownerExists {
		return holdsOtherData, err
	}
	return holdsRetainedData, err
}

// isCopy reports whether a record is of anything but the main data that its owner last ran on.
// A migration can't mark a source that is unreachable, so the owner's RetainedKeys are read too.
func (p placer) isCopy(ctx context.Context, store *v1alpha1.DataStore, record *datastore.Record) (bool, error) {
	if record.CopyState != "" || record.IsOverride {
		return true, nil
	}
	keys, err := tenantdata.FindRetainedKeys(ctx, p.pass, p.opener, record.Owner)
	return err == nil && !keys.IsEmpty() && keys.DataStore() != store.Name, err
}

// checkNeverClaimed stalls a tenant that has a login to a datastore, although no datastore has been found with its data.
func (p placer) checkNeverClaimed(ctx context.Context) error {
	login, err := secrets.FirstExisting(ctx, p.pass, v1alpha1.ResourceDataStoreCertificate)
	if login == "" {
		return err
	}
	return cmp.Or(p.pass.RequireLive(), pipeline.Stall(reasonDataMissing,
		"%[1]s shows that this tenant has had data, but no available DataStore has it: bring its DataStore back. "+
			"To start with no data instead, delete %[1]s", login))
}
