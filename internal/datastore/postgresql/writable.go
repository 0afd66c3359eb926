package postgresql

import (
	"context"
	"database/sql"
	"errors"

	"tenon.dev/tenon/internal/datastore/kine"
)

const writePrivileges = "INSERT, UPDATE, DELETE, TRUNCATE ON public.kine"

func allowWrites(schema string) string {
	return "GRANT " + writePrivileges + " TO " + ownerRole(schema)
}

// SetWritable changes the privileges of the role that owns the table, which bind an owner like anyone else.
// The role must remain the owner, because kine can't start on a table that it doesn't own.
func (d dialect) SetWritable(ctx context.Context, store *kine.Store, schema string, logins []string, writable bool) error {
	statement := "REVOKE " + writePrivileges + " FROM " + ownerRole(schema)
	if writable {
		statement = allowWrites(schema)
	}
	err := store.AsAdmin(schema, func(db *sql.DB) error { return d.executeIgnoring(ctx, db, kine.FaultMissing, statement) })
	if err != nil || writable {
		return err
	}
	for _, login := range logins {
		if err := d.endWriters(ctx, store.Server(), login); err != nil {
			return err
		}
	}
	return nil
}

// endWriters ends those sessions of a login that have written and not yet committed.
// A statement locks the table before its privileges are checked, so a session without the lock will see the new privileges.
func (d dialect) endWriters(ctx context.Context, server *sql.DB, login string) error {
	writers, err := kine.Column[int32](ctx, server, `SELECT DISTINCT pid FROM pg_locks JOIN pg_stat_activity USING (pid)
		WHERE usename = $1 AND mode = 'RowExclusiveLock'`, login)
	if err != nil || len(writers) == 0 {
		return err
	}
	// The administrator must be a member of a role to end that role's sessions.
	if err := kine.Execute(ctx, server, "GRANT "+quote(login)+" TO CURRENT_USER"); err != nil {
		return d.explainDenial(ctx, server, err, login)
	}
	for _, writer := range writers {
		// The function also returns false for a session that has ended by itself.
		if _, err := server.ExecContext(ctx, "SELECT pg_terminate_backend($1, 5000)", writer); err != nil {
			return err
		}
	}
	remains, err := kine.Exists(ctx, server, "SELECT 1 FROM pg_locks WHERE pid = ANY ($1) AND mode = 'RowExclusiveLock' LIMIT 1", writers)
	if remains {
		return errors.New("a session that was writing did not end within five seconds")
	}
	return err
}
