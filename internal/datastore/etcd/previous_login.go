package etcd

import (
	"context"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

// RevokePreviousLogin implements datastore.Store.
func (s *Store) RevokePreviousLogin(ctx context.Context, record *datastore.Record) error {
	if err := s.dropPreviousLogin(ctx, record); err != nil {
		return err
	}
	record.PreviousLogin = ""
	return s.SaveRecord(ctx, record)
}

// dropPreviousLogin also deletes the role that has the schema's name, through which Kamaji gives its user access.
func (s *Store) dropPreviousLogin(ctx context.Context, record *datastore.Record) error {
	if record.PreviousLogin == "" {
		return nil
	}
	if err := s.dropUsers(ctx, []string{record.PreviousLogin}); err != nil || record.Schema == datastore.RootUser {
		return err
	}
	return s.dropRole(ctx, record.Schema)
}

// HandBack implements datastore.Store.
func (s *Store) HandBack(ctx context.Context, record *datastore.Record) error {
	if err := s.dropAccess(ctx, record); err != nil {
		return err
	}
	return s.writeIfUnchanged(ctx, record, recordDeletions(record)...)
}

// recordDeletions delete an ownership record, and the reservation of its username.
func recordDeletions(record *datastore.Record) []clientv3.Op {
	return []clientv3.Op{clientv3.OpDelete(recordPrefix + record.Schema), clientv3.OpDelete(usernamePrefix + record.Stored.Username)}
}
