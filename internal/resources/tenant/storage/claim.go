package storage

import (
	"context"
	"strconv"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

const (
	reasonDataMissing = "DataMissing"
	reasonSchemaTaken = "SchemaTaken"
)

// Claim is a schema whose ownership record names the tenant. Its fields are as they were when the record was last checked.
type Claim struct {
	Schema, Username string
	// KubernetesVersion is the latest version that has run on the schema.
	KubernetesVersion string
	// Replacing is the ID of a replacement that has begun to overwrite the data and has not finished.
	Replacing string

	// dataMissing is set if the schema has been emptied, so that no pod may start on it. That normally stalls the claim.
	// While a replacement is requested, the claim succeeds with this error instead, so that the replacement can restore the data.
	dataMissing error
	owner       datastore.Owner
	// revisions has those of each DataStore, in the order of Stores.All. They change only while the pods are stopped.
	revisions []datastore.Revisions
}

// ClaimSchema is the handler that finds the tenant's schema, or claims a free one.
// It writes the ownership record before any Secret is created. So if the Secrets exist and the record doesn't, the data is gone.
func ClaimSchema(
	opener storeaccess.Opener,
	placement *pipeline.Handle[tenantdata.Placement],
	stores *pipeline.Handle[Stores],
	recoveredKeys *pipeline.Handle[pipeline.None],
) pipeline.Resource[tenant, Claim] {
	return &pipeline.Action[tenant, Claim]{
		Base: pipeline.Named("datastore-claim", placement, stores, recoveredKeys),
		// Any edit of the tenant may be the one that starts its pods, so the data is checked again for each generation.
		Inputs: func(pass *pass) (string, error) {
			return utilities.Checksum(
				stores.Value().Checksum(),
				strconv.FormatInt(stores.Value().DataStore.Generation, 10),
				strconv.FormatInt(pass.Owner.Generation, 10),
				placement.Value().Restore,
				string(placement.Value().Replacement.Step),
				pass.Owner.Annotations[v1alpha1.AnnotationReplace],
				strconv.FormatBool(placement.Value().NeedsRevisions),
			), nil
		},
		Checksum: func(claim Claim) string { return utilities.Checksum(claim.Schema, claim.Username) },
		Run: func(ctx context.Context, pass *pass) (Claim, error) {
			return claimSchema(ctx, pass, opener, placement.Value(), stores.Value())
		},
	}
}

func claimSchema(
	ctx context.Context, pass *pass, opener storeaccess.Opener, placement tenantdata.Placement, stores Stores,
) (Claim, error) {
	if err := stores.Ping(ctx); err != nil {
		return Claim{}, err
	}
	identity, err := readIdentity(ctx, pass)
	if err != nil {
		return Claim{}, err
	}
	record, err := claimer{pass: pass, access: stores.Access, tenant: identity}.findOrClaim(ctx, opener)
	var dataMissing error
	if record != nil && pipeline.Classify(err).Reason == reasonDataMissing && isBeingReplaced(pass, placement) {
		dataMissing, err = err, nil
	}
	if err != nil {
		return Claim{}, err
	}
	if record.Restoring != "" && placement.Restore == "" {
		return Claim{}, pipeline.Stall(tenantdata.ReasonRestoreUnfinished,
			"a restore into schema %s of DataStore %s did not finish, so the schema may hold only part of the archive: "+
				"run `tenon restore` again. To discard the data instead, set spec.deletionPolicy to Delete and delete this tenant",
			record.Schema, stores.DataStore.Name)
	}

	claim := Claim{
		Schema:            record.Schema,
		Username:          record.Username,
		KubernetesVersion: record.KubernetesVersion,
		Replacing:         record.Replacing,
		dataMissing:       dataMissing,
		owner:             record.Owner,
		revisions:         []datastore.Revisions{record.Revisions},
	}
	for _, override := range stores.Overrides {
		overrideRecord, err := claim.claimInSecondStore(ctx, pass, override.Access, record, forOverride)
		if err != nil {
			return claim, err
		}
		claim.revisions = append(claim.revisions, overrideRecord.Revisions)
	}
	return claim, nil
}

func isBeingReplaced(pass *pass, placement tenantdata.Placement) bool {
	return placement.Replacement.Step != "" || pass.Owner.Annotations[v1alpha1.AnnotationReplace] != ""
}

// Record reads the schema's current ownership record from a DataStore. It stalls unless the tenant still owns the schema.
func (c Claim) Record(ctx context.Context, access storeaccess.Access) (*datastore.Record, error) {
	if err := access.Ping(ctx); err != nil {
		return nil, err
	}
	record, err := access.Store.Record(ctx, c.Schema)
	if err != nil {
		return nil, err
	}
	if record == nil || !record.Owner.Is(c.owner) {
		return nil, pipeline.Stall("SchemaLost",
			"DataStore %s no longer records schema %s as this tenant's: either the data was lost, or another tenant has adopted it",
			access.DataStore.Name, c.Schema)
	}
	return record, nil
}

// claimerIn returns a claimer for further schemas of the same owner.
func (c Claim) claimerIn(pass *pass, access storeaccess.Access) claimer {
	return claimer{pass: pass, access: access, tenant: identity{Owner: c.owner}}
}
