package datastore

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"iter"
)

// Entry is one of a tenant's keys.
type Entry struct {
	// Key is without the schema's prefix, and so the same in every database.
	Key   string `json:"key"`
	Value []byte `json:"value"`
	// TTL is the whole time of the key's lease in seconds, or zero.
	TTL int64 `json:"ttl,omitempty"`
}

// Entries is a stream of them, which ends at its first error.
type Entries = iter.Seq2[Entry, error]

// Keyspace is one tenant's data, as its own login sees it. Nothing reads or writes that as an administrator:
// on SQL, the owner of a table can have its reader run code.
type Keyspace interface {
	// Scan yields the keys that start with a prefix, as they were at one moment. It holds only a page at a time.
	Scan(ctx context.Context, prefix string) Entries
	// Replace makes the entries all that there is. No API server may be running.
	// On SQL, revisions then go on from above any that a client may have seen; etcd's can't be raised.
	Replace(ctx context.Context, entries Entries) error
	// Close ends the connection.
	Close()
}

// OpenKeyspace doesn't wait for the network.
func OpenKeyspace(settings Settings, schema string, dial Dialer) (Keyspace, error) {
	if settings.Driver.SQL() {
		dialect := dialectOf(settings.Driver)
		db, err := dialect.open(settings, schema, dial)
		return kineTable{dialect, db}, err
	}
	etcd, err := OpenEtcd(settings, dial)
	return etcdRange{etcd, keysOf(schema)}, err
}

// Digest sums up entries in whatever order they come. It only counts those with a lease, which may expire at any time.
type Digest struct {
	Keys, Leased int
	Bytes        int64
	sum          [sha256.Size]byte
}

// Add takes one in.
func (d *Digest) Add(entry Entry) {
	d.Keys++
	if d.Bytes += int64(len(entry.Value)); entry.TTL > 0 {
		d.Leased++
		return
	}
	value := sha256.Sum256(entry.Value)
	both := sha256.Sum256(append(value[:], entry.Key...))
	subtle.XORBytes(d.sum[:], d.sum[:], both[:])
}

// Sum is equal for two sets of entries only if those without a lease are.
func (d *Digest) Sum() string { return fmt.Sprintf("%d:%x", d.Keys-d.Leased, d.sum) }

// DigestOf reads entries to their end.
func DigestOf(entries Entries) (digest Digest, _ error) {
	for entry, err := range entries {
		if err != nil {
			return digest, err
		}
		digest.Add(entry)
	}
	return digest, nil
}

// Verify reads a keyspace back.
func Verify(ctx context.Context, keyspace Keyspace, want Digest) error {
	found, err := DigestOf(keyspace.Scan(ctx, ""))
	if err == nil && found.Sum() != want.Sum() {
		return fmt.Errorf("the copy differs from its source: it has %d lasting keys, and the source %d", found.Keys-found.Leased, want.Keys-want.Leased)
	}
	return err
}

// stream turns a function that pushes entries into Entries. Push returns an error that is to be passed up.
func stream(produce func(push func(Entry) error) error) Entries {
	return func(yield func(Entry, error) bool) {
		enough := errors.New("the reader has stopped")
		err := produce(func(entry Entry) error {
			if !yield(entry, nil) {
				return enough
			}
			return nil
		})
		if err != nil && !errors.Is(err, enough) {
			yield(Entry{}, err)
		}
	}
}

// inBatches keeps each within what etcd takes in one request. A large entry goes alone.
func inBatches(entries Entries, write func([]Entry) error) error {
	const maxEntries, maxBytes = 128, 1 << 20
	var (
		batch []Entry
		size  int
	)
	for entry, err := range entries {
		if err != nil {
			return err
		}
		own := len(entry.Key) + len(entry.Value)
		if len(batch) == maxEntries || len(batch) > 0 && size+own > maxBytes {
			if err := write(batch); err != nil {
				return err
			}
			batch, size = nil, 0
		}
		batch, size = append(batch, entry), size+own
	}
	if len(batch) == 0 {
		return nil
	}
	return write(batch)
}
