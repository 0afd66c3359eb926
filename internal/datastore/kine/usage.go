package kine

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

var _ datastore.UsagePoller = (*Store)(nil)

// PollUsage implements datastore.UsagePoller. The server adds up the lengths, so no value is sent to the operator.
func (s *Store) PollUsage(
	ctx context.Context, schema string, login datastore.Credential, writtenAfter int64,
) (usage datastore.Usage, _ error) {
	// The slash at the end of keyPrefix is not part of the API server's prefix.
	sum := "SELECT COALESCE(SUM(OCTET_LENGTH(name) - " + strconv.Itoa(len(keyPrefix)-1) + " + COALESCE(OCTET_LENGTH(value), 0)), 0) " +
		"FROM kine k WHERE name >= ? AND name < ? AND deleted = 0 AND "
	end := clientv3.GetPrefixRangeEnd(keyPrefix)
	err := s.AsLogin(login, schema, func(db *sql.DB) error {
		if err := db.QueryRowContext(ctx, "SELECT COALESCE(MAX(id), 0) FROM kine").Scan(&usage.Revision); err != nil {
			return err
		}
		live := sum + "NOT EXISTS (SELECT 1 FROM kine later WHERE later.name = k.name AND later.id > k.id)"
		if err := db.QueryRowContext(ctx, s.dialect.Bind(live), keyPrefix, end).Scan(&usage.Size); err != nil || writtenAfter == 0 {
			return err
		}
		written := s.dialect.Bind(sum + "id > ? AND id <= ?")
		return db.QueryRowContext(ctx, written, keyPrefix, end, writtenAfter, usage.Revision).Scan(&usage.Written)
	})
	if err != nil {
		return usage, fmt.Errorf("measuring kine's table in database %s: %w", schema, err)
	}
	return usage, nil
}
