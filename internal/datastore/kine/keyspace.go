package kine

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

const (
	keyPrefix = "/registry/"
	// healthKey is written by kine itself, and is not part of the tenant's data.
	healthKey = keyPrefix + "health"
	// compactionKey names the row whose prev_revision is the oldest revision that kine serves.
	compactionKey = "compact_rev_key"

	selectRevision = "SELECT COALESCE(MAX(id), 0) FROM kine"
)

// table is a datastore.Keyspace over kine's table. Each row is one revision of one key, and the row's id is that revision.
//
// It uses SQL instead of kine's API for three reasons: the API can't raise the revision, it writes one key at a time,
// and on MySQL it reads a whole range for each page of that range.
type table struct {
	dialect Dialect
	db      *sql.DB
}

// OpenKeyspace prepares a connection to one schema. It doesn't wait for the network.
func OpenKeyspace(
	dialect Dialect, settings datastore.Settings, schema string, dial datastore.Dialer,
) (datastore.SchemaKeyspace, error) {
	db, err := dialect.Open(settings, schema, dial)
	if err != nil {
		return nil, err
	}
	return table{dialect: dialect, db: db}, nil
}

// Scan implements datastore.Keyspace. A single statement sees a consistent snapshot, and the server streams its rows.
func (t table) Scan(ctx context.Context, prefix string) datastore.Entries {
	return datastore.Stream(func(push func(datastore.Entry) error) error {
		from := keyPrefix + prefix
		rows, err := t.db.QueryContext(ctx, t.dialect.Bind(`SELECT name, value, COALESCE(lease, 0) FROM kine k
			WHERE name >= ? AND name < ? AND name <> ? AND deleted = 0
			AND NOT EXISTS (SELECT 1 FROM kine later WHERE later.name = k.name AND later.id > k.id)`),
			from, clientv3.GetPrefixRangeEnd(from), healthKey)
		if err != nil {
			return fmt.Errorf("reading kine's table: %w", err)
		}
		defer rows.Close()
		for rows.Next() {
			var entry datastore.Entry
			if err := rows.Scan(&entry.Key, &entry.Value, &entry.TTL); err != nil {
				return err
			}
			entry.Key = strings.TrimPrefix(entry.Key, keyPrefix)
			if err := push(entry); err != nil {
				return err
			}
		}
		return rows.Err()
	})
}

// Replace implements datastore.Keyspace.
//
// The new revisions start at the current time in microseconds, so they are above any that a client has seen.
func (t table) Replace(ctx context.Context, entries datastore.Entries) error {
	return t.load(ctx, time.Now().UnixMicro(), entries, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "DELETE FROM kine")
		return err
	})
}

// load calls deleteRows, which must delete the row of compactionKey, and then inserts the entries, all in one transaction.
// Their revisions are above the table's and above floor. The last row records all earlier revisions as compacted,
// so a watch from one of them fails with 410 Gone, and kine doesn't wait for the ids that are missing.
func (t table) load(ctx context.Context, floor int64, entries datastore.Entries, deleteRows func(*sql.Tx) error) error {
	tx, err := t.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Rollback does nothing after a commit.
	var revision int64
	if err := tx.QueryRowContext(ctx, selectRevision).Scan(&revision); err != nil {
		return fmt.Errorf("reading kine's table: %w", err)
	}
	revision = max(revision, floor)
	const (
		insert = "INSERT INTO kine (id, name, prev_revision, lease, value, created, deleted, create_revision) VALUES "
		row    = "(?, ?, ?, ?, ?, 1, 0, 0)"
	)
	if err := deleteRows(tx); err != nil {
		return err
	}
	err = datastore.WriteInBatches(entries, func(batch []datastore.Entry) error {
		var values []any
		for _, entry := range batch {
			revision++
			values = append(values, revision, keyPrefix+entry.Key, 0, entry.TTL, entry.Value)
		}
		if _, err := tx.ExecContext(ctx, t.dialect.Bind(insert+row+strings.Repeat(", "+row, len(batch)-1)), values...); err != nil {
			return fmt.Errorf("writing the batch of keys that starts with %q: %w", batch[0].Key, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	revision++
	if _, err := tx.ExecContext(ctx, t.dialect.Bind(insert+row), revision, compactionKey, revision, 0, []byte{}); err != nil {
		return err
	}
	if err := t.dialect.ContinueIDsAfter(ctx, tx, revision); err != nil {
		return err
	}
	return tx.Commit()
}

// Close implements datastore.Keyspace.
func (t table) Close() {
	_ = t.db.Close() // No write is pending, so an error loses nothing.
}
