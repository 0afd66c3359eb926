package meter

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"tenon.dev/tenon/internal/datastore"
)

const (
	// workersPerSource bounds the scans of one etcd, and the Meter's connections to one SQL server.
	workersPerSource = 3
	pollTimeout      = time.Minute
)

// source is one DataStore, with the gauges of its schemas.
type source struct {
	meter     *Meter
	dataStore string
	capacity  int64
	// gauges has a list for each schema's name, because a previous owner may still be tracked after an adoption.
	gauges  map[string][]*gauge
	workers int

	stopWatch context.CancelFunc
	// watching is set once the watch has a revision to start from. A scan that began earlier could miss changes.
	watching bool
}

// start starts the watch and the workers that are missing. The caller holds the Meter's mutex.
func (s *source) start(ctx context.Context, background *sync.WaitGroup) {
	store := s.meter.connection(s.dataStore)
	if _, isWatched := store.(datastore.UsageWatcher); isWatched && s.stopWatch == nil {
		var watchCtx context.Context
		watchCtx, s.stopWatch = context.WithCancel(ctx)
		background.Go(func() { s.watch(watchCtx) })
	}
	for s.workers < workersPerSource {
		next := s.takeDue(store)
		if next == nil {
			return
		}
		s.workers++
		background.Go(func() {
			for next != nil {
				next = s.measure(ctx, store, next)
			}
		})
	}
}

// takeDue returns the gauge that has waited longest for a measurement, or nil. The caller holds the Meter's mutex.
func (s *source) takeDue(store datastore.Store) (next *gauge) {
	_, isPolled := store.(datastore.UsagePoller)
	if store == nil || !isPolled && !s.watching {
		return nil
	}
	earliest, polled := time.Now(), 0
	if isPolled {
		polled = len(s.gauges)
	}
	for _, gauges := range s.gauges {
		for _, candidate := range gauges {
			if candidate.measuring || candidate.followed && !isPolled {
				continue
			}
			if due := candidate.measuredAt.Add(candidate.pause(s.meter.Tick, polled)); due.Before(earliest) {
				next, earliest = candidate, due
			}
		}
	}
	if next != nil {
		next.beginMeasuring()
	}
	return next
}

// measure measures one schema, and returns the worker's next one. If there is none, the worker must end.
func (s *source) measure(ctx context.Context, store datastore.Store, taken *gauge) (next *gauge) {
	s.meter.mutex.Lock()
	schema, lastRevision := taken.Schema, taken.revision
	s.meter.mutex.Unlock()

	var (
		usage datastore.Usage
		err   error
		began = time.Now()
	)
	switch store := store.(type) {
	case datastore.UsageWatcher:
		usage, err = store.ScanUsage(ctx, schema.Name)
	case datastore.UsagePoller:
		pollCtx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		usage, err = store.PollUsage(pollCtx, schema.Name, schema.Login, lastRevision)
	}

	s.meter.mutex.Lock()
	defer s.meter.mutex.Unlock()
	taken.endMeasuring(usage, time.Since(began), err)
	if ctx.Err() == nil && s.meter.connection(s.dataStore) == store {
		next = s.takeDue(store)
	}
	if next == nil {
		s.workers--
	}
	return next
}

// watch follows the changes in an etcd. After an interruption it continues where it was, so that no schema needs another scan.
// The DataStore's own handlers report an etcd that doesn't answer.
func (s *source) watch(ctx context.Context) {
	var seen datastore.Position
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		store, isWatched := s.meter.connection(s.dataStore).(datastore.UsageWatcher)
		if !isWatched {
			return
		}
		latest, err := store.Position(ctx)
		if err != nil {
			return
		}
		// The revision goes back if etcd is restored from a snapshot.
		if seen.Revision == 0 || latest.Cluster != seen.Cluster || latest.Revision < seen.Revision {
			seen = latest
			s.startOver()
		}
		err = store.WatchUsage(ctx, seen.Revision, func(changes []datastore.UsageChange, upTo int64) {
			s.apply(changes)
			seen.Revision = upTo
		})
		if errors.Is(err, datastore.ErrCompacted) {
			seen = datastore.Position{}
		}
	}, retryTicks*s.meter.Tick)
}

func (s *source) startOver() {
	s.meter.mutex.Lock()
	defer s.meter.mutex.Unlock()
	s.watching = true
	for _, gauges := range s.gauges {
		for _, tracked := range gauges {
			tracked.loseTrack()
		}
	}
}

func (s *source) apply(changes []datastore.UsageChange) {
	s.meter.mutex.Lock()
	defer s.meter.mutex.Unlock()
	for _, change := range changes {
		for _, tracked := range s.gauges[change.Schema] {
			tracked.apply(change)
		}
	}
}
