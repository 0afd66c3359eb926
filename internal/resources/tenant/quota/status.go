package quota

import (
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore/meter"
)

const kibibyte, mebibyte = 1 << 10, 1 << 20

// Report fills in the size and the quota in a tenant's status, and raises StorageFull.
// shares is empty if their handler could not run. What has not been measured stays as it was in the earlier status.
func Report(pass *pass, shares []Share, earlier v1alpha1.DataStatus) {
	data := &pass.Owner.Status.Data
	if data.DataStore == earlier.DataStore {
		data.Size, data.Quota = earlier.Size, earlier.Quota
	}
	if len(shares) > 0 && shares[0].dataStore == data.DataStore {
		data.Size, data.Quota = shares[0].reportedSize(data.Size), nil
		if shares[0].quota > 0 {
			data.Quota = quantity(shares[0].quota)
		}
	}

	isMeasured, isRaised := len(shares) > 0, false
	for i, share := range shares {
		isMeasured = isMeasured && (share.reading.Known || share.quota == 0)
		if share.readOnly || share.reading.Known && share.isFullAt(share.reading.Size) {
			share.raiseFull(pass, i == 0)
			isRaised = true
		}
	}
	last := meta.FindStatusCondition(pass.Owner.Status.Conditions, v1alpha1.ConditionStorageFull)
	if last != nil && !isMeasured && !isRaised {
		pass.Notice(last.Type, last.Reason, "%s", last.Message)
	}
}

// isFullAt agrees with the storage proxy.
func (s Share) isFullAt(size int64) bool { return s.quota > 0 && size >= s.quota }

// reportedSize keeps an earlier size that is nearly right, so that a restart of the operator rewrites no status.
// A rounded size is always on the same side of the quota as the exact one.
func (s Share) reportedSize(earlier *resource.Quantity) *resource.Quantity {
	size := s.reading.Size
	if !s.reading.Known || earlier != nil && meter.Near(earlier.Value(), size) && s.isFullAt(earlier.Value()) == s.isFullAt(size) {
		return earlier
	}
	unit := int64(kibibyte)
	if size >= 64*mebibyte {
		unit = mebibyte
	}
	if s.isFullAt(size) {
		return quantity(roundUp(size, unit))
	}
	return quantity(size / unit * unit)
}

func (s Share) raiseFull(pass *pass, isMain bool) {
	field := "spec.storage.quota"
	if !isMain {
		field = "spec.tenantQuota of that DataStore"
	}
	switch quota := quantity(s.quota); {
	case s.readOnly:
		pass.Notice(v1alpha1.ConditionStorageFull, "WritesRevoked",
			"the tenant has grown far beyond its quota of %s in DataStore %s, so the datastore refuses all of its writes and deletions: "+
				"raise %s by any amount, and then delete objects",
			quota, s.dataStore, field)
	case s.hasProxy:
		pass.Notice(v1alpha1.ConditionStorageFull, "QuotaReached",
			"the tenant has reached its quota of %s in DataStore %s, so writes that add data are refused: delete objects, or raise %s",
			quota, s.dataStore, field)
	default:
		pass.Notice(v1alpha1.ConditionStorageFull, "QuotaReached",
			"the tenant has reached its quota of %s in DataStore %s, so writes that add data will be refused once its pods "+
				"are replaced: delete objects, or raise %s",
			quota, s.dataStore, field)
	}
}

// quantity writes a size with the shorter of the two kinds of suffix, so that both 1Gi and 1G read as a user wrote them.
func quantity(bytes int64) *resource.Quantity {
	binary, decimal := resource.NewQuantity(bytes, resource.BinarySI), resource.NewQuantity(bytes, resource.DecimalSI)
	if len(decimal.String()) < len(binary.String()) && bytes%1e6 == 0 {
		return decimal
	}
	return binary
}

func roundUp(size, unit int64) int64 { return (size + unit - 1) / unit * unit }
