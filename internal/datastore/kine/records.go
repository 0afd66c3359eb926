package kine

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"tenon.dev/tenon/internal/datastore"
)

// Record implements datastore.Store.
func (s *Store) Record(ctx context.Context, schema string) (*datastore.Record, error) {
	if found, err := s.hasRecordDatabase(ctx); !found {
		return nil, err
	}
	var (
		encoded  []byte
		revision int64
	)
	query := s.dialect.Bind("SELECT record, revision FROM owners WHERE name = ?")
	err := s.records.QueryRowContext(ctx, query, schema).Scan(&encoded, &revision)
	if errors.Is(err, sql.ErrNoRows) || s.dialect.Classify(err) == FaultMissing {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the ownership record of schema %s: %w", schema, err)
	}
	record, err := datastore.ParseRecord(schema, encoded)
	if err != nil {
		return nil, err
	}
	record.Stored.Revision = revision
	return record, nil
}

// Records implements datastore.Store.
func (s *Store) Records(ctx context.Context) (records []*datastore.Record, _ error) {
	if found, err := s.hasRecordDatabase(ctx); !found {
		return nil, err
	}
	rows, err := s.records.QueryContext(ctx, "SELECT name, record, revision FROM owners ORDER BY name")
	if s.dialect.Classify(err) == FaultMissing {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("listing the ownership records: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var (
			schema   string
			encoded  []byte
			revision int64
		)
		if err := rows.Scan(&schema, &encoded, &revision); err != nil {
			return nil, err
		}
		if record, err := datastore.ParseRecord(schema, encoded); err == nil {
			record.Stored.Revision = revision
			records = append(records, record)
		}
	}
	return records, rows.Err()
}

// SaveRecord implements datastore.Store. Revisions are random, so that a record that was deleted and created again
// doesn't repeat a revision of the earlier record.
func (s *Store) SaveRecord(ctx context.Context, record *datastore.Record) error {
	encoded, err := record.Encode()
	if err != nil {
		return err
	}
	next := 1 + rand.Int64N(math.MaxInt64)
	if record.Stored.Revision == 0 {
		err = s.writeRecord(ctx, "INSERT INTO owners VALUES (?, ?, ?, ?)", record.Schema, record.Username, next, string(encoded))
	} else {
		err = s.writeRecord(ctx, "UPDATE owners SET username = ?, revision = ?, record = ? WHERE name = ? AND revision = ?",
			record.Username, next, string(encoded), record.Schema, record.Stored.Revision)
	}
	if s.dialect.Classify(err) == FaultDuplicate {
		query := s.dialect.Bind("SELECT 1 FROM owners WHERE username = ? AND name <> ?")
		taken, err := Exists(ctx, s.records, query, record.Username, record.Schema)
		if taken {
			return datastore.ErrUsernameTaken
		}
		return cmp.Or(err, datastore.ErrRaced)
	} else if err != nil {
		return fmt.Errorf("writing the ownership record of schema %s: %w", record.Schema, err)
	}
	record.Stored.Revision = next
	return nil
}

// writeRecord runs a statement that must change exactly one row. If it changes none, another writer came first.
func (s *Store) writeRecord(ctx context.Context, statement string, arguments ...any) error {
	result, err := s.records.ExecContext(ctx, s.dialect.Bind(statement), arguments...)
	if err != nil {
		return err
	}
	if rows, err := result.RowsAffected(); rows != 1 {
		return cmp.Or(err, datastore.ErrRaced)
	}
	return nil
}

// HasData implements datastore.Store. A database without an ownership record belongs to someone else,
// so it counts as data whatever tables it has.
func (s *Store) HasData(ctx context.Context, schema string) (bool, error) {
	if found, err := s.dialect.HasDatabase(ctx, s.server, schema); !found {
		return false, err
	}
	if record, err := s.Record(ctx, schema); record == nil {
		return true, err
	}
	has, err := s.dialect.HasRows(ctx, s, schema)
	if err != nil {
		return false, fmt.Errorf("looking for data in database %s: %w", schema, err)
	}
	return has, nil
}

// Erase implements datastore.Store. Revoke saves the record, so if another tenant has adopted the schema,
// Erase fails before it deletes any data.
func (s *Store) Erase(ctx context.Context, record *datastore.Record) error {
	if err := s.Revoke(ctx, record); err != nil {
		return err
	}
	if err := s.dialect.DropDatabase(ctx, s.server, record.Schema); err != nil {
		return fmt.Errorf("dropping database %s: %w", record.Schema, err)
	}
	remains, err := s.dialect.HasDatabase(ctx, s.server, record.Schema)
	if err != nil {
		return err
	}
	if remains {
		return fmt.Errorf("database %s exists again just after it was dropped: stop the client that creates it", record.Schema)
	}
	if err := s.dropPreviousLogin(ctx, record); err != nil {
		return err
	}
	return s.deleteRecord(ctx, record)
}

func (s *Store) deleteRecord(ctx context.Context, record *datastore.Record) error {
	return s.writeRecord(ctx, "DELETE FROM owners WHERE name = ? AND revision = ?", record.Schema, record.Stored.Revision)
}
