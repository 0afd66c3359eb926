// Package datastore keeps tenants apart in a shared database: it records who owns each schema,
// and gives each tenant logins that the server confines to that schema.
package datastore

import (
	"context"
	"errors"
	"net"

	"tenon.dev/tenon/internal/utilities"
)

// Store is a database, as its administrator sees it.
type Store interface {
	// Ping fails at once, with the cause, while the database can't be reached.
	Ping(ctx context.Context) error
	// CheckConfinement returns ErrUnconfined unless the server enforces logins.
	CheckConfinement(ctx context.Context) error

	// Record returns the ownership record of a schema, or nil.
	Record(ctx context.Context, schema string) (*Record, error)
	// SaveRecord stores a record and reserves its username. It returns ErrRaced if the record has changed since it
	// was read, and ErrUsernameTaken if another schema has that username.
	SaveRecord(ctx context.Context, record *Record) error
	// HasData reports whether anything is stored in a schema.
	HasData(ctx context.Context, schema string) (bool, error)
	// HasUser reports whether the database has a user of that name, whoever made it.
	HasUser(ctx context.Context, name string) (bool, error)

	// Grant makes a login that can use the record's schema and nothing else.
	Grant(ctx context.Context, record *Record, login string) error
	// TryLogin connects as a tenant would. It returns ErrDenied if the schema is out of the login's reach,
	// and ErrUnconfined if more is within it.
	TryLogin(ctx context.Context, schema string, credential Credential) error
	// Revoke removes each of the record's logins but those to keep.
	Revoke(ctx context.Context, record *Record, keep ...string) error
	// Erase revokes every login, deletes the schema's data, verifies that, and last deletes the record.
	Erase(ctx context.Context, record *Record) error
}

// The errors that callers act on.
var (
	ErrRaced         = errors.New("the ownership record has just changed")
	ErrUsernameTaken = errors.New("the username belongs to another schema")
	ErrDenied        = errors.New("the login is denied")
	ErrUnconfined    = errors.New("authentication is off, so every login can read everything")
)

// Settings say how to reach a database as its administrator.
type Settings struct {
	// Endpoints are each host:port.
	Endpoints []string
	// CA verifies the server, in PEM.
	CA    []byte
	Admin Credential
}

// Credential is a client certificate and its key, in PEM. The common name is the login.
type Credential struct{ Certificate, Key []byte }

// Checksum changes with any of the settings.
func (s Settings) Checksum() string {
	return utilities.Checksum([]byte(utilities.Checksum(s.Endpoints...)), s.CA, s.Admin.Certificate, s.Admin.Key)
}

// Dialer opens a network connection.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)
