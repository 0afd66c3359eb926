package postgresql

import (
	"context"
	"database/sql"
	"fmt"

	"tenon.dev/tenon/internal/datastore/kine"
)

// SelectMaxConnections allows for the setting reserved_connections, which exists from release 16 on.
func (dialect) SelectMaxConnections() string {
	return `SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
		- COALESCE(current_setting('reserved_connections', true), '0')::int`
}

func (dialect) SelectUserLimit() string {
	return "SELECT rolconnlimit FROM pg_roles WHERE rolname = $1"
}

// LimitUser limits the role and not its database, because a tenant owns its database and could lift that limit.
func (d dialect) LimitUser(ctx context.Context, server *sql.DB, name string, connections int) error {
	err := kine.Execute(ctx, server, fmt.Sprintf("ALTER ROLE %s CONNECTION LIMIT %d", quote(name), connections))
	return d.explainDenial(ctx, server, err, name)
}
