package quota

import (
	"time"

	"tenon.dev/tenon/internal/datastore"
)

const (
	// leastMargin is the least room above a size for a floor or a ceiling. The writes that are in flight at one time can add this much.
	leastMargin = 16 << 20
	// propagationTime is how long the pods may go on with an earlier quota. A kubelet usually updates a file within two minutes.
	propagationTime = 5 * time.Minute
)

func floorAbove(size int64) int64 { return roundUp(size+max(size/4, leastMargin), mebibyte) }

func ceilingAbove(size int64) int64 { return size + max(size, leastMargin) }

// allowanceForNewData is for a schema that is still empty.
func (s Share) allowanceForNewData() datastore.Allowance {
	quota := s.quotaWith(0)
	return datastore.Allowance{Quota: quota, Ceiling: ceilingAbove(quota)}
}

// nextAllowance returns what a stored allowance becomes, given the share's quota and its latest reading.
func (s Share) nextAllowance(allowance datastore.Allowance, now time.Time) datastore.Allowance {
	if allowance.Quota == 0 {
		// Pods without the proxy let the data grow, so the floor is chosen only when the last of them has gone.
		if !s.reading.Known || !s.hasProxy {
			return allowance
		}
		if floor := floorAbove(s.reading.Size); floor > s.defaultQuota() {
			allowance.Floor = max(allowance.Floor, floor)
		}
	}
	allowance = withQuota(allowance, s.quotaWith(allowance.Floor), now)
	if s.reading.Known {
		allowance = withSize(allowance, s.reading.Size, now)
	}
	allowance.ReadOnly = allowance.ReadOnly && s.hasProxy
	return allowance
}

// withQuota takes in a change of the quota. Any rise makes a read-only schema writable, so that its users can delete objects.
func withQuota(allowance datastore.Allowance, quota int64, now time.Time) datastore.Allowance {
	switch rises := quota > allowance.Quota; {
	case quota == allowance.Quota, !rises && allowance.ReadOnly:
	case rises && !allowance.ReadOnly && allowance.Ceiling > 0:
		allowance.Ceiling = max(allowance.Ceiling, ceilingAbove(quota))
	default:
		allowance.Ceiling, allowance.ChangedAt, allowance.ReadOnly = 0, now.UTC().Truncate(time.Second), false
	}
	allowance.Quota = quota
	return allowance
}

// withSize takes in a measurement. A ceiling is always above what was stored when the pods got the quota,
// so only growth that the pods should have refused makes a schema read-only.
func withSize(allowance datastore.Allowance, size int64, now time.Time) datastore.Allowance {
	switch {
	case allowance.Ceiling == 0 && now.Before(allowance.ChangedAt.Add(propagationTime)):
	case allowance.Ceiling == 0, size < allowance.Quota:
		allowance.Ceiling, allowance.ChangedAt, allowance.ReadOnly = ceilingAbove(max(size, allowance.Quota)), time.Time{}, false
	case size > allowance.Ceiling:
		allowance.ReadOnly = true
	}
	return allowance
}
