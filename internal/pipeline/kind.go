package pipeline

import (
	"context"
	"time"

	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/utilities"
)

// Kind is all that the engine knows of a kind of owner.
type Kind[O Owner] struct {
	// Name is the kind's name in labels and metrics.
	Name string
	// KeyPrefix returns the namespace of an owner's objects, and the start of their names.
	KeyPrefix func(O) client.ObjectKey
	// Build adds the handlers. It returns what fills in the kind's own part of status after they have run.
	Build func(*Pipeline[O]) Summary[O]
	// Notices has each condition that handlers may raise with Pass.Notice, and the type of the Event that reports it.
	Notices map[string]string
	// NoFinalizer is for a kind whose handlers have nothing to clean up.
	NoFinalizer bool
	// NoOwnerReferences keeps Kubernetes' garbage collector away from the owner's objects.
	NoOwnerReferences bool
	// Paused, if set, can pause an owner as the annotation tenon.dev/paused does. It returns what would end the pause,
	// as in "the website is unfrozen", or "" if the owner is not paused.
	Paused func(context.Context, *Pass[O]) (until string, _ error)
	// BeforeCleanUp, if set, runs in each pass of a deletion. If it returns a Problem, the deletion waits,
	// and the owner is reconciled as usual.
	BeforeCleanUp func(context.Context, *Pass[O]) error
	// AfterStatusUpdate, if set, runs once a change of status is stored.
	AfterStatusUpdate func(pass *Pass[O], before O)
	// Forget, if set, runs when an owner is gone, even if its finalizer was removed by force. It drops what is kept outside the engine.
	Forget func(client.ObjectKey)
}

// Summary fills in a kind's own part of status. The handlers' rows and the engine's conditions are already there.
type Summary[O Owner] func(context.Context, *Pass[O]) error

// Runtime is what the engines of all kinds share.
type Runtime struct {
	// Client reads from the cache, and writes to the API server.
	Client client.Client
	// Live reads from the API server.
	Live    client.Reader
	Clock   clock.PassiveClock
	Events  events.EventRecorder
	Metrics *Metrics
	Mirror  utilities.Mirror
	// Resync is how often an Action runs while its inputs stay the same.
	Resync time.Duration
	// BeforeFinalizer, if set, must succeed before a new owner gets its finalizer, and so before any of its handlers runs.
	BeforeFinalizer func(context.Context, client.Object) error
}
