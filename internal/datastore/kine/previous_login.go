package kine

import (
	"context"
	"fmt"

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

func (s *Store) dropPreviousLogin(ctx context.Context, record *datastore.Record) error {
	if record.PreviousLogin == "" {
		return nil
	}
	if err := s.dialect.DropPreviousLogin(ctx, s, record); err != nil {
		return fmt.Errorf("deleting user %s: %w", record.PreviousLogin, err)
	}
	return nil
}

// HandBack implements datastore.Store.
func (s *Store) HandBack(ctx context.Context, record *datastore.Record) error {
	if err := s.Revoke(ctx, record); err != nil {
		return err
	}
	if err := s.dialect.HandBack(ctx, s, record); err != nil {
		return fmt.Errorf("giving database %s back to user %s: %w", record.Schema, record.PreviousLogin, err)
	}
	return s.deleteRecord(ctx, record)
}
