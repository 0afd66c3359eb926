package quota

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

// CheckTarget stalls a migration that would take a tenant with room to a DataStore whose tenantQuota it has already reached.
// A floor would not help there, because it never overrides a quota that a user has set.
// A tenant that has not been measured may go, so that it can always leave a failing DataStore.
func CheckTarget(tenant tenant, shares []Share, target *v1alpha1.DataStore) error {
	if len(shares) == 0 || !shares[0].reading.Known {
		return nil
	}
	here, there := shares[0], Share{quota: explicitQuota(tenant, target, true)}
	if size := here.reading.Size; here.isFullAt(size) || !there.isFullAt(size) {
		return nil
	}
	return pipeline.Stall("QuotaTooSmall",
		"the tenant stays on DataStore %s, because its data would fill the quota of %s in DataStore %s: "+
			"set a larger spec.storage.quota, raise spec.tenantQuota of that DataStore, or delete objects",
		here.dataStore, quantity(there.quota), target.Name)
}

// SizeToMove returns how much a migration would copy, or zero if the tenant has not been measured.
func SizeToMove(shares []Share) int64 {
	if len(shares) == 0 {
		return 0
	}
	return shares[0].reading.Size
}

// CheckRoom stalls a migration that could fill an etcd, and so make all of its tenants read-only. A copy doesn't pass through a
// storage proxy. arriving is the size of all the copies to that etcd, including this one. A SQL server's capacity is not known.
func CheckRoom(target *v1alpha1.DataStore, arriving int64) error {
	capacity, used := target.Status.Capacity, ptr.Deref(target.Status.Used, resource.Quantity{})
	if target.Spec.Driver.SQL() || capacity == nil || arriving == 0 {
		return nil
	}
	// The last third is for etcd's own overhead, and for the tenants' history.
	if room := max(capacity.Value()*2/3-used.Value(), 0); arriving > room {
		return pipeline.Stall("TargetTooSmall",
			"the tenant stays where it is, because DataStore %s has room for %s, and %s would be copied to it: "+
				"grow that DataStore, choose another, or delete objects", target.Name, quantity(room), quantity(arriving))
	}
	return nil
}
