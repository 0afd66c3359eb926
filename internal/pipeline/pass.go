package pipeline

import (
	"context"
	"errors"
	"hash/fnv"
	"math"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities"
)

// Pass is one run of a pipeline for one owner. It is also the handlers' client of the cluster that holds the owner.
type Pass[O Owner] struct {
	// Client reads from the cache in a cached pass, and from the API server in a live pass. Its writes go through Change.
	client.Client

	// Owner is the object being reconciled. Until it is deleted, handlers see it with an empty status.
	Owner O
	// Now is the pass's one reading of the clock.
	Now time.Time
	// Mirror is the registry that the images of every applied workload are moved to.
	Mirror utilities.Mirror
	// KeepSecrets can be set during a deletion. It spares the Secrets of the handlers that have yet to clean up.
	KeepSecrets bool

	engine   *Engine[O]
	pipeline Pipeline[O]
	memory   *memory
	live     bool
	lastTry  bool

	// absent has the objects that Find has not found, and unseen has the writes that the cache may not show yet.
	absent   map[identity]bool
	unseen   map[identity]client.Object
	wakeAt   time.Time
	notices  map[string]Problem
	deferred []func()
	// amend, if set, changes the owner before each handler runs.
	amend func(O)
}

// identity names an object of any kind.
type identity struct {
	kind string
	key  client.ObjectKey
}

// Find reads an object that may be absent. Several handlers look for the same objects of a new owner,
// so the pass remembers which are absent.
func (p *Pass[O]) Find(ctx context.Context, key client.ObjectKey, into client.Object) (found bool, err error) {
	wanted := identity{kube.KindOf(into), key}
	if p.absent[wanted] {
		return false, nil
	}
	found, err = kube.Find(ctx, p, key, into)
	if !found && err == nil {
		p.absent[wanted] = true
	}
	return found, err
}

// Change is the one way to write, to any system. In a cached pass it doesn't call write,
// and returns the error that makes the pass start over as a live pass.
func (p *Pass[O]) Change(write func() error) error {
	if err := p.RequireLive(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if running := p.pipeline.running; running != nil {
		running.Changed = true
	}
	return nil
}

// RequireLive comes before any decision that a stale cache must not make. The handler must return its error.
func (p *Pass[O]) RequireLive() error {
	if !p.live {
		return errNeedLive
	}
	return nil
}

// tryOnCache spares a live pass the requests of a clean-up, which seldom has anything to do.
// If the cache has yet to show an object, the object wakes the owner when it arrives.
func (p *Pass[O]) tryOnCache(ctx context.Context, cleanUp func(context.Context, *Pass[O]) error) error {
	if p.live {
		absent := p.absent
		p.live, p.absent = false, map[identity]bool{}
		err := cleanUp(ctx, p)
		p.live, p.absent = true, absent
		if !errors.Is(err, errNeedLive) {
			return err
		}
	}
	return cleanUp(ctx, p)
}

// Amend changes the owner's spec as the rest of the pass sees it. The change is never stored.
// The function is called again before each handler, because an edit of the owner brings the stored spec back.
func (p *Pass[O]) Amend(change func(O)) {
	p.amend = change
	change(p.Owner)
}

// Deleting reports whether the owner is being deleted.
func (p *Pass[O]) Deleting() bool { return p.Owner.GetDeletionTimestamp() != nil }

// Forced reports whether the user has asked for this pass, with the annotation tenon.dev/reconcile.
func (p *Pass[O]) Forced() bool { return p.memory.forced }

// Regenerated records that the running handler has stored new keys. The engine counts that, and reports it in an Event.
func (p *Pass[O]) Regenerated(reason string) { p.pipeline.running.Regenerated = reason }

// Defer calls a function when the pass ends.
func (p *Pass[O]) Defer(release func()) { p.deferred = append(p.deferred, release) }

// WakeAt asks for another pass no later than the given time.
func (p *Pass[O]) WakeAt(when time.Time) {
	if p.wakeAt.IsZero() || when.Before(p.wakeAt) {
		p.wakeAt = when
	}
}

// MaxJitter is the largest share of a period that Jitter returns.
const MaxJitter = 0.05

// Jitter returns a small share of a period, which is always the same for one owner. It keeps owners' schedules apart.
func (p *Pass[O]) Jitter(period time.Duration) time.Duration {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(client.ObjectKeyFromObject(p.Owner).String())) // It never fails.
	return time.Duration(MaxJitter * float64(period) * float64(hash.Sum32()) / math.MaxUint32)
}
