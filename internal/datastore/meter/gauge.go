package meter

import (
	"time"

	"tenon.dev/tenon/internal/datastore"
)

// failuresToReport is how many measurements in a row must fail before a Reading says so.
const failuresToReport = 3

// gauge is the Meter's knowledge of one schema.
type gauge struct {
	Schema
	limits Limits

	latest, published Reading
	publishedAt       time.Time
	written           int64

	// revision is the revision of the last measurement, and measuredAt is when that measurement or a later, failed one ended.
	revision   int64
	measuredAt time.Time
	// took is how long the last attempt took.
	took      time.Duration
	failures  int
	measuring bool
	isGrowing bool

	// followed is set while the watch keeps the size right. Otherwise a schema on etcd needs a scan.
	followed bool
	// pending has the changes that arrive during a scan, and spoiled is set if the watch has missed one.
	pending []datastore.UsageChange
	spoiled bool
}

func (g *gauge) hasNews() bool {
	isFull := func(reading Reading) bool { return reading.Size >= g.limits.Quota }
	return g.latest.Known != g.published.Known || g.latest.Failure != g.published.Failure ||
		isFull(g.latest) != isFull(g.published) || !Near(g.published.Size, g.latest.Size)
}

// apply takes in a change that the watch has reported.
func (g *gauge) apply(change datastore.UsageChange) {
	g.written += change.Written
	switch {
	case g.measuring:
		g.pending = append(g.pending, change)
	case g.followed:
		g.follow(change)
	}
}

func (g *gauge) follow(change datastore.UsageChange) {
	switch {
	case change.Revision <= g.revision:
	case change.GrowthUnknown:
		g.followed = false
	case g.followed:
		g.latest.Size += change.Growth
	}
}

// loseTrack makes the schema be scanned again. Until then, it keeps its last size.
func (g *gauge) loseTrack() { g.followed, g.spoiled = false, true }

func (g *gauge) beginMeasuring() { g.measuring, g.spoiled = true, false }

// endMeasuring takes in a measurement, and then the changes that came after it.
func (g *gauge) endMeasuring(usage datastore.Usage, took time.Duration, err error) {
	pending := g.pending
	g.measuring, g.pending, g.measuredAt, g.took = false, nil, time.Now(), took
	if err != nil {
		// Later errors are left out, so that one outage doesn't rewrite the tenant's status again and again.
		if g.failures++; g.failures == failuresToReport {
			g.latest.Failure = err.Error()
		}
		return
	}
	g.isGrowing = g.latest.Known && usage.Size > g.latest.Size && !Near(g.latest.Size, usage.Size)
	g.latest, g.revision, g.failures, g.followed = Reading{Known: true, Size: usage.Size}, usage.Revision, 0, !g.spoiled
	g.written += usage.Written
	for _, change := range pending {
		g.follow(change)
	}
}

// pause returns how long after the last attempt the next one is due. polled is the number of schemas that the Meter polls on
// the same SQL server, and is zero on etcd. A datastore gets ten times as long to rest as a slow measurement took.
func (g *gauge) pause(tick time.Duration, polled int) time.Duration {
	var ticks int
	switch {
	case g.failures > 0:
		ticks = min(g.failures*retryTicks, longestPauseTicks)
	case polled == 0:
	case g.isGrowing || g.limits.Quota > 0 && g.latest.Size >= g.limits.Quota/10*9:
		ticks = fastPollTicks
	default:
		ticks = max(slowPollTicks, polled/pollsPerTick)
	}
	return max(time.Duration(ticks)*tick, min(10*g.took, longestPauseTicks*tick))
}
