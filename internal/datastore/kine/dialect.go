package kine

import (
	"context"
	"database/sql"

	"tenon.dev/tenon/internal/datastore"
)

// Dialect is what differs between SQL servers. Every method that writes must be safe to repeat.
type Dialect interface {
	// Open prepares a connection pool for a database, or for the server as a whole if database is empty.
	Open(settings datastore.Settings, database string, dial datastore.Dialer) (*sql.DB, error)
	// Bind rewrites a statement's question marks as the server's own placeholders.
	Bind(statement string) string
	// Classify returns the meaning of an error from the server. For any other error, and for nil, it returns FaultOther.
	Classify(err error) Fault

	// SelectMaxConnections returns a query for the number of connections that the server accepts from ordinary users.
	SelectMaxConnections() string
	// SelectUserLimit returns a query for the connection limit of the user in its parameter. No limit is zero or less.
	SelectUserLimit() string

	// IsAdmin reports whether the connected user has the rights to manage tenants.
	IsAdmin(ctx context.Context, server *sql.DB) (bool, error)
	// IsReadOnly reports whether the server is in read-only mode.
	IsReadOnly(ctx context.Context, server *sql.DB) (bool, error)
	// HasDatabase reports whether a database exists.
	HasDatabase(ctx context.Context, server *sql.DB, name string) (bool, error)
	// HasUser reports whether a user exists.
	HasUser(ctx context.Context, server *sql.DB, name string) (bool, error)
	// MayConnect returns false if it is certain that the connected user can't connect to another database.
	MayConnect(ctx context.Context, db *sql.DB, database string) (bool, error)
	// HasRows reports whether a schema's kine table contains data. It must not run any code that the tenant has defined.
	HasRows(ctx context.Context, store *Store, schema string) (bool, error)

	// CreateRecordDatabase creates RecordDatabase if it is missing.
	CreateRecordDatabase(ctx context.Context, server *sql.DB) error
	// Grant creates a schema's database and kine table if they are missing, and a login that has rights only there.
	// others are the schema's other logins. If they are read-only, so is the new one.
	Grant(ctx context.Context, store *Store, record *datastore.Record, login datastore.Credential, others []string) error
	// SetWritable changes whether a schema's logins may write. When it takes that right away, it ends their open transactions.
	SetWritable(ctx context.Context, store *Store, schema string, logins []string, writable bool) error
	// LimitUser sets how many connections a user may have.
	LimitUser(ctx context.Context, server *sql.DB, name string, connections int) error
	// DropUser deletes a user and ends its sessions.
	DropUser(ctx context.Context, server *sql.DB, name string) error
	// DropPreviousLogin deletes the record's previous login, and whatever Grant has set up for it.
	DropPreviousLogin(ctx context.Context, store *Store, record *datastore.Record) error
	// HandBack gives the record's previous login whatever Grant has taken from it.
	HandBack(ctx context.Context, store *Store, record *datastore.Record) error
	// DropDatabase deletes a schema's database.
	DropDatabase(ctx context.Context, server *sql.DB, schema string) error
	// ContinueIDsAfter makes the kine table give its next row the ID that follows this one.
	ContinueIDsAfter(ctx context.Context, tx *sql.Tx, id int64) error
}

// Fault is the meaning of a server's error, independent of the server's error codes.
type Fault int

const (
	// FaultOther is any error that needs no special handling.
	FaultOther Fault = iota
	// FaultDenied means that authentication failed, or that the user lacks a right.
	FaultDenied
	// FaultMissing means that a database, table, role or session does not exist.
	FaultMissing
	// FaultDuplicate means that a row, role or database already exists.
	FaultDuplicate
	// FaultFull means that the server has run out of space.
	FaultFull
)
