package storageproxy

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Deleting an object often makes it grow first: it gets a deletion timestamp, a finalizer or a condition. The proxy can't tell such an
// update from another, because it doesn't decode objects and some are encrypted. So small growth is paid from a reserve above the quota.
const (
	// smallGrowth is the most by which one update may make an existing object grow, once the tenant is at its quota.
	smallGrowth = 2 << 10
	// reserveShare is the quota divided by the size of the reserve.
	reserveShare = 16
	// reserveBytesPerSecond enlarges the reserve slowly, so that a tenant which has used it up can still start a deletion.
	reserveBytesPerSecond = 64
)

// A large write must leave some of its budget, so a client that rewrites large objects doesn't hold up the tenant's controllers.
const (
	smallWrite         = 32 << 10
	leftForSmallWrites = 30 * time.Second
)

const (
	// quotaPatience is how long a write waits before it is refused for the quota. That lets the meter report a deletion that has
	// just happened, and slows down a client that retries at once.
	quotaPatience = time.Second
	// ratePatience is how long a write waits for its budget.
	ratePatience = 20 * time.Second
	// timeToAnswer is how long before its request's deadline a write stops waiting, so the client gets the reason and not a timeout.
	// A client may set a short timeout. An update that has met a conflict waits a second time, under the same deadline.
	timeToAnswer = time.Second
	// retryInterval is how often a waiting write is judged again. There is no queue, so a small write never waits behind a large one.
	retryInterval = 50 * time.Millisecond
	// maxWaitingBytes limits the memory of waiting writes. Beyond it, a large write that would have to wait is refused at once.
	maxWaitingBytes = 16 << 20
	// reservationLifetime ends the reservation of a write that the meter never reports, so a failing meter can't block all writes.
	reservationLifetime = 10 * time.Second
)

// reservation holds the cost of a write from its admission until the meter reports the write.
type reservation struct {
	cost
	puts []put
	// revision and expires are zero until the datastore has answered.
	revision int64
	expires  time.Time
}

// refusal says why a write can't go ahead now, and how long it may wait for that to change.
type refusal struct {
	message  string
	patience time.Duration
}

// admit waits until the limits allow a request's writes, or refuses them. The caller must pass the reservation to settle.
// A request that writes nothing, such as a read or a deletion, is always admitted and has no reservation.
func (a *account) admit(ctx context.Context, puts []put) (*reservation, error) {
	if len(puts) == 0 {
		return nil, nil
	}
	start := time.Now()
	reserved, refused := a.reserve(puts, start)
	if refused == nil {
		return reserved, nil
	}
	mayWait, stopWaiting := a.startWaiting(puts)
	defer stopWaiting()
	if deadline, found := ctx.Deadline(); found {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-timeToAnswer))
		defer cancel()
	}
	for mayWait && time.Since(start) < refused.patience && sleep(ctx, retryInterval) {
		if reserved, refused = a.reserve(puts, time.Now()); refused == nil {
			return reserved, nil
		}
	}
	return nil, status.Error(codes.ResourceExhausted, refused.message)
}

func (a *account) startWaiting(puts []put) (mayWait bool, stop func()) {
	var size int64
	for _, put := range puts {
		size += int64(put.valueSize)
	}
	change := func(by int64) int64 {
		a.mutex.Lock()
		defer a.mutex.Unlock()
		a.waitingBytes += by
		return a.waitingBytes
	}
	return change(size) <= maxWaitingBytes || size <= smallWrite, func() { change(-size) }
}

