package kine

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

const keysPerPage = 5000

// Revision implements datastore.SchemaKeyspace.
func (t table) Revision(ctx context.Context) (revision int64, _ error) {
	if err := t.db.QueryRowContext(ctx, selectRevision).Scan(&revision); err != nil {
		return 0, fmt.Errorf("reading kine's table: %w", err)
	}
	return revision, nil
}

// compactedRevision returns the revision up to which kine may have deleted rows.
func (t table) compactedRevision(ctx context.Context) (revision int64, _ error) {
	query := t.dialect.Bind("SELECT COALESCE(MAX(prev_revision), 0) FROM kine WHERE name = ?")
	if err := t.db.QueryRowContext(ctx, query, compactionKey).Scan(&revision); err != nil {
		return 0, fmt.Errorf("reading kine's table: %w", err)
	}
	return revision, nil
}

// eachRow runs a query that selects a name and an id.
func (t table) eachRow(ctx context.Context, visit func(name string, id int64), query string, arguments ...any) error {
	rows, err := t.db.QueryContext(ctx, t.dialect.Bind(query), arguments...)
	if err != nil {
		return fmt.Errorf("reading kine's table: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var (
			name string
			id   int64
		)
		if err := rows.Scan(&name, &id); err != nil {
			return err
		}
		visit(name, id)
	}
	return rows.Err()
}

// note adds a row to a listing, unless the row is one of kine's own.
func note(listing datastore.Listing, name string, id int64) {
	if key, isData := strings.CutPrefix(name, keyPrefix); isData && name != healthKey {
		listing.Revisions[key] = id
	}
}

// List implements datastore.SchemaKeyspace. Rows don't commit in the order of their ids, so the highest id proves nothing
// about the lower ones. The listing is known to be complete only as far as kine has compacted.
func (t table) List(ctx context.Context) (_ datastore.Listing, err error) {
	listing := datastore.Listing{Revisions: map[string]int64{}}
	if listing.Through, err = t.compactedRevision(ctx); err != nil {
		return listing, err
	}
	const page = "SELECT name, MAX(id) FROM kine WHERE name > ? AND name < ? GROUP BY name ORDER BY name LIMIT ?"
	for after, rows := keyPrefix, keysPerPage; rows == keysPerPage && err == nil; {
		rows = 0
		err = t.eachRow(ctx, func(name string, id int64) {
			after, rows = name, rows+1
			note(listing, name, id)
		}, page, after, clientv3.GetPrefixRangeEnd(keyPrefix), keysPerPage)
	}
	return listing, err
}

// ListSince implements datastore.SchemaKeyspace. A missing id may belong to a write that has yet to commit,
// so the listing is complete only up to the first one. kine fills in an id that stays missing.
func (t table) ListSince(ctx context.Context, revision int64) (datastore.Listing, error) {
	listing := datastore.Listing{Revisions: map[string]int64{}, Through: revision}
	err := t.eachRow(ctx, func(name string, id int64) {
		if id == listing.Through+1 {
			listing.Through = id
		}
		note(listing, name, id)
	}, "SELECT name, id FROM kine WHERE id > ? ORDER BY id", revision)
	if err != nil {
		return listing, err
	}
	// This is read after the rows, so that it shows a compaction that has removed any of them.
	compacted, err := t.compactedRevision(ctx)
	if err != nil {
		return listing, err
	}
	if compacted > revision {
		return listing, datastore.ErrCompacted
	}
	current, err := t.Revision(ctx)
	listing.Through = min(listing.Through, current)
	return listing, err
}

// Read implements datastore.SchemaKeyspace. It leaves out a version that kine has compacted away.
func (t table) Read(ctx context.Context, versions []datastore.Version) (changes []datastore.Change, _ error) {
	ids := make([]any, len(versions))
	for i, version := range versions {
		ids[i] = version.Revision
	}
	query := "SELECT name, value, COALESCE(lease, 0), id, deleted <> 0 FROM kine WHERE id IN " + placeholders(len(ids))
	rows, err := t.db.QueryContext(ctx, t.dialect.Bind(query), ids...)
	if err != nil {
		return nil, fmt.Errorf("reading kine's table: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		var change datastore.Change
		if err := rows.Scan(&change.Key, &change.Value, &change.TTL, &change.Revision, &change.Deleted); err != nil {
			return nil, err
		}
		change.Key = strings.TrimPrefix(change.Key, keyPrefix)
		changes = append(changes, change)
	}
	return changes, rows.Err()
}

// Apply implements datastore.SchemaKeyspace. It removes the rows of a deleted key, and so leaves no history.
func (t table) Apply(ctx context.Context, deletions []string, entries []datastore.Entry) error {
	return t.load(ctx, 0, datastore.EntriesOf(entries...), func(tx *sql.Tx) error {
		names := []any{compactionKey}
		for _, key := range deletions {
			names = append(names, keyPrefix+key)
		}
		for batch := range slices.Chunk(names, datastore.MaxBatchEntries) {
			statement := t.dialect.Bind("DELETE FROM kine WHERE name IN " + placeholders(len(batch)))
			if _, err := tx.ExecContext(ctx, statement, batch...); err != nil {
				return fmt.Errorf("deleting from kine's table: %w", err)
			}
		}
		return nil
	})
}

func placeholders(count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }
