package postgresql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/kine"
)

// This file is about a database that another program has created, and that a tenant has adopted.
// That program's login, which the ownership record names as the previous login, may still be in use.

// admitPreviousLogin returns the statements that must come before the database and its table change their owner.
// The previous login keeps its access as a member of the new owner. The administrator may change only what its own roles own.
func admitPreviousLogin(record *datastore.Record) []string {
	if record.PreviousLogin == "" {
		return nil
	}
	previous := quote(record.PreviousLogin)
	return []string{"GRANT " + ownerRole(record.Schema) + " TO " + previous, "GRANT " + previous + " TO CURRENT_USER"}
}

// adoptTable gives an existing table to the schema's owner role, and prepares it for Tenon's kine.
func adoptTable(ctx context.Context, db *sql.DB, record *datastore.Record) error {
	if err := kine.Execute(ctx, db, "ALTER TABLE IF EXISTS public.kine OWNER TO "+ownerRole(record.Schema)); err != nil {
		return err
	}
	if err := keepReadable(ctx, db, record); err != nil {
		return fmt.Errorf("adding a trigger to kine's table: %w", err)
	}
	if err := sortByBytes(ctx, db, record); err != nil {
		return fmt.Errorf("changing the collation of kine's table: %w", err)
	}
	return nil
}

// dropTrigger undoes keepReadable.
const dropTrigger = "DROP FUNCTION IF EXISTS public.tenon_no_null() CASCADE"

// keepReadable makes the table store zero where Tenon's kine writes a NULL create_revision, which earlier releases of kine can't read.
func keepReadable(ctx context.Context, db *sql.DB, record *datastore.Record) error {
	if record.PreviousLogin == "" {
		return nil
	}
	lacksTrigger, err := kine.Exists(ctx, db, `SELECT 1
		WHERE pg_catalog.to_regclass('public.kine') IS NOT NULL AND pg_catalog.to_regprocedure('public.tenon_no_null()') IS NULL`)
	if !lacksTrigger {
		return err
	}
	return executeAsOwner(ctx, db, record,
		"CREATE FUNCTION public.tenon_no_null() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.create_revision := 0; RETURN NEW; END'",
		"CREATE TRIGGER tenon_no_null BEFORE INSERT ON public.kine "+
			"FOR EACH ROW WHEN (NEW.create_revision IS NULL) EXECUTE FUNCTION public.tenon_no_null()",
	)
}

// executeAsOwner runs statements in one transaction, as the schema's owner role.
func executeAsOwner(ctx context.Context, db *sql.DB, record *datastore.Record, statements ...string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, statement := range append([]string{"SET LOCAL ROLE " + ownerRole(record.Schema)}, statements...) {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

// sortByBytes gives the table's keys the collation C.
//
// Earlier releases of kine left the keys in the database's own collation. In a collation such as en_US, a range of keys misses
// most of them. The release of kine that Tenon runs selects by range, so its API server would list no Pod.
func sortByBytes(ctx context.Context, db *sql.DB, record *datastore.Record) error {
	var earlierType, earlierCollation string
	err := db.QueryRowContext(ctx, `SELECT pg_catalog.format_type(atttypid, atttypmod), pg_catalog.quote_ident(collname)
		FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_collation c ON c.oid OPERATOR(pg_catalog.=) attcollation
		WHERE attrelid OPERATOR(pg_catalog.=) pg_catalog.to_regclass('public.kine')
		AND attname OPERATOR(pg_catalog.=) 'name' AND collname OPERATOR(pg_catalog.<>) 'C'`).Scan(&earlierType, &earlierCollation)
	if err != nil {
		return datastore.IgnoreErrors(err, sql.ErrNoRows)
	}
	statements := []string{`ALTER TABLE public.kine ALTER COLUMN name TYPE text COLLATE "C"`}
	if record.PreviousLogin != "" {
		statements = append(statements, shieldOpenSessions(record, earlierType+" COLLATE "+earlierCollation)...)
	}
	return executeAsOwner(ctx, db, record, statements...)
}

// shieldOpenSessions returns the statements that hide the new collation from the sessions that the previous login has open.
// Their prepared statements would otherwise fail, because the type of their results must not change.
//
// By default, a session looks for a table in the schema that has its user's name, and only then in public. So the open sessions
// find a view there, which has the earlier type. Later sessions are sent straight to the table, because kine can't start on a view.
func shieldOpenSessions(record *datastore.Record, earlierType string) []string {
	const otherColumns = "created, deleted, create_revision, prev_revision, lease, value, old_value"
	previous, columns := quote(record.PreviousLogin), "id, name::"+earlierType+" AS name, "+otherColumns
	return []string{
		"CREATE SCHEMA IF NOT EXISTS " + previous,
		"CREATE VIEW " + previous + ".kine AS SELECT " + columns + " FROM public.kine",
		"CREATE RULE insertion AS ON INSERT TO " + previous + ".kine DO INSTEAD " +
			"INSERT INTO public.kine (id, name, " + otherColumns + ") VALUES (COALESCE(NEW.id, nextval('public.kine_id_seq')), " +
			"NEW.name, NEW.created, NEW.deleted, NEW.create_revision, NEW.prev_revision, NEW.lease, NEW.value, NEW.old_value) " +
			"RETURNING " + columns,
		"RESET ROLE",
		"ALTER ROLE " + previous + " IN DATABASE " + quote(record.Schema) + " SET search_path = public",
	}
}

func (d dialect) DropPreviousLogin(ctx context.Context, store *kine.Store, record *datastore.Record) error {
	found, err := d.HasDatabase(ctx, store.Server(), record.Schema)
	if found {
		err = store.AsAdmin(record.Schema, func(db *sql.DB) error {
			return d.executeIgnoring(ctx, db, kine.FaultMissing,
				dropTrigger,
				"DROP VIEW IF EXISTS "+quote(record.PreviousLogin)+".kine",
				"DROP SCHEMA IF EXISTS "+quote(record.PreviousLogin),
				"REVOKE ALL ON DATABASE "+quote(record.Schema)+" FROM "+quote(record.PreviousLogin),
			)
		})
	}
	if err != nil {
		return err
	}
	return d.DropUser(ctx, store.Server(), record.PreviousLogin)
}

func (d dialect) HandBack(ctx context.Context, store *kine.Store, record *datastore.Record) error {
	owner := ownerRole(record.Schema)
	if found, err := d.HasUser(ctx, store.Server(), owner); !found {
		return err
	}
	if err := d.SetWritable(ctx, store, record.Schema, nil, true); err != nil {
		return err
	}
	return store.AsAdmin(record.Schema, func(db *sql.DB) error {
		return kine.Execute(ctx, db,
			"GRANT "+owner+" TO CURRENT_USER",
			"GRANT "+quote(record.PreviousLogin)+" TO CURRENT_USER",
			dropTrigger,
			"REASSIGN OWNED BY "+owner+" TO "+quote(record.PreviousLogin),
			"DROP ROLE "+owner,
		)
	})
}
