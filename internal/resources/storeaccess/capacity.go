package storeaccess

import (
	"context"

	"tenon.dev/tenon/internal/datastore/etcd"
)

// sqlCapacity is assumed for a SQL server, which doesn't tell a client how much it can store.
const sqlCapacity = 8 << 30

// Capacity asks the datastore how many bytes it can store.
func (a Access) Capacity(ctx context.Context) (int64, error) {
	store, isEtcd := a.Store.(*etcd.Store)
	if !isEtcd {
		return sqlCapacity, nil
	}
	if err := a.Ping(ctx); err != nil {
		return 0, err
	}
	urls := a.Settings.EtcdURLs()
	if a.DataStore.Spec.Managed != nil {
		// The Service leads to any one member, and the members' quotas differ while a new size rolls out.
		members, err := store.Members(ctx)
		if err != nil {
			return 0, err
		}
		for _, member := range members {
			if member.ClientURL != "" {
				urls = append(urls, member.ClientURL)
			}
		}
	}
	return store.Capacity(ctx, urls)
}
