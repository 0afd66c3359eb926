package pipeline

import (
	"cmp"
	"hash/fnv"
	"math"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// spread is the share of a period by which owners' schedules differ.
const spread = 0.05

// offset is the owner's own place within the spread of a period.
func (p *Pass[O]) offset(period time.Duration) time.Duration {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(client.ObjectKeyFromObject(p.Owner).String())) // It never fails.
	return time.Duration(spread * float64(period) * float64(hash.Sum32()) / math.MaxUint32)
}

// jitter shortens a period, so that owners drift apart.
func (p *Pass[O]) jitter(period time.Duration) time.Duration { return period - p.offset(period) }

// renewal is the last of the owner's slots before two thirds of the lifetime, or zero for what never expires.
// Owners have different slots, while one owner's credentials share them: those issued close together cause one rollout.
func (p *Pass[O]) renewal(lifetime Lifetime) time.Time {
	if lifetime.NotAfter.IsZero() {
		return time.Time{}
	}
	period := cmp.Or(lifetime.RenewAfter, lifetime.NotAfter.Sub(lifetime.Issued)/3*2)
	offset := p.offset(period)
	return lifetime.Issued.Add(period - offset).Truncate(time.Duration(spread * float64(period))).Add(offset)
}
