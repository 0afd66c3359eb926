package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/api/v1alpha1"

	"tenon.dev/tenon/internal/datastore"
)

// Tenon's own keys don't start with a slash, so they are outside every schema.
const (
	recordPrefix   = "tenon.dev/schemas/"
	usernamePrefix = "tenon.dev/usernames/"
)

// keyPrefix returns the prefix of a schema's keys. The final slash stops schema t1 from covering the keys of schema t10.
func keyPrefix(schema string) string { return datastore.EtcdPrefix(v1alpha1.DriverEtcd, schema) + "/" }

// Record implements datastore.Store.
func (s *Store) Record(ctx context.Context, schema string) (*datastore.Record, error) {
	found, err := s.client.Get(ctx, recordPrefix+schema)
	if err != nil {
		return nil, fmt.Errorf("reading the ownership record of schema %s: %w", schema, err)
	}
	if len(found.Kvs) == 0 {
		return nil, nil
	}
	return decodeRecord(found.Kvs[0])
}

// Records implements datastore.Store.
func (s *Store) Records(ctx context.Context) (records []*datastore.Record, _ error) {
	found, err := s.client.Get(ctx, recordPrefix, clientv3.WithPrefix())
	if err != nil {
		return nil, fmt.Errorf("listing the ownership records: %w", err)
	}
	for _, stored := range found.Kvs {
		if record, err := decodeRecord(stored); err == nil {
			records = append(records, record)
		}
	}
	return records, nil
}

func decodeRecord(stored *mvccpb.KeyValue) (*datastore.Record, error) {
	record, err := datastore.ParseRecord(strings.TrimPrefix(string(stored.Key), recordPrefix), stored.Value)
	if err != nil {
		return nil, err
	}
	record.Stored = datastore.StoredState{Revision: stored.ModRevision, Username: record.Username}
	return record, nil
}

// SaveRecord implements datastore.Store.
func (s *Store) SaveRecord(ctx context.Context, record *datastore.Record) error {
	encoded, err := record.Encode()
	if err != nil {
		return err
	}
	usernameKey := usernamePrefix + record.Username
	conditions := []clientv3.Cmp{recordUnchanged(record)}
	writes := []clientv3.Op{clientv3.OpPut(recordPrefix+record.Schema, string(encoded))}
	if record.Username != record.Stored.Username {
		conditions = append(conditions, clientv3.Compare(clientv3.CreateRevision(usernameKey), "=", 0))
		writes = append(writes, clientv3.OpPut(usernameKey, record.Schema), clientv3.OpDelete(usernamePrefix+record.Stored.Username))
	}
	answer, err := s.client.Txn(ctx).If(conditions...).Then(writes...).Else(clientv3.OpGet(usernameKey)).Commit()
	if err != nil {
		return fmt.Errorf("writing the ownership record of schema %s: %w", record.Schema, err)
	}
	if !answer.Succeeded {
		reservation := answer.Responses[0].GetResponseRange().Kvs
		if len(reservation) > 0 && string(reservation[0].Value) != record.Schema {
			return datastore.ErrUsernameTaken
		}
		return datastore.ErrRaced
	}
	record.Stored = datastore.StoredState{Revision: answer.Header.Revision, Username: record.Username}
	return nil
}

func recordUnchanged(record *datastore.Record) clientv3.Cmp {
	return clientv3.Compare(clientv3.ModRevision(recordPrefix+record.Schema), "=", record.Stored.Revision)
}

// HasData implements datastore.Store.
func (s *Store) HasData(ctx context.Context, schema string) (bool, error) {
	found, err := s.client.Get(ctx, keyPrefix(schema), clientv3.WithPrefix(), clientv3.WithKeysOnly(), clientv3.WithLimit(1))
	if err != nil {
		return false, fmt.Errorf("looking for data in schema %s: %w", schema, err)
	}
	return len(found.Kvs) > 0, nil
}

// Erase implements datastore.Store.
func (s *Store) Erase(ctx context.Context, record *datastore.Record) error {
	if err := s.dropAccess(ctx, record); err != nil {
		return err
	}
	if err := s.dropPreviousLogin(ctx, record); err != nil {
		return err
	}
	if err := s.writeIfUnchanged(ctx, record, clientv3.OpDelete(keyPrefix(record.Schema), clientv3.WithPrefix())); err != nil {
		return err
	}
	remains, err := s.HasData(ctx, record.Schema)
	if err != nil {
		return err
	}
	if remains {
		return fmt.Errorf("schema %s has data again just after it was erased: stop the client that still writes to it", record.Schema)
	}
	recordErasure, err := putErasure(record)
	if err != nil {
		return err
	}
	deletions := recordDeletions(record)
	if err := s.writeIfUnchanged(ctx, record, append(deletions, recordErasure)...); !errors.Is(err, rpctypes.ErrNoSpace) {
		return err
	}
	// A full etcd accepts only deletions, so the Erasure can't be written. Compacting removes the erased data from the history,
	// which makes the Erasure unnecessary and also frees space.
	if err := s.compactAll(ctx); err != nil {
		return err
	}
	return s.writeIfUnchanged(ctx, record, deletions...)
}

// writeIfUnchanged writes only if the stored record is still the one that was read.
// This protects a schema that another tenant has adopted in the meantime.
func (s *Store) writeIfUnchanged(ctx context.Context, record *datastore.Record, writes ...clientv3.Op) error {
	answer, err := s.client.Txn(ctx).If(recordUnchanged(record)).Then(writes...).Commit()
	if err != nil {
		return fmt.Errorf("removing schema %s: %w", record.Schema, err)
	}
	if !answer.Succeeded {
		return datastore.ErrRaced
	}
	return nil
}
