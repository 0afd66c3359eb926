package storage

import (
	"cmp"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// claimNew claims a schema that the tenant doesn't own yet. The schema must be free, or be listed in spec.adopt.
func (c claimer) claimNew(ctx context.Context, opener storeaccess.Opener) (*datastore.Record, error) {
	schema := cmp.Or(c.tenant.spec.DataStoreSchema, c.tenant.schema())
	record, err := c.access.Store.Record(ctx, schema)
	if err != nil {
		return nil, err
	}
	hasData, err := c.access.Store.HasData(ctx, schema)
	if err != nil {
		return nil, err
	}
	isAdoption := c.tenant.mayAdopt(c.access.DataStore, schema) && (record != nil || hasData)
	if !isAdoption {
		if err := c.checkFree(ctx, schema, record, hasData); err != nil {
			return nil, err
		}
		if err := checkOpen(c.access.DataStore); err != nil {
			return nil, err
		}
	}
	isRestore := c.pass.Owner.Annotations[v1alpha1.AnnotationRestore] != ""
	hasUnfinishedRestore := record != nil && record.Restoring != ""
	if isRestore && hasData && !hasUnfinishedRestore {
		return nil, pipeline.Stall("RestoreRefused",
			"schema %s of DataStore %s has data, which a restore never overwrites: use another spec.dataStoreSchema",
			schema, c.dataStoreName())
	}
	username := c.tenant.username()
	if err := c.checkClaimable(ctx, schema, username); err != nil {
		return nil, err
	}

	if record == nil {
		record = &datastore.Record{Schema: schema}
		if isAdoption {
			record.PreviousLogin, err = c.previousLogin(schema)
		}
	} else {
		err = c.revokePreviousOwner(ctx, record)
	}
	if err != nil {
		return nil, err
	}
	previousOwner := record.Owner
	record.Username, record.Owner, record.Overrides = username, c.tenant.Owner, c.tenant.overrides()
	record.Owner.Nonce = utilities.RandomHex(16)
	if err := c.saveRecord(ctx, record); err != nil || previousOwner.Nonce == "" {
		return record, err
	}
	// The keys belong to the new owner, whose own deletionPolicy decides whether a copy of them is retained.
	return record, tenantdata.RemoveRetainedKeys(ctx, c.pass, opener, previousOwner)
}

// checkFree stalls if a schema may be someone else's, or if the tenant's Secrets show that its data has been lost.
// The record is nil if the schema has none.
func (c claimer) checkFree(ctx context.Context, schema string, record *datastore.Record, hasData bool) error {
	dataStore := c.dataStoreName()
	advice := fmt.Sprintf("choose another spec.dataStoreSchema. "+
		"To take this schema over instead, add {schema: %s, namespace: %s, name: %s} to spec.adopt of the DataStore",
		schema, c.tenant.Namespace, c.tenant.Name)
	hasOwner := record != nil && (hasData || !c.isAbandoned(record))
	ownerHasSameName := record != nil && c.tenant.hasSameName(record.Owner)
	switch {
	case ownerHasSameName && record.CopyState != "":
		return pipeline.Stall(reasonSchemaTaken,
			"schema %s of DataStore %s holds only an old copy from an earlier tenant of this name: "+
				"set spec.dataStore to the DataStore in which `tenon datastore list` shows that tenant's whole data",
			schema, dataStore)
	case hasOwner && ownerHasSameName:
		return pipeline.Stall(reasonSchemaTaken,
			"schema %[1]s of DataStore %[2]s holds the retained data of an earlier tenant of this name: %[3]s. "+
				"To erase the data, run `tenon datastore erase %[1]s --datastore %[2]s`",
			schema, dataStore, advice)
	case hasOwner:
		return pipeline.Stall(reasonSchemaTaken,
			"schema %s of DataStore %s belongs to another tenant, or to another installation of Tenon: %s", schema, dataStore, advice)
	case hasData:
		return pipeline.Stall(reasonSchemaTaken,
			"schema %s of DataStore %s holds data that is not recorded as this tenant's: %s", schema, dataStore, advice)
	case schema == "registry" && !c.tenant.mayAdopt(c.access.DataStore, schema):
		return pipeline.Stall(reasonSchemaTaken, "schema registry is where any Kubernetes cluster stores its data by default: %s", advice)
	}

	// These Secrets are created only after a claim has been recorded.
	config, login := v1alpha1.ResourceDataStoreConfig, v1alpha1.ResourceDataStoreCertificate
	existing, err := secrets.FirstExisting(ctx, c.pass, config, login)
	if existing == "" {
		return err
	}
	return pipeline.Stall(reasonDataMissing,
		"this tenant's Secrets point to schema %s, but DataStore %s has no data of this tenant: restore the data. "+
			"To start with no data instead, delete the Secrets %s and %s",
		schema, dataStore, c.pass.Key(config).Name, c.pass.Key(login).Name)
}

// isAbandoned reports whether a record belongs to an earlier tenant of this name that was deleted before it had a login.
func (c claimer) isAbandoned(record *datastore.Record) bool {
	earlier := c.tenant.Owner
	earlier.UID = record.Owner.UID
	return record.Owner.Is(earlier) && !record.Started && len(record.Logins) == 0
}

// checkClaimable makes the checks that every new claim must pass, even an adoption.
func (c claimer) checkClaimable(ctx context.Context, schema, username string) error {
	if err := datastore.CheckNames(c.access.Settings.Driver, schema, username); err != nil {
		return pipeline.Stall("NameUnsupported", "DataStore %s can't store this tenant: %v", c.dataStoreName(), err)
	}
	if c.access.DataStore.DeletionTimestamp != nil {
		return pipeline.Stall("DataStoreDeleting",
			"DataStore %s is being deleted, and accepts no new tenant: use another DataStore", c.dataStoreName())
	}
	if err := c.access.CheckConfinement(ctx); err != nil {
		return err
	}
	userExists, err := c.access.Store.HasUser(ctx, username)
	if userExists || username == datastore.RootUser {
		return c.usernameTakenError(username)
	}
	if err != nil {
		return err
	}
	return c.ensureNoErasedHistory(ctx, schema)
}

func (c claimer) usernameTakenError(username string) error {
	return pipeline.Stall("UsernameTaken",
		"DataStore %s already has the user %s: choose another spec.dataStoreUsername", c.dataStoreName(), username)
}

// revokePreviousOwner checks that the tenant could run on another owner's data, and then revokes that owner's logins.
func (c claimer) revokePreviousOwner(ctx context.Context, record *datastore.Record) error {
	if err := c.checkNotEmptied(ctx, record); err != nil {
		return err
	}
	if record.CopyState != "" {
		return pipeline.Stall("DataOutdated",
			"schema %s of DataStore %s is only a copy (%s): adopt the schema in the DataStore that the tenant last ran on",
			record.Schema, c.dataStoreName(), record.CopyState)
	}
	if err := c.checkHasRootKeys(ctx, record); err != nil {
		return err
	}
	return c.pass.Change(func() error { return c.access.Store.Revoke(ctx, record) })
}

// checkHasRootKeys stalls if the tenant lacks a root key for data that has been used.
// Such a tenant couldn't run on the data, but deleting the tenant would still erase it.
func (c claimer) checkHasRootKeys(ctx context.Context, record *datastore.Record) error {
	if !record.Started {
		return nil
	}
	for _, root := range resources.RootKeyHandlers {
		key := c.pass.Key(root)
		found, err := c.pass.Find(ctx, key, &corev1.Secret{})
		if err != nil {
			return err
		}
		if !found {
			return pipeline.Stall("RootMissing",
				"schema %s can be adopted only with the root keys that its data was used with: restore Secret %s", record.Schema, key.Name)
		}
	}
	return nil
}
