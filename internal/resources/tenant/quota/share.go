package quota

import (
	"cmp"
	"strconv"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/meter"
	"tenon.dev/tenon/internal/utilities"
)

const (
	// sharesPerStore is how many tenants at the default quota add up to a DataStore's capacity.
	sharesPerStore = 8
	// smallestQuota is also the least that the API accepts. It leaves room for the objects that Kubernetes itself creates.
	smallestQuota = 4 << 20
	// historySeconds is the longest that a managed etcd keeps a write in its history.
	historySeconds = 600
	// slowestWriteRate is in bytes a second.
	slowestWriteRate = 64 << 10
)

// Share is what a tenant may do in one DataStore, and how much it stores there. All sizes are in bytes.
type Share struct {
	dataStore string
	capacity  int64
	// explicit is the quota that a user has set, or zero.
	explicit int64
	// quota is zero while the tenant has none.
	quota int64
	// ceiling is the size above which the operator revokes writes, or zero.
	ceiling int64
	// writeRate is in bytes a second. explicitRate is the rate that a user has set, or zero.
	writeRate, explicitRate int64

	reading meter.Reading
	// hasProxy is set if all of the tenant's pods have the storage proxy.
	hasProxy bool
	readOnly bool
}

// newShare gives the tenant a default write rate of an eighth of the capacity between two compactions, whatever its quota is.
// The proxy allows that rate for each of three kinds of write, so one tenant's data and history stay within 70% of the capacity.
func newShare(tenant tenant, store *v1alpha1.DataStore, isMain bool, capacity int64) Share {
	share := Share{dataStore: store.Name, capacity: capacity, explicit: explicitQuota(tenant, store, isMain)}
	share.quota = share.quotaWith(0)
	if rate := tenant.Spec.Storage.WriteBytesPerSecond; isMain && rate != nil {
		share.explicitRate = rate.Value()
	}
	share.writeRate = cmp.Or(share.explicitRate, max(capacity/sharesPerStore/historySeconds, slowestWriteRate))
	return share
}

func (s Share) defaultQuota() int64 {
	return max(s.capacity/sharesPerStore/mebibyte*mebibyte, smallestQuota)
}

// quotaWith returns the quota for a floor. A floor counts only while no user has set a quota.
func (s Share) quotaWith(floor int64) int64 { return cmp.Or(s.explicit, max(s.defaultQuota(), floor)) }

// within returns the share under an allowance. Until an allowance has a quota, nothing says that the data fits the default one.
func (s Share) within(allowance datastore.Allowance) Share {
	s.quota, s.ceiling, s.readOnly = s.explicit, allowance.Ceiling, allowance.ReadOnly
	if allowance.Quota > 0 {
		s.quota = s.quotaWith(allowance.Floor)
	}
	return s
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

// explicitChecksum changes when a user sets, changes or removes a quota or a write rate.
func explicitChecksum(shares []Share) string {
	var quotas []string
	for _, share := range shares {
		quotas = append(quotas, strconv.FormatInt(share.explicit, 10), strconv.FormatInt(share.explicitRate, 10))
	}
	return utilities.Checksum(quotas...)
}
