package storage

import (
	"context"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// purpose is why a tenant has a schema in a DataStore other than its main one.
type purpose int

const (
	// forCopy is for the target of a migration, which gets a copy of the main DataStore's data.
	forCopy purpose = iota
	// forOverride is for a DataStore in spec.dataStoreOverrides, which has the only copy of some resources.
	forOverride
)

// ClaimForCopy finds or claims the tenant's schema in the target of a migration.
// mainRecord is the tenant's ownership record in the DataStore that it runs on.
func (c Claim) ClaimForCopy(
	ctx context.Context, pass *pass, target storeaccess.Access, mainRecord *datastore.Record,
) (*datastore.Record, error) {
	record, err := c.claimInSecondStore(ctx, pass, target, mainRecord, forCopy)
	if err != nil {
		return record, err
	}
	return record, reserveConnections(ctx, pass, target, record)
}

// claimInSecondStore finds or claims a schema with the same name and username in another DataStore.
func (c Claim) claimInSecondStore(
	ctx context.Context, pass *pass, access storeaccess.Access, mainRecord *datastore.Record, purpose purpose,
) (*datastore.Record, error) {
	if err := access.Ping(ctx); err != nil {
		return nil, err
	}
	record, err := access.Store.Record(ctx, c.Schema)
	if err != nil {
		return nil, err
	}
	claimer, dataStore, isOverride := c.claimerIn(pass, access), access.DataStore.Name, purpose == forOverride
	if record != nil {
		isOurs := record.Owner.Is(c.owner)
		switch {
		case isOurs && (record.ID == mainRecord.ID || record.IsOverride != isOverride):
			return nil, pipeline.Stall("SameDatabase",
				"DataStore %s points to a database that the tenant already uses, or to a clone of it: "+
					"if that database has a new address, edit the endpoints of the DataStore that the tenant uses",
				dataStore)
		case record.Owner == c.owner:
			return record, nil
		case isOurs, isOverride && claimer.tenant.mayAdopt(access.DataStore, c.Schema):
			record.Owner, record.Username, record.IsOverride = c.owner, c.Username, isOverride
			return record, claimer.saveRecord(ctx, record)
		}
	}

	hasData, err := access.Store.HasData(ctx, c.Schema)
	if err != nil {
		return nil, err
	}
	if record != nil || hasData {
		return nil, pipeline.Stall(reasonSchemaTaken,
			"schema %s of DataStore %s does not belong to this tenant: erase it there, or use another DataStore", c.Schema, dataStore)
	}
	if isOverride && mainRecord.Started {
		return nil, pipeline.Stall(reasonDataMissing,
			"this tenant has run before, but DataStore %s, which spec.dataStoreOverrides names, has none of its data: restore the data",
			dataStore)
	}
	if err := checkOpen(access.DataStore); err != nil {
		return nil, err
	}
	if err := claimer.checkClaimable(ctx, c.Schema, c.Username); err != nil {
		return nil, err
	}
	record = &datastore.Record{Schema: c.Schema, Username: c.Username, Owner: c.owner, ID: utilities.RandomHex(8), IsOverride: isOverride}
	if !isOverride {
		record.CopyState = datastore.CopyIncomplete
	}
	return record, claimer.saveRecord(ctx, record)
}

// EraseCopy erases the tenant's schema in a DataStore that the tenant doesn't run on.
// mainRecord is the tenant's ownership record in the DataStore that it does run on.
func (c Claim) EraseCopy(
	ctx context.Context, pass *pass, opener storeaccess.Opener, dataStore string, mainRecord *datastore.Record,
) error {
	access, found, err := storeaccess.Connect(ctx, pass, opener, dataStore)
	switch {
	case !found && err == nil, found && err != nil && mayKeepOldCopy(access.DataStore):
		// Nothing can be erased. The caller then forgets the copy, which a stale cache must not decide.
		return pass.RequireLive()
	case err != nil:
		return err
	}
	record, err := access.Store.Record(ctx, c.Schema)
	if record == nil || !record.Owner.Is(c.owner) {
		return err
	}
	// With the same ID, the two DataStores are one database, and the schema is the one that the tenant runs on.
	if record.ID == mainRecord.ID || record.IsOverride {
		return err
	}
	return tenantdata.EraseSchema(ctx, pass, access, record)
}

// mayKeepOldCopy reports whether an old copy may be left in a DataStore that doesn't answer.
// Deleting the DataStore is how a user says that it will never answer again.
func mayKeepOldCopy(store *v1alpha1.DataStore) bool { return store.DeletionTimestamp != nil }