// reserve judges a request's writes once.
func (a *account) reserve(puts []put, now time.Time) (*reservation, *refusal) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	if a.limits.QuotaBytes == 0 {
		return nil, nil
	}
	a.reservations = slices.DeleteFunc(a.reservations, func(r *reservation) bool { return r.revision != 0 && now.After(r.expires) })
	var unreported, wanted cost
	for _, reserved := range a.reservations {
		unreported.add(reserved.cost)
	}
	for _, put := range puts {
		before := a.latestSize(put.key)
		if !a.counted && a.addedWhileCounting >= a.growthWhileCounting() && a.sizeAfter(put) > before && !a.isLease(put) {
			return nil, &refusal{patience: ratePatience,
				message: "this API server has just started, and is still measuring the cluster's storage against its quota: try again"}
		}
		if size := a.total + unreported.growth + wanted.growth; !a.fitsQuota(put, before, size, now) {
			return nil, &refusal{patience: quotaPatience, message: fmt.Sprintf(
				"this cluster's storage is full: it stores %s, and its quota is %s. "+
					"Delete objects to make room, or ask the cluster's provider to raise spec.storage.quota of its TenantControlPlane",
				mebibytes(size), mebibytes(a.limits.QuotaBytes))}
		}
		wanted.add(a.costOf(put, before))
	}
	for budget, spent := range wanted.bytes {
		available := int64(a.budgets[budget].TokensAt(now)) - unreported.bytes[budget]
		if spent > smallWrite {
			available -= a.limits.WriteBytesPerSecond * int64(leftForSmallWrites.Seconds())
		}
		if spent > 0 && spent > available {
			return nil, &refusal{patience: ratePatience, message: fmt.Sprintf(
				"this cluster writes faster than its limit of %d KiB a second. Every update stores the whole object again, "+
					"so write less often or make the objects smaller, and try again", a.limits.WriteBytesPerSecond>>10)}
		}
	}
	if !a.counted {
		a.addedWhileCounting += wanted.growth
	}
	reserved := &reservation{cost: wanted, puts: puts}
	a.reservations = append(a.reservations, reserved)
	return reserved, nil
}

// growthWhileCounting is how much a pod may add before it knows the tenant's size. It is small, because each new pod may add it.
func (a *account) growthWhileCounting() int64 { return max(a.limits.QuotaBytes/64, 1<<20) }

// latestSize returns a key's size, including this pod's writes that the meter has yet to report.
func (a *account) latestSize(key []byte) int64 {
	for _, reserved := range slices.Backward(a.reservations) {
		for _, put := range reserved.puts {
			if reserved.revision != 0 && bytes.Equal(put.key, key) {
				return a.sizeAfter(put)
			}
		}
	}
	return a.reportedSize(key)
}

// fitsQuota reports whether a tenant of the given size may write a key. The write that takes it past its quota is the last one that may.
func (a *account) fitsQuota(put put, sizeOfKey, size int64, now time.Time) bool {
	exists, growth := sizeOfKey > 0, a.sizeAfter(put)-sizeOfKey
	switch {
	case !a.counted, size < a.limits.QuotaBytes, growth <= 0, exists && a.isLease(put):
		return true
	case exists && growth <= smallGrowth, a.isLease(put):
		return size+growth <= a.endOfReserve(now)
	}
	return false
}

// endOfReserve starts the reserve at the size with which the tenant reached its quota. That is far above a quota that has been lowered.
func (a *account) endOfReserve(now time.Time) int64 {
	end := max(a.limits.QuotaBytes, a.reachedQuota.size) + a.limits.QuotaBytes/reserveShare
	if !a.reachedQuota.at.IsZero() {
		end += int64(now.Sub(a.reachedQuota.at).Seconds()) * reserveBytesPerSecond
	}
	// The operator must never revoke the tenant's writes for growth that the proxy has admitted.
	if ceiling := a.limits.CeilingBytes; ceiling > 0 {
		end = min(end, ceiling-ceiling/4)
	}
	return end
}

// settle records the datastore's revision of an admitted write. That is zero if nothing was written.
func (a *account) settle(reserved *reservation, revision int64, now time.Time) {
	if reserved == nil {
		return
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	reserved.revision, reserved.expires = revision, now.Add(reservationLifetime)
	if revision <= a.revision {
		a.reservations = slices.DeleteFunc(a.reservations, func(other *reservation) bool { return other == reserved })
	}
}

func mebibytes(size int64) string { return fmt.Sprintf("%.1f MiB", float64(size)/(1<<20)) }
