// Package datastore defines how Tenon uses a database that several tenants share.
//
// Each tenant's data is in a schema of its own. An ownership record says which tenant a schema belongs to, and the database
// server confines each tenant's logins to that schema. A [Store] manages the records and logins as the database's
// administrator. A [Keyspace] reads and writes one tenant's data with that tenant's login.
//
// This package imports no database client. The subpackages etcd, postgresql and mysql implement its interfaces, and the
// subpackage drivers chooses between them.
package datastore

import (
	"context"
	"errors"
)

// Store is an administrator's connection to a datastore.
type Store interface {
	// Ping checks that the datastore answers. If it is unreachable, Ping returns the cause without waiting for it to come back.
	Ping(ctx context.Context) error
	// CheckAdmin returns ErrDenied if the connection's user lacks the rights to manage tenants.
	CheckAdmin(ctx context.Context) error
	// CheckConfinement returns ErrUnconfined unless the server enforces logins and has a private place for ownership records.
	CheckConfinement(ctx context.Context) error
	// Confine sets the server up to enforce logins and to store ownership records privately.
	Confine(ctx context.Context) error
	// CheckSpace returns ErrFull while the server refuses writes.
	CheckSpace(ctx context.Context) error

	// Record returns the ownership record of a schema, or nil if the schema has none.
	Record(ctx context.Context, schema string) (*Record, error)
	// Records returns the ownership records, sorted by schema. It skips those that this version of Tenon can't parse.
	Records(ctx context.Context) ([]*Record, error)
	// SaveRecord stores a record and reserves its username. It returns ErrRaced if the stored record has changed since
	// this one was read, and ErrUsernameTaken if another schema has reserved the username.
	SaveRecord(ctx context.Context, record *Record) error
	// HasData reports whether anything is stored in a schema.
	HasData(ctx context.Context, schema string) (bool, error)
	// HasUser reports whether the datastore has a user of that name, whether or not Tenon created it.
	HasUser(ctx context.Context, name string) (bool, error)

	// Grant creates a login that can use the record's schema and nothing else.
	Grant(ctx context.Context, record *Record, login string, credential Credential) error
	// TryLogin connects as a tenant would. It returns ErrDenied if the login can't read the schema,
	// and ErrUnconfined if the login can also read outside the schema.
	TryLogin(ctx context.Context, schema string, credential Credential) error
	// Revoke deletes the record's logins, except for those listed in keep.
	Revoke(ctx context.Context, record *Record, keep ...string) error
	// RevokePreviousLogin deletes the record's previous login. Until then, Grant leaves that login its access.
	RevokePreviousLogin(ctx context.Context, record *Record) error
	// HandBack undoes an adoption. It deletes the record's logins and then the record, and leaves the data to the previous login.
	HandBack(ctx context.Context, record *Record) error
	// SetWritable gives the record's logins the right to write, or takes it away. They can always read. Once it has taken the
	// right away and returned, no write or deletion of theirs commits, but etcd still deletes a key whose lease expires.
	// It doesn't save the record, so it works on a full etcd. It is safe to repeat, but not to run during a Revoke of the same record.
	//
	// A login that Grant adds beside others is read-only if they are. If Grant's login is the record's only one, it can write.
	//
	// On PostgreSQL the tenant owns its table, so someone who sends SQL with the tenant's login can take the right back. kine never does.
	SetWritable(ctx context.Context, record *Record, writable bool) error
	// Erase revokes every login, deletes the schema's data, and verifies that the data is gone.
	// It deletes the ownership record last, so an interrupted Erase can be repeated.
	Erase(ctx context.Context, record *Record) error
	// Close closes the connection.
	Close()
}

// RoleAdministrator is a Store whose administrator needs an explicit right to each tenant's roles, which it can claim for itself.
type RoleAdministrator interface {
	// RolesToClaim returns the tenants' roles for which the administrator lacks that right, and could claim it now.
	RolesToClaim(ctx context.Context) ([]string, error)
	// ClaimRoles gives the administrator that right.
	ClaimRoles(ctx context.Context, roles []string) error
}

// The errors of a Store that callers act on. Test for them with errors.Is.
var (
	ErrRaced         = errors.New("the ownership record was changed by another writer")
	ErrUsernameTaken = errors.New("the username is reserved by another schema")
	ErrFull          = errors.New("the datastore refuses writes")
	ErrDenied        = errors.New("the datastore denied access to the login")
	ErrUnconfined    = errors.New("the datastore does not confine each login to its own schema")
)

// IgnoreErrors returns nil if err matches one of the harmless errors, and err otherwise.
// Drivers use it for answers such as "already exists", which make a repeated write succeed.
func IgnoreErrors(err error, harmless ...error) error {
	for _, candidate := range harmless {
		if errors.Is(err, candidate) {
			return nil
		}
	}
	return err
}
