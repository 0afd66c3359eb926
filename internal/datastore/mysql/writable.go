package mysql

import (
	"context"
	"database/sql"
	"strings"

	"tenon.dev/tenon/internal/datastore/kine"
)

const writePrivileges = "INSERT, UPDATE, DELETE"

// right is what one login may do with its schema's kine table.
type right struct {
	login    string
	mayWrite bool
}

// readRights leaves out a login that has no rights on the table, such as one that doesn't exist.
func readRights(ctx context.Context, server *sql.DB, schema string, logins []string) (rights []right, _ error) {
	const query = "SELECT Table_priv FROM mysql.tables_priv WHERE Db = ? AND Table_name = 'kine' AND User = ? AND Host = '%'"
	for _, login := range logins {
		held, err := kine.Column[string](ctx, server, query, schema, login)
		if err != nil {
			return nil, err
		}
		if len(held) > 0 {
			rights = append(rights, right{login: login, mayWrite: strings.Contains(held[0], "Insert")})
		}
	}
	return rights, nil
}

// SetWritable changes only the logins that exist, because MariaDB would create a missing one, without a password.
// A session sees the change at its next statement, but could still commit what it has written before.
func (d dialect) SetWritable(ctx context.Context, store *kine.Store, schema string, logins []string, writable bool) error {
	rights, err := readRights(ctx, store.Server(), schema, logins)
	if err != nil {
		return err
	}
	onTable := writePrivileges + " ON " + quote(schema) + ".kine"
	var statements []string
	for _, right := range rights {
		switch {
		case writable && !right.mayWrite:
			statements = append(statements, "GRANT "+onTable+" TO "+account(right.login))
		case !writable && right.mayWrite:
			statements = append(statements, "REVOKE "+onTable+" FROM "+account(right.login))
		}
	}
	if err := kine.Execute(ctx, store.Server(), statements...); err != nil || writable {
		return err
	}
	return d.endSessions(ctx, store.Server(), logins...)
}
