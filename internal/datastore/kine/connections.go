package kine

import (
	"context"
	"fmt"
	"slices"

	"tenon.dev/tenon/internal/datastore"
)

var _ datastore.ConnectionLimiter = (*Store)(nil)

// MaxConnections implements datastore.ConnectionLimiter.
func (s *Store) MaxConnections(ctx context.Context) (limit int, _ error) {
	if err := s.server.QueryRowContext(ctx, s.dialect.SelectMaxConnections()).Scan(&limit); err != nil {
		return 0, fmt.Errorf("reading the server's limit on connections: %w", err)
	}
	return limit, nil
}

// ReserveConnections implements datastore.ConnectionLimiter.
func (s *Store) ReserveConnections(ctx context.Context, record *datastore.Record, connections, limit int) error {
	s.reserving.Lock()
	defer s.reserving.Unlock()
	records, err := s.Records(ctx)
	if err != nil {
		return err
	}
	others := slices.DeleteFunc(records, func(other *datastore.Record) bool { return other.Schema == record.Schema })
	if needed := datastore.ConnectionsNeeded(append(others, &datastore.Record{Connections: connections})); needed > limit {
		return &datastore.NoConnectionsError{Needed: needed, Limit: limit}
	}
	record.Connections = connections
	return s.SaveRecord(ctx, record)
}

// LoginLimit implements datastore.ConnectionLimiter.
func (s *Store) LoginLimit(ctx context.Context, login string) (int, error) {
	limits, err := Column[int](ctx, s.server, s.dialect.SelectUserLimit(), login)
	if err != nil {
		return 0, fmt.Errorf("reading the connection limit of user %s: %w", login, err)
	}
	return slices.Max(append(limits, 0)), nil
}

// LimitLogin implements datastore.ConnectionLimiter.
func (s *Store) LimitLogin(ctx context.Context, login string, connections int) error {
	if err := s.dialect.LimitUser(ctx, s.server, login, connections); err != nil {
		return fmt.Errorf("limiting the connections of user %s: %w", login, err)
	}
	return nil
}
