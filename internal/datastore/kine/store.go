// Package kine implements what the PostgreSQL and MySQL drivers share. Each of them supplies a [Dialect].
//
// A tenant's API server reaches a SQL datastore through kine, a program that serves etcd's API from one table. A schema is
// a database that contains that table, and a login is a database user with a password.
package kine

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"tenon.dev/tenon/internal/utilities"

	"tenon.dev/tenon/internal/datastore"
)

// RecordDatabase is the database that stores the ownership records. No tenant has any rights in it.
const RecordDatabase = "tenon"

// Store is a datastore.Store on a SQL server.
type Store struct {
	dialect  Dialect
	settings datastore.Settings
	dial     datastore.Dialer
	// server is for statements about databases and users.
	server *sql.DB
	// records is connected to RecordDatabase.
	records *sql.DB
	// sawRecords is set once RecordDatabase has been seen to exist.
	sawRecords atomic.Bool
	// reserving is held from counting the reserved connections until a new reservation is saved.
	reserving sync.Mutex
}

var _ datastore.Store = (*Store)(nil)

// Open prepares an administrator's connections. It doesn't wait for the network.
func Open(dialect Dialect, settings datastore.Settings, dial datastore.Dialer) (*Store, error) {
	server, err := dialect.Open(settings, "", dial)
	if err != nil {
		return nil, err
	}
	records, err := dialect.Open(settings, RecordDatabase, dial)
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return &Store{dialect: dialect, settings: settings, dial: dial, server: server, records: records}, nil
}

// Server returns the administrator's connection pool, for a Dialect's statements about databases and users.
func (s *Store) Server() *sql.DB { return s.server }

// AsAdmin connects to a database as the administrator, calls work, and closes the connection.
func (s *Store) AsAdmin(database string, work func(*sql.DB) error) error {
	return s.AsLogin(s.settings.Login, database, work)
}

// AsLogin connects to a database with the given login, calls work, and closes the connection.
func (s *Store) AsLogin(login datastore.Credential, database string, work func(*sql.DB) error) error {
	db, err := s.dialect.Open(s.settings.WithLogin(login), database, s.dial)
	if err != nil {
		return err
	}
	defer db.Close()
	return work(db)
}

// Close implements datastore.Store.
func (s *Store) Close() {
	_, _ = s.server.Close(), s.records.Close() // No write is pending, so an error loses nothing.
}

// Ping implements datastore.Store.
func (s *Store) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, ConnectTimeout)
	defer cancel()
	return s.server.PingContext(ctx)
}

// CheckAdmin implements datastore.Store.
func (s *Store) CheckAdmin(ctx context.Context) error {
	admin, err := s.dialect.IsAdmin(ctx, s.server)
	if err == nil && !admin {
		return datastore.ErrDenied
	}
	return err
}

// CheckConfinement implements datastore.Store. A SQL server always enforces logins, so only the tables for the
// ownership records can be missing. The probe table is the last of them to be created.
func (s *Store) CheckConfinement(ctx context.Context) error {
	if found, err := s.hasRecordDatabase(ctx); !found {
		return cmp.Or(err, datastore.ErrUnconfined)
	}
	_, err := Exists(ctx, s.records, "SELECT 1 FROM probe")
	if s.dialect.Classify(err) == FaultMissing {
		return datastore.ErrUnconfined
	}
	return err
}

// hasRecordDatabase is asked before connecting to RecordDatabase. If a connection fails because the database is missing,
// PgBouncer refuses the next connections for a while, even after the database has been created.
func (s *Store) hasRecordDatabase(ctx context.Context) (bool, error) {
	if s.sawRecords.Load() {
		return true, nil
	}
	found, err := s.dialect.HasDatabase(ctx, s.server, RecordDatabase)
	if err != nil {
		return false, fmt.Errorf("looking for database %s: %w", RecordDatabase, err)
	}
	s.sawRecords.Store(found)
	return found, nil
}

// Confine implements datastore.Store.
func (s *Store) Confine(ctx context.Context) error {
	if err := s.dialect.CreateRecordDatabase(ctx, s.server); err != nil {
		return fmt.Errorf("creating database %s: %w", RecordDatabase, err)
	}
	return Execute(ctx, s.records,
		`CREATE TABLE IF NOT EXISTS owners (
			name VARCHAR(63) PRIMARY KEY,
			username VARCHAR(63) NOT NULL UNIQUE,
			revision BIGINT NOT NULL,
			record TEXT NOT NULL)`,
		"CREATE TABLE IF NOT EXISTS probe (id VARCHAR(32) PRIMARY KEY, filler TEXT)")
}

// CheckSpace implements datastore.Store. A SQL server shows that it is full only by refusing a write,
// so this inserts a row and rolls it back.
func (s *Store) CheckSpace(ctx context.Context) error {
	readOnly, err := s.dialect.IsReadOnly(ctx, s.server)
	if readOnly {
		return fmt.Errorf("%w: the server is read-only, which can mean that it is full or is a replica", datastore.ErrFull)
	} else if err != nil {
		return err
	}
	tx, err := s.records.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, s.dialect.Bind("INSERT INTO probe VALUES (?, ?)"), utilities.RandomHex(16), utilities.RandomHex(16<<10))
	err = errors.Join(err, tx.Rollback())
	if s.dialect.Classify(err) == FaultFull {
		return fmt.Errorf("%w: the server's disk is full", datastore.ErrFull)
	}
	return err
}
