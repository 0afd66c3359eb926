package kine

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"time"

	"tenon.dev/tenon/internal/datastore"
)

// ConnectTimeout limits the time to connect to a SQL server.
const ConnectTimeout = 5 * time.Second

// NewDB returns a small connection pool.
func NewDB(connector driver.Connector) *sql.DB {
	db := sql.OpenDB(connector)
	db.SetMaxOpenConns(4)
	db.SetConnMaxLifetime(datastore.SQLConnectionLifetime)
	return db
}

// TLSConfig returns a configuration that verifies the server against the host name of its only endpoint.
func TLSConfig(settings datastore.Settings) (*tls.Config, error) {
	if len(settings.Endpoints) != 1 {
		return nil, errors.New("a SQL datastore must have exactly one endpoint")
	}
	config, err := settings.TLSConfig()
	if err != nil {
		return nil, err
	}
	config.ServerName, _, err = net.SplitHostPort(settings.Endpoints[0])
	return config, err
}

// Exists reports whether a query returns a row. The query must select one integer column.
func Exists(ctx context.Context, db *sql.DB, query string, arguments ...any) (bool, error) {
	err := db.QueryRowContext(ctx, query, arguments...).Scan(new(int))
	return err == nil, datastore.IgnoreErrors(err, sql.ErrNoRows)
}

// Execute runs statements in order until one fails. The error omits the statement, which may contain a password.
func Execute(ctx context.Context, db *sql.DB, statements ...string) error {
	for _, statement := range statements {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Column returns the values of a query that selects one column.
func Column[T any](ctx context.Context, db *sql.DB, query string, arguments ...any) (values []T, _ error) {
	rows, err := db.QueryContext(ctx, query, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
