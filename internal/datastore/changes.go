package datastore

import (
	"context"
	"errors"
)

// SchemaKeyspace is the Keyspace of one schema. It can be copied while the tenant writes to it, which a [LiveCopy] does.
// None of the methods that it adds holds a snapshot, so none fails because the datastore compacts its history meanwhile.
type SchemaKeyspace interface {
	Keyspace
	// Revision returns the datastore's current revision.
	Revision(ctx context.Context) (int64, error)
	// List returns every key. It may include keys that have been deleted.
	List(ctx context.Context) (Listing, error)
	// ListSince returns the keys that were written or deleted after a revision, and possibly some others.
	// It returns ErrCompacted if the datastore no longer has that part of its history.
	ListSince(ctx context.Context, revision int64) (Listing, error)
	// Read returns the listed versions of a few keys. For a key that has changed since, it returns a later version, or none.
	Read(ctx context.Context, versions []Version) ([]Change, error)
	// Apply deletes some keys, and then creates the entries, whose keys must not exist by then.
	// The tenant's API servers must be stopped.
	Apply(ctx context.Context, deletions []string, entries []Entry) error
}

// ErrCompacted means that a datastore has discarded the history that was asked for.
var ErrCompacted = errors.New("the datastore has compacted its history")

// Listing names keys, without their values.
type Listing struct {
	// Revisions has the revision at which each key last changed.
	Revisions map[string]int64
	// Through is a revision up to which the listing misses no change. Pass it to the next call of ListSince.
	Through int64
}

// Version is a key as it was at the revision that changed it.
type Version struct {
	Key      string
	Revision int64
}

// Change is what happened to a key at a revision.
type Change struct {
	Entry
	Revision int64
	Deleted  bool
}

// EntriesOf returns a stream of the given entries.
func EntriesOf(entries ...Entry) Entries {
	return func(yield func(Entry, error) bool) {
		for _, entry := range entries {
			if !yield(entry, nil) {
				return
			}
		}
	}
}
