package etcd

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// defaultQuota is etcd's default for --quota-backend-bytes. Releases before 3.6 don't report their quota.
	defaultQuota = 2 << 30
	// largestQuota is the most that etcd recommends. It stands in for a quota that is turned off.
	largestQuota = 8 << 30
)

// Capacity returns the smallest quota among the members at these URLs, because one full member makes etcd refuse all writes.
// It leaves out members that don't answer, and fails only if none does.
func (s *Store) Capacity(ctx context.Context, urls []string) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	quotas, failures := make([]int64, len(urls)), make([]error, len(urls))
	var requests sync.WaitGroup
	for i, url := range urls {
		requests.Go(func() {
			switch status, err := s.client.Status(ctx, url); {
			case err != nil:
				failures[i] = err
			case status.DbSizeQuota == 0:
				quotas[i] = defaultQuota
			case status.DbSizeQuota < 0:
				quotas[i] = largestQuota
			default:
				quotas[i] = status.DbSizeQuota
			}
		})
	}
	requests.Wait()
	if quotas = slices.DeleteFunc(quotas, func(quota int64) bool { return quota == 0 }); len(quotas) == 0 {
		return 0, fmt.Errorf("asking etcd for its quota: %w", failures[0])
	}
	return slices.Min(quotas), nil
}
