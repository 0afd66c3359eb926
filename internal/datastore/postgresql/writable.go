package postgresql

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"tenon.dev/tenon/internal/datastore/kine"
)

const writePrivileges = "INSERT, UPDATE, DELETE, TRUNCATE ON public.kine"

func allowWrites(schema string) string {
	return "GRANT " + writePrivileges + " TO " + ownerRole(schema)
}

// SetWritable changes the privileges of the role that owns the table, which bind an owner like anyone else.
// The role must remain the owner, because kine can't start on a table that it doesn't own.
func (d dialect) SetWritable(ctx context.Context, store *kine.Store, schema string, logins []string, writable bool) error {
	err := store.AsAdmin(schema, func(db *sql.DB) error {
		if !writable {
			return kine.Execute(ctx, db, "REVOKE "+writePrivileges+" FROM "+ownerRole(schema))
		}
		// A full server would refuse even a grant that changes nothing. The names are qualified, so the tenant can't substitute its own.
		const mayWrite = `SELECT 1
			WHERE pg_catalog.has_table_privilege($1::pg_catalog.name, 'public.kine'::pg_catalog.text, 'INSERT'::pg_catalog.text)`
		if already, err := kine.Exists(ctx, db, mayWrite, ownerRole(schema)); already || err != nil {
			return err
		}
		return kine.Execute(ctx, db, allowWrites(schema))
	})
	if d.Classify(err) == kine.FaultMissing {
		return nil
	} else if err != nil || writable {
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
	return endSessions(ctx, server, writers)
}

// endSessions ends sessions, and waits until they are gone. The server's own wait would take a tenth of a second for each.
func endSessions(ctx context.Context, server *sql.DB, sessions []int32) error {
	const selection = " FROM pg_stat_activity WHERE pid = ANY ($1)"
	if _, err := server.ExecContext(ctx, "SELECT pg_terminate_backend(pid)"+selection, sessions); err != nil {
		return err
	}
	err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, 5*time.Second, true, func(ctx context.Context) (bool, error) {
		remains, err := kine.Exists(ctx, server, "SELECT 1"+selection, sessions)
		return !remains, err
	})
	if err != nil {
		return fmt.Errorf("waiting for the login's sessions to end: %w", err)
	}
	return nil
}
