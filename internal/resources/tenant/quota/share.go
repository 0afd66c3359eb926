package quota

import (
	"cmp"
	"strconv"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/storageproxy/limits"
	"tenon.dev/tenon/internal/utilities"
)

const (
	// sharesPerStore is how many tenants at the default quota add up to a DataStore's capacity.
	sharesPerStore = 8
	// smallestQuota is also the least that the API accepts. A tenant stores about 1 MiB before its first user arrives.
	smallestQuota = 4 << 20
	// historySeconds is the longest that a managed etcd keeps a write in its history.
	historySeconds = 600
	// slowestWriteRate is in bytes a second.
	slowestWriteRate = 64 << 10
)

// Share is what a tenant may do in one DataStore. All sizes are in bytes.
type Share struct {
	limits.Limits
	DataStore string

	// explicit is the quota that a user has set, or zero.
	explicit int64
}

// newShare gives the tenant a write rate that keeps its history within an eighth of the capacity, whatever its quota is.
func newShare(tenant tenant, store *v1alpha1.DataStore, isMain bool, capacity int64) Share {
	share := Share{DataStore: store.Name, explicit: explicitQuota(tenant, store, isMain)}
	share.QuotaBytes = cmp.Or(share.explicit, max(capacity/sharesPerStore, smallestQuota))
	share.WriteBytesPerSecond = max(capacity/sharesPerStore/historySeconds, slowestWriteRate)
	return share
}

// explicitChecksum changes when a user sets, changes or removes a quota.
func explicitChecksum(shares []Share) string {
	var quotas []string
	for _, share := range shares {
		quotas = append(quotas, strconv.FormatInt(share.explicit, 10))
	}
	return utilities.Checksum(quotas...)
}

// explicitQuota returns the quota that a user has set for a tenant in a DataStore, or zero.
func explicitQuota(tenant tenant, store *v1alpha1.DataStore, isMain bool) int64 {
	switch {
	case isMain && tenant.Spec.Storage.Quota != nil:
		return tenant.Spec.Storage.Quota.Value()
	case store.Spec.TenantQuota != nil:
		return store.Spec.TenantQuota.Value()
	}
	return 0
}
