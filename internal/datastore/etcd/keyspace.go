package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

// For each page of a range, etcd counts all the keys that remain, so many small pages of a large range are slow.
// Scan therefore lists the keys in large pages, and then reads the values in small ranges with exact bounds.
const (
	keysPerPage   = 5000
	valuesPerPage = 64
	// requestTimeout limits each request of a keyspace. Without it, etcd's client would wait for a connection forever.
	requestTimeout = 30 * time.Second
)

// keyspace is a datastore.Keyspace over the keys of one schema.
type keyspace struct {
	store *Store
	// root is the prefix of all the schema's keys.
	root string
}

// OpenKeyspace prepares a connection to one schema. It doesn't wait for the network.
func OpenKeyspace(settings datastore.Settings, schema string, dial datastore.Dialer) (datastore.SchemaKeyspace, error) {
	store, err := Open(settings, dial)
	if err != nil {
		return nil, err
	}
	return keyspace{store: store, root: keyPrefix(schema)}, nil
}

// Close implements datastore.Keyspace.
func (k keyspace) Close() { k.store.Close() }

// send makes a request with a timeout. etcd refuses the requests that are in flight when any tenant's login changes.
// Such a request has had no effect, so send repeats it.
func send[T any](ctx context.Context, request func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for {
		if answer, err := request(ctx); !errors.Is(err, rpctypes.ErrAuthOldRevision) {
			return answer, err
		}
	}
}

func (k keyspace) get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	found, err := send(ctx, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return k.store.client.Get(ctx, key, options...)
	})
	if errors.Is(err, rpctypes.ErrCompacted) {
		return nil, errors.New("etcd compacted its history before all keys were read: " +
			"try again over a faster connection, or make etcd retain its history for longer")
	} else if err != nil {
		return nil, fmt.Errorf("reading the keys under %s: %w", k.root, err)
	}
	return found, nil
}

// Scan implements datastore.Keyspace.
func (k keyspace) Scan(ctx context.Context, prefix string) datastore.Entries {
	return datastore.Stream(func(push func(datastore.Entry) error) error {
		if err := k.store.Ping(ctx); err != nil {
			return err
		}
		from := k.root + prefix
		end := clientv3.GetPrefixRangeEnd(from)
		ttls := map[int64]int64{}
		// The first request reads the latest revision, and all later requests read that same revision.
		var revision int64
		for {
			listed, err := k.get(ctx, from,
				clientv3.WithRange(end), clientv3.WithRev(revision), clientv3.WithKeysOnly(), clientv3.WithLimit(keysPerPage))
			if err != nil {
				return err
			}
			revision = cmp.Or(revision, listed.Header.Revision)
			for keys := range slices.Chunk(listed.Kvs, valuesPerPage) {
				from = string(keys[len(keys)-1].Key) + "\x00"
				page, err := k.get(ctx, string(keys[0].Key), clientv3.WithRange(from), clientv3.WithRev(revision))
				if err != nil {
					return err
				}
				for _, stored := range page.Kvs {
					ttl, err := k.ttlOf(ctx, stored.Lease, ttls)
					if err != nil {
						return err
					}
					key := strings.TrimPrefix(string(stored.Key), k.root)
					if err := push(datastore.Entry{Key: key, Value: stored.Value, TTL: ttl}); err != nil {
						return err
					}
				}
			}
			if !listed.More {
				return nil
			}
		}
	})
}

// ttlOf returns the duration that a lease was granted for, and caches it in known.
// For a lease that has expired since the scan began, it returns one second.
func (k keyspace) ttlOf(ctx context.Context, lease int64, known map[int64]int64) (int64, error) {
	if lease == 0 || known[lease] > 0 {
		return known[lease], nil
	}
	found, err := send(ctx, func(ctx context.Context) (*clientv3.LeaseTimeToLiveResponse, error) {
		return k.store.client.TimeToLive(ctx, clientv3.LeaseID(lease))
	})
	if err != nil {
		return 0, fmt.Errorf("reading a lease: %w", err)
	}
	known[lease] = max(found.GrantedTTL, 1)
	return known[lease], nil
}

// Replace implements datastore.Keyspace.
func (k keyspace) Replace(ctx context.Context, entries datastore.Entries) error {
	if err := k.store.Ping(ctx); err != nil {
		return err
	}
	if err := k.commit(ctx, clientv3.OpDelete(k.root, clientv3.WithPrefix())); err != nil {
		return err
	}
	return k.put(ctx, entries)
}

func (k keyspace) commit(ctx context.Context, writes ...clientv3.Op) error {
	_, err := send(ctx, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return k.store.client.Txn(ctx).Then(writes...).Commit()
	})
	if err != nil {
		return fmt.Errorf("writing the keys under %s: %w", k.root, err)
	}
	return nil
}

func (k keyspace) put(ctx context.Context, entries datastore.Entries) error {
	return datastore.WriteInBatches(entries, func(batch []datastore.Entry) error {
		// The entries of a batch that have the same TTL share one lease.
		leases := map[int64]clientv3.LeaseID{0: clientv3.NoLease}
		var puts []clientv3.Op
		for _, entry := range batch {
			if _, granted := leases[entry.TTL]; !granted {
				// The minimum of five seconds stops a lease from expiring before the transaction that uses it.
				lease, err := send(ctx, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
					return k.store.client.Grant(ctx, max(entry.TTL, 5))
				})
				if err != nil {
					return fmt.Errorf("creating a lease: %w", err)
				}
				leases[entry.TTL] = lease.ID
			}
			puts = append(puts, clientv3.OpPut(k.root+entry.Key, string(entry.Value), clientv3.WithLease(leases[entry.TTL])))
		}
		return k.commit(ctx, puts...)
	})
}
