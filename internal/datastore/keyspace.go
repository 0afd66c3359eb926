package datastore

import (
	"context"
	"errors"
	"iter"
)

// Keyspace is one tenant's data, accessed with that tenant's own login. Tenon never reads or writes this data as the
// administrator, because the owner of a SQL table can make whoever reads the table run code.
type Keyspace interface {
	// Scan yields a consistent snapshot of the keys that start with a prefix. Only one page of them is in memory at a time.
	Scan(ctx context.Context, prefix string) Entries
	// Replace deletes every key and then writes the entries. The tenant's API servers must be stopped.
	// Before they start again, the ownership record needs new [Revisions].
	Replace(ctx context.Context, entries Entries) error
	// Close closes the connection.
	Close()
}

// Entry is one of a tenant's keys, with its value.
type Entry struct {
	// Key omits the schema's prefix, so it is the same in every datastore.
	Key   string `json:"key"`
	Value []byte `json:"value"`
	// TTL is the full duration of the key's lease in seconds, not the time that remains. It is zero if the key has no lease.
	TTL int64 `json:"ttl,omitempty"`
}

// Entries is a stream of entries, which ends at its first error.
type Entries = iter.Seq2[Entry, error]

// Stream returns the entries that produce passes to push, followed by the error that produce returns, if there is one.
// When the reader stops early, push returns an error, which produce must return.
func Stream(produce func(push func(Entry) error) error) Entries {
	return func(yield func(Entry, error) bool) {
		errStopped := errors.New("the reader has stopped")
		err := produce(func(entry Entry) error {
			if !yield(entry, nil) {
				return errStopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(Entry{}, err)
		}
	}
}

// MaxBatchEntries is how many operations etcd allows in one transaction by default.
const MaxBatchEntries = 128

// WriteInBatches passes the entries to write in batches that are small enough for one etcd request.
// An entry that exceeds the size limit by itself gets a batch of its own.
func WriteInBatches(entries Entries, write func([]Entry) error) error {
	const maxBytes = 1 << 20
	var (
		batch     []Entry
		batchSize int
	)
	for entry, err := range entries {
		if err != nil {
			return err
		}
		entrySize := len(entry.Key) + len(entry.Value)
		if len(batch) == MaxBatchEntries || len(batch) > 0 && batchSize+entrySize > maxBytes {
			if err := write(batch); err != nil {
				return err
			}
			batch, batchSize = nil, 0
		}
		batch = append(batch, entry)
		batchSize += entrySize
	}
	if len(batch) == 0 {
		return nil
	}
	return write(batch)
}
