package quota

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/storageproxy/limits"
)

// assumedCapacity is etcd's default quota. A plan uses it for a DataStore that has not reported its capacity yet.
const assumedCapacity = 2 << 30

// AssumeQuotas stands in for Quotas in a plan, which can't reach a datastore.
// It assumes that the limits stay as they are, except for a quota or a write rate that a user has changed since the last report.
// It returns changed if the operator would write the tenant's ownership record.
func AssumeQuotas(
	ctx context.Context, pass *pass, stores storage.Stores, lastReport v1alpha1.Report,
) (shares []Share, changed bool, _ error) {
	for i, access := range stores.All() {
		capacity := int64(assumedCapacity)
		if reported := access.DataStore.Status.Capacity; reported != nil {
			capacity = reported.Value()
		}
		shares = append(shares, newShare(pass.Owner, access.DataStore, i == 0, capacity))
	}
	changed = lastReport.Resource(resourceQuota).Checksum != explicitChecksum(shares)
	file := &corev1.ConfigMap{}
	if found, err := pass.Find(ctx, pass.Key(limits.Resource), file); !found {
		return shares, changed, err
	}
	// The operator would write a damaged file again.
	if current, _ := limits.Parse([]byte(file.Data[limits.FileName])); len(current) == len(shares) {
		for i := range shares {
			shares[i].ceiling = current[i].CeilingBytes
			if !changed {
				shares[i].quota, shares[i].writeRate = current[i].QuotaBytes, current[i].WriteBytesPerSecond
			}
		}
	}
	return shares, changed, nil
}
