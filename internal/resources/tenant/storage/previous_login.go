package storage

import (
	"context"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// previousLogin returns the login that has been using a schema which the tenant adopts. It comes from the DataStore,
// because the operator is going to delete that login, and a tenant's author must not choose which.
func (c claimer) previousLogin(schema string) (string, error) {
	entry, _ := c.tenant.adoptionOf(c.access.DataStore, schema)
	operator := c.access.Settings.Login
	commonName, _ := tenantdata.ParseLogin(secrets.Data{pki.TLSFiles.Certificate: operator.Certificate})
	isOperator := entry.PreviousLogin == operator.Username || entry.PreviousLogin == commonName || entry.PreviousLogin == datastore.RootUser
	if entry.PreviousLogin != "" && isOperator {
		return "", pipeline.Stall("PreviousLoginRefused",
			"spec.adopt of DataStore %s names %s as the previous login of schema %s, but that is the datastore's administrator, "+
				"which the operator never deletes: remove previousLogin",
			c.dataStoreName(), entry.PreviousLogin, schema)
	}
	return entry.PreviousLogin, nil
}

// handBack is the clean-up of a tenant that goes back to Kamaji. It removes the tenant's logins and its ownership record.
func handBack(ctx context.Context, pass *pass, opener storeaccess.Opener) error {
	dataStore := pass.Owner.NamedDataStore()
	access, found, err := storeaccess.Connect(ctx, pass, opener, dataStore)
	if !found || err != nil {
		return err
	}
	record, err := FindRecord(ctx, pass, access)
	if record == nil {
		return err
	}
	if record.PreviousLogin == "" || record.CopyState != "" {
		return pipeline.Stall("TakeoverIrreversible",
			"schema %s of DataStore %s can't go back to Kamaji: set the annotation %s to %s, and the data and its keys are retained",
			record.Schema, dataStore, v1alpha1.AnnotationTakeover, v1alpha1.TakeoverServing)
	}
	if err := tenantdata.RemoveRetainedKeys(ctx, pass, opener, record.Owner); err != nil {
		return err
	}
	return pass.Change(func() error { return access.Store.HandBack(ctx, record) })
}
