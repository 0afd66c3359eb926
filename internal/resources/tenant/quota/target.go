package quota

import (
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
