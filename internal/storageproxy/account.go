package storageproxy

import (
	"bytes"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"golang.org/x/time/rate"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

// A budget is a share of the tenant's write rate. Each has the full rate to itself, so one kind of write can't starve another.
type budget int

const (
	// addedBytes pays for new keys, and for the growth of existing ones.
	addedBytes budget = iota
	// rewrittenBytes pays for the rest of an update. The datastore keeps the whole earlier value until it compacts its history.
	rewrittenBytes
	// leaseBytes pays for Leases, on which nodes and leader election depend.
	leaseBytes
	budgetCount
)

// savings are for how long each budget can be saved up, and then spent at once. That for added bytes covers a default quota.
var savings = [budgetCount]time.Duration{addedBytes: 11 * time.Minute, rewrittenBytes: 3 * time.Minute, leaseBytes: 30 * time.Second}

// largestLease is twice the size of a Lease that Kubernetes itself writes. A larger one counts as any other object.
const largestLease = 1536

// account has the size of a tenant's data in one datastore, and what is left of its budgets.
// The meter feeds it with every write that the datastore has stored, so the writes of all the tenant's pods count.
type account struct {
	prefix []byte
	seed   maphash.Seed

	mutex sync.Mutex
	// limits is zero until the limits are known.
	limits  limits.Limits
	budgets [budgetCount]*rate.Limiter
	// sizes has the size of each key, by the key's hash. total is their sum.
	sizes map[uint64]int32
	total int64
	// counted is set once sizes has every key.
	counted bool
	// addedWhileCounting is the growth that has been admitted since counted was last set.
	addedWhileCounting int64
	// revision is that of the last event from the meter.
	revision int64
	// reservations are this pod's writes that the meter hasn't reported yet.
	reservations []*reservation
	// reachedQuota is zero while the tenant is below its quota.
	reachedQuota struct {
		at   time.Time
		size int64
	}
	// waitingBytes is the size of the writes that wait for admission.
	waitingBytes int64
}

// put is a write of one key.
type put struct {
	key       []byte
	valueSize int
}

// cost is what some writes take from the quota and from each budget.
type cost struct {
	growth int64
	bytes  [budgetCount]int64
}

func (c *cost) add(other cost) {
	c.growth += other.growth
	for budget, spent := range other.bytes {
		c.bytes[budget] += spent
	}
}

func newAccount(prefix string) *account {
	return &account{prefix: []byte(prefix), seed: maphash.MakeSeed(), sizes: map[uint64]int32{}}
}

func (a *account) setLimits(limits limits.Limits, now time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.limits = limits
	perSecond := rate.Limit(limits.WriteBytesPerSecond)
	for budget, limiter := range a.budgets {
		burst := int(float64(perSecond) * savings[budget].Seconds())
		if limiter == nil {
			a.budgets[budget] = rate.NewLimiter(perSecond, burst)
			continue
		}
		limiter.SetLimitAt(now, perSecond)
		limiter.SetBurstAt(now, burst)
	}
	a.noteIfAtQuota(now)
}

// sizeAfter returns the size that a key has after a write.
func (a *account) sizeAfter(put put) int64 {
	return int64(len(bytes.TrimPrefix(put.key, a.prefix)) + put.valueSize)
}

// reportedSize returns a key's size as the meter has last reported it, or zero if the key doesn't exist.
func (a *account) reportedSize(key []byte) int64 { return int64(a.sizes[maphash.Bytes(a.seed, key)]) }

func (a *account) isLease(put put) bool {
	return put.valueSize <= largestLease && bytes.HasPrefix(bytes.TrimPrefix(put.key, a.prefix), []byte("/leases/"))
}

func (a *account) costOf(put put, before int64) cost {
	after := a.sizeAfter(put)
	cost := cost{growth: max(0, after-before)}
	if a.isLease(put) {
		cost.bytes[leaseBytes] = after
	} else {
		cost.bytes[addedBytes], cost.bytes[rewrittenBytes] = cost.growth, after-cost.growth
	}
	return cost
}

// startCount forgets all keys. Until finishCount, the size is unknown and any key may seem to be new.
func (a *account) startCount() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.sizes, a.total, a.counted = map[uint64]int32{}, 0, false
}

// countKeys records keys that were already stored.
func (a *account) countKeys(keys []*mvccpb.KeyValue) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, key := range keys {
		a.store(put{key.Key, len(key.Value)})
	}
}

// countIsUrgent reports whether writes are waiting for the count, or soon will be.
func (a *account) countIsUrgent() bool {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.addedWhileCounting > a.growthWhileCounting()/2
}

func (a *account) finishCount(now time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.counted, a.addedWhileCounting = true, 0
	a.noteIfAtQuota(now)
}

// applyEvents records writes and deletions, and takes the writes from the budgets.
func (a *account) applyEvents(events []*mvccpb.Event, now time.Time) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, event := range events {
		a.revision = event.Kv.ModRevision
		if event.Type == mvccpb.DELETE {
			hash := maphash.Bytes(a.seed, event.Kv.Key)
			a.total -= int64(a.sizes[hash])
			delete(a.sizes, hash)
			continue
		}
		written := put{event.Kv.Key, len(event.Kv.Value)}
		for budget, spent := range a.costOf(written, a.reportedSize(written.key)).bytes {
			if limiter := a.budgets[budget]; limiter != nil {
				limiter.ReserveN(now, int(spent))
			}
		}
		a.store(written)
	}
	a.reservations = slices.DeleteFunc(a.reservations, func(r *reservation) bool { return r.revision != 0 && r.revision <= a.revision })
	a.noteIfAtQuota(now)
}

func (a *account) store(put put) {
	a.total += a.sizeAfter(put) - a.reportedSize(put.key)
	a.sizes[maphash.Bytes(a.seed, put.key)] = int32(a.sizeAfter(put))
}

func (a *account) noteIfAtQuota(now time.Time) {
	switch {
	case !a.counted:
	case a.limits.QuotaBytes == 0 || a.total < a.limits.QuotaBytes:
		a.reachedQuota.at, a.reachedQuota.size = time.Time{}, 0
	case a.reachedQuota.at.IsZero():
		a.reachedQuota.at, a.reachedQuota.size = now, a.total
	}
}
