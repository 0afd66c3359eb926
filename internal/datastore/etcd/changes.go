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

// Revision implements datastore.SchemaKeyspace.
func (k keyspace) Revision(ctx context.Context) (int64, error) {
	if err := k.store.Ping(ctx); err != nil {
		return 0, err
	}
	found, err := k.get(ctx, k.root, clientv3.WithCountOnly())
	if err != nil {
		return 0, err
	}
	return found.Header.Revision, nil
}

// List implements datastore.SchemaKeyspace. Each page is read at the latest revision.
func (k keyspace) List(ctx context.Context) (datastore.Listing, error) {
	listing := datastore.Listing{Revisions: map[string]int64{}}
	for from, end := k.root, clientv3.GetPrefixRangeEnd(k.root); ; {
		page, err := k.get(ctx, from, clientv3.WithRange(end), clientv3.WithKeysOnly(), clientv3.WithLimit(keysPerPage))
		if err != nil {
			return listing, err
		}
		listing.Through = cmp.Or(listing.Through, page.Header.Revision)
		for _, stored := range page.Kvs {
			listing.Revisions[strings.TrimPrefix(string(stored.Key), k.root)] = stored.ModRevision
		}
		if !page.More {
			return listing, nil
		}
		from = string(page.Kvs[len(page.Kvs)-1].Key) + "\x00"
	}
}

// ListSince implements datastore.SchemaKeyspace. It watches the schema until etcd has sent every event up to its current revision.
func (k keyspace) ListSince(ctx context.Context, revision int64) (datastore.Listing, error) {
	current, err := k.Revision(ctx)
	listing := datastore.Listing{Revisions: map[string]int64{}, Through: current}
	if err != nil || current <= revision {
		return listing, err
	}
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	silence := time.AfterFunc(requestTimeout, cancel)
	defer silence.Stop()
	// The watch begins one revision early, because some releases lose a deletion at the revision that they were compacted to.
	responses := k.store.client.Watch(ctx, k.root, clientv3.WithPrefix(), clientv3.WithRev(revision))
	// etcd ignores a request for progress while a watch is behind.
	askAgain := time.NewTicker(10 * time.Millisecond)
	defer askAgain.Stop()
	for reached := revision; reached < current; {
		select {
		case <-askAgain.C:
			if err := k.store.client.RequestProgress(ctx); err != nil {
				return listing, fmt.Errorf("watching the keys under %s: %w", k.root, err)
			}
		case response, open := <-responses:
			if errors.Is(response.Err(), rpctypes.ErrCompacted) {
				return listing, datastore.ErrCompacted
			} else if !open || response.Err() != nil {
				cause := cmp.Or(response.Err(), errors.New("the watch has ended"))
				return listing, fmt.Errorf("watching the keys under %s: %w", k.root, cause)
			}
			silence.Reset(requestTimeout)
			for _, event := range response.Events {
				reached = event.Kv.ModRevision
				listing.Revisions[strings.TrimPrefix(string(event.Kv.Key), k.root)] = reached
			}
			if response.IsProgressNotify() {
				reached = response.Header.Revision
			}
		}
	}
	return listing, nil
}

// Read implements datastore.SchemaKeyspace. It returns the latest version of each key.
func (k keyspace) Read(ctx context.Context, versions []datastore.Version) ([]datastore.Change, error) {
	reads := make([]clientv3.Op, len(versions))
	for i, version := range versions {
		reads[i] = clientv3.OpGet(k.root + version.Key)
	}
	answer, err := send(ctx, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return k.store.client.Txn(ctx).Then(reads...).Commit()
	})
	if err != nil {
		return nil, fmt.Errorf("reading the keys under %s: %w", k.root, err)
	}
	changes, ttls := make([]datastore.Change, len(versions)), map[int64]int64{}
	for i, version := range versions {
		found := answer.Responses[i].GetResponseRange().Kvs
		changes[i] = datastore.Change{Entry: datastore.Entry{Key: version.Key}, Revision: version.Revision, Deleted: len(found) == 0}
		if len(found) > 0 {
			changes[i].Value, changes[i].Revision = found[0].Value, found[0].ModRevision
			if changes[i].TTL, err = k.ttlOf(ctx, found[0].Lease, ttls); err != nil {
				return nil, err
			}
		}
	}
	return changes, nil
}

// Apply implements datastore.SchemaKeyspace.
func (k keyspace) Apply(ctx context.Context, deletions []string, entries []datastore.Entry) error {
	for keys := range slices.Chunk(deletions, datastore.MaxBatchEntries) {
		deletes := make([]clientv3.Op, len(keys))
		for i, key := range keys {
			deletes[i] = clientv3.OpDelete(k.root + key)
		}
		if err := k.commit(ctx, deletes...); err != nil {
			return err
		}
	}
	return k.put(ctx, datastore.EntriesOf(entries...))
}
