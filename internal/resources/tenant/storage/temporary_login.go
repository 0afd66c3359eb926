package storage

import (
	"context"
	"time"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

// OpenWithTemporaryLogin opens a schema's data for the operator, until the pass ends.
// It first revokes every other login of the schema, so nothing else can write. The new login's secret exists only in memory.
func OpenWithTemporaryLogin(
	ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record,
) (datastore.SchemaKeyspace, error) {
	data, err := OpenBeyondPass(ctx, pass, access, record)
	if err == nil {
		pass.Defer(data.Close)
	}
	return data, err
}

// OpenBeyondPass is like OpenWithTemporaryLogin, but the caller must close the keyspace.
func OpenBeyondPass(
	ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record,
) (datastore.SchemaKeyspace, error) {
	if err := pass.Change(func() error { return access.Store.Revoke(ctx, record) }); err != nil {
		return nil, err
	}
	return OpenWithFurtherLogin(ctx, pass, access, record)
}

// OpenWithFurtherLogin is like OpenBeyondPass, but leaves the schema's other logins alone.
func OpenWithFurtherLogin(
	ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record,
) (datastore.SchemaKeyspace, error) {
	// The datastore checks the certificate against the real time, which may differ from pass.Now.
	name, credential, err := Stores{Access: access}.issueLogin(record.Username, 24*time.Hour, "", time.Now())
	if err != nil {
		return nil, err
	}
	if err := pass.Change(func() error { return access.Store.Grant(ctx, record, name, credential) }); err != nil {
		return nil, err
	}
	return drivers.OpenKeyspace(access.Settings.WithLogin(credential), record.Schema, access.Dial)
}

// grantOnlyLogin revokes all of a schema's logins, and then grants the given one.
func grantOnlyLogin(
	ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record, name string, credential datastore.Credential,
) error {
	return pass.Change(func() error {
		if err := access.Store.Revoke(ctx, record); err != nil {
			return err
		}
		return access.Store.Grant(ctx, record, name, credential)
	})
}
