package mysql

import (
	"context"
	"database/sql"
	"fmt"

	"tenon.dev/tenon/internal/datastore/kine"
)

func (dialect) SelectMaxConnections() string { return "SELECT @@max_connections" }

func (dialect) SelectUserLimit() string {
	return "SELECT max_user_connections FROM mysql.user WHERE User = ? AND Host = '%'"
}

func (dialect) LimitUser(ctx context.Context, server *sql.DB, name string, connections int) error {
	return kine.Execute(ctx, server, fmt.Sprintf("ALTER USER %s WITH MAX_USER_CONNECTIONS %d", account(name), connections))
}
