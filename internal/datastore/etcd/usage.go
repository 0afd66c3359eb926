package etcd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"tenon.dev/tenon/internal/datastore"
)

// These bound the operator's memory, however large a tenant's objects are.
const (
	usageAnswerBytes   = 16 << 20
	usageKeysPerPage   = 5000
	usageValuesPerPage = 128
)

var _ datastore.UsageWatcher = (*Store)(nil)

// splitKey returns the schema of a key, and the key's length without the API server's prefix.
func splitKey(key []byte) (schema []byte, length int64) {
	schema, rest, _ := bytes.Cut(bytes.TrimPrefix(key, []byte("/")), []byte("/"))
	return schema, int64(len("/") + len(rest))
}

func sizeOf(stored *mvccpb.KeyValue) int64 {
	_, keyLength := splitKey(stored.Key)
	return keyLength + int64(len(stored.Value))
}

// readBounded fails with the code ResourceExhausted if the answer is larger than usageAnswerBytes.
func (s *Store) readBounded(ctx context.Context, request *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), requestTimeout)
	defer cancel()
	return etcdserverpb.NewKVClient(s.client.ActiveConnection()).Range(ctx, request, grpc.MaxCallRecvMsgSize(usageAnswerBytes))
}

// Position implements datastore.UsageWatcher.
func (s *Store) Position(ctx context.Context) (datastore.Position, error) {
	answer, err := s.readBounded(ctx, &etcdserverpb.RangeRequest{Key: []byte(recordPrefix)})
	if err != nil {
		return datastore.Position{}, fmt.Errorf("asking etcd for its revision: %w", err)
	}
	return datastore.Position{Cluster: answer.Header.ClusterId, Revision: answer.Header.Revision}, nil
}

// ScanUsage implements datastore.UsageWatcher. Like a Keyspace, it lists the keys first, and then reads small ranges with exact bounds.
func (s *Store) ScanUsage(ctx context.Context, schema string) (usage datastore.Usage, _ error) {
	from, end := []byte(keyPrefix(schema)), []byte(clientv3.GetPrefixRangeEnd(keyPrefix(schema)))
	for {
		listed, err := s.readBounded(ctx, &etcdserverpb.RangeRequest{
			Key: from, RangeEnd: end, Revision: usage.Revision, KeysOnly: true, Limit: usageKeysPerPage,
		})
		if err != nil {
			return usage, fmt.Errorf("listing the keys of schema %s: %w", schema, err)
		}
		usage.Revision = cmp.Or(usage.Revision, listed.Header.Revision)
		size, err := s.sumValues(ctx, listed.Kvs, usage.Revision)
		if err != nil {
			return usage, fmt.Errorf("reading the keys of schema %s: %w", schema, err)
		}
		if usage.Size += size; !listed.More {
			return usage, nil
		}
		from = keyAfter(listed.Kvs)
	}
}

// sumValues returns the size of adjacent keys with their values. It reads fewer at a time while the values are large.
func (s *Store) sumValues(ctx context.Context, keys []*mvccpb.KeyValue, revision int64) (size int64, _ error) {
	for count := usageValuesPerPage; len(keys) > 0; {
		count = min(count, len(keys))
		page, err := s.readBounded(ctx, &etcdserverpb.RangeRequest{Key: keys[0].Key, RangeEnd: keyAfter(keys[:count]), Revision: revision})
		if status.Code(err) == codes.ResourceExhausted && count > 1 {
			count = max(count/8, 1)
			continue
		} else if err != nil {
			return 0, err
		}
		var pageSize int64
		for _, stored := range page.Kvs {
			pageSize += sizeOf(stored)
		}
		size, keys = size+pageSize, keys[count:]
		if pageSize < usageAnswerBytes/4 {
			count = min(2*count, usageValuesPerPage)
		}
	}
	return size, nil
}

func keyAfter(keys []*mvccpb.KeyValue) []byte { return append(bytes.Clone(keys[len(keys)-1].Key), 0) }

// WatchUsage implements datastore.UsageWatcher. It uses gRPC directly, because etcd's client joins the fragments of an answer
// in memory. An answer to a watch that has fallen behind can hold the values of a thousand writes.
func (s *Store) WatchUsage(ctx context.Context, after int64, report func([]datastore.UsageChange, int64)) error {
	ctx, cancel := context.WithCancel(clientv3.WithRequireLeader(ctx))
	defer cancel()
	stream, err := etcdserverpb.NewWatchClient(s.client.ActiveConnection()).Watch(ctx, grpc.MaxCallRecvMsgSize(2*usageAnswerBytes))
	if err != nil {
		return err
	}
	err = stream.Send(&etcdserverpb.WatchRequest{RequestUnion: &etcdserverpb.WatchRequest_CreateRequest{
		CreateRequest: &etcdserverpb.WatchCreateRequest{
			Key: []byte("/"), RangeEnd: []byte(clientv3.GetPrefixRangeEnd("/")), StartRevision: after + 1, PrevKv: true, Fragment: true,
		},
	}})
	if err != nil {
		return err
	}
	var changes []datastore.UsageChange
	for {
		answer, err := stream.Recv()
		switch {
		case err != nil:
			return err
		case answer.CompactRevision != 0:
			return datastore.ErrCompacted
		case answer.Canceled:
			return errors.New("etcd has cancelled the watch: " + answer.CancelReason)
		}
		for _, event := range answer.Events {
			changes = append(changes, usageChange(event))
		}
		// A fragment may end within a revision.
		if !answer.Fragment && len(changes) > 0 {
			report(changes, changes[len(changes)-1].Revision)
			changes = nil
		}
	}
}

func usageChange(event *mvccpb.Event) datastore.UsageChange {
	schema, _ := splitKey(event.Kv.Key)
	change := datastore.UsageChange{Schema: string(schema), Revision: event.Kv.ModRevision}
	if event.Type == clientv3.EventTypePut {
		change.Growth, change.Written = sizeOf(event.Kv), sizeOf(event.Kv)
	}
	if event.PrevKv != nil {
		change.Growth -= sizeOf(event.PrevKv)
	} else {
		change.GrowthUnknown = event.Kv.CreateRevision != event.Kv.ModRevision
	}
	return change
}
