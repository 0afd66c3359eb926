package mysql

import (
	"context"
	"database/sql"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/kine"
)

// This file is about a database that another program has created, and that a tenant has adopted.
// That program's login, which the ownership record names as the previous login, may still be in use.

// keepReadable makes the table store zero where Tenon's kine writes a NULL create_revision, which earlier releases of kine
// can't read. kine inserts with IGNORE, so a column that is NOT NULL gets a zero instead.
func keepReadable(ctx context.Context, server *sql.DB, record *datastore.Record) error {
	if record.PreviousLogin == "" {
		return nil
	}
	// If the table has a NULL already, the other program's kine is recent enough.
	hasNull, err := kine.Exists(ctx, server, "SELECT 1 FROM "+quote(record.Schema)+".kine WHERE create_revision IS NULL LIMIT 1")
	if hasNull || err != nil {
		return err
	}
	return setNullable(ctx, server, record.Schema, false)
}

// setNullable changes the column create_revision, unless it is as wanted or the table is gone. The table takes writes meanwhile.
func setNullable(ctx context.Context, server *sql.DB, schema string, nullable bool) error {
	types, err := kine.Column[string](ctx, server, `SELECT column_type FROM information_schema.columns
		WHERE table_schema = ? AND table_name = 'kine' AND column_name = 'create_revision'
		AND (is_nullable = 'YES') <> ?`, schema, nullable)
	if len(types) == 0 {
		return err
	}
	constraint := " NOT NULL"
	if nullable {
		constraint = " NULL"
	}
	return kine.Execute(ctx, server, "ALTER TABLE "+quote(schema)+".kine MODIFY create_revision "+types[0]+constraint)
}

func (d dialect) DropPreviousLogin(ctx context.Context, store *kine.Store, record *datastore.Record) error {
	if err := d.DropUser(ctx, store.Server(), record.PreviousLogin); err != nil {
		return err
	}
	return setNullable(ctx, store.Server(), record.Schema, true)
}

func (dialect) HandBack(ctx context.Context, store *kine.Store, record *datastore.Record) error {
	return setNullable(ctx, store.Server(), record.Schema, true)
}
