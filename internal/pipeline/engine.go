package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Kind is all that the engine knows of a kind of owner.
type Kind[O Owner] struct {
	// Name is the kind's, as labels and metrics give it.
	Name string
	// Home is the namespace of an owner's objects, and the start of their names.
	Home func(O) client.ObjectKey
	// Build adds the handlers. It returns what fills in the kind's own part of status, after they have run.
	Build func(*Pipeline[O]) Summary[O]
	// KeepsSecrets, if set, says whether an owner's Secrets outlive it.
	KeepsSecrets func(O) bool
	// NoFinalizer is for a kind whose handlers have nothing to clean up.
	NoFinalizer bool
	// Hold, if set, puts off a deletion by returning Progress. Meanwhile the owner is reconciled as usual.
	Hold func(context.Context, *Pass[O]) error
}

// Summary fills in a kind's own part of status. The rows and the engine's conditions are already there.
type Summary[O Owner] func(context.Context, *Pass[O]) error

// Runtime is what the engines of all kinds share.
type Runtime struct {
	// Client writes to the API server, and reads from the cache of our own objects.
	Client client.Client
	// Live reads from the API server.
	Live client.Reader
	// References reads the Secrets that users point to.
	References *References
	Clock      clock.PassiveClock
	Events     events.EventRecorder
	Metrics    *Metrics
	// Resync is how often a Task runs while its inputs stay the same.
	Resync time.Duration
	Mirror utilities.Mirror
	// ArmGuard, if set, protects a new owner from an uninstall. No handler runs for the owner until it has succeeded.
	ArmGuard func(context.Context, client.Object) error
}

// Engine reconciles the owners of one kind.
type Engine[O Owner] struct {
	Runtime
	Kind Kind[O]

	mutex    sync.Mutex
	memories map[client.ObjectKey]*memory
}

// NewEngine returns an engine whose metrics are already exported, at zero.
func NewEngine[O Owner](runtime Runtime, kind Kind[O]) *Engine[O] {
	var pipeline Pipeline[O]
	kind.Build(&pipeline)
	for _, step := range pipeline.steps {
		runtime.Metrics.declare(kind.Name, step.name, step.regenerates)
	}
	return &Engine[O]{Runtime: runtime, Kind: kind, memories: map[client.ObjectKey]*memory{}}
}

// liveTries bounds how often a pass starts over after losing a race, before that counts as a failure.
const liveTries = 3

// unseenWriteDelay is how soon an owner has another pass when the cache has not shown one of its writes.
const unseenWriteDelay = 5 * time.Second

// Reconcile runs a pass on the cache and, if that has something to write, again on the API server.
func (e *Engine[O]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var written []client.Object
	for try := 0; ; try++ {
		pass := &Pass[O]{Reader: e.Client, Now: e.Clock.Now(), engine: e, pipeline: &Pipeline[O]{}}
		if try > 0 {
			pass.Reader, pass.live, pass.lastTry = e.Live, true, try == liveTries
		}
		err := e.run(ctx, request.NamespacedName, pass)
		e.finish(ctx, pass, err)
		written = append(written, pass.written...)
		if outdated(err) && !pass.lastTry {
			continue
		}
		// A cache that is starting or reconnecting sends no event for an object that is deleted before it has seen it.
		if !e.awaitCache(ctx, written) {
			pass.WakeAt(e.Clock.Now().Add(unseenWriteDelay))
		}
		if err != nil || pass.wakeAt.IsZero() {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: max(pass.wakeAt.Sub(e.Clock.Now()), time.Millisecond)}, nil
	}
}

func (e *Engine[O]) run(ctx context.Context, key client.ObjectKey, pass *Pass[O]) error {
	pass.Owner = blank(pass.Owner)
	found, err := pass.Find(ctx, key, pass.Owner)
	if err != nil {
		return err
	}
	if !found || pass.Deleting() && (e.Kind.NoFinalizer || !controllerutil.ContainsFinalizer(pass.Owner, v1alpha1.Finalizer)) {
		e.forget(key)
		return nil
	}
	if pass.Owner.GetAnnotations()[v1alpha1.AnnotationPaused] == "true" {
		return e.reportPaused(ctx, pass)
	}
	if e.recall(pass) && !pass.live {
		return errNeedLive
	}

	summary := e.Kind.Build(pass.pipeline)
	if !pass.Deleting() {
		if err := e.armGuard(ctx, pass); err != nil {
			return err
		}
		if err := e.editFinalizer(ctx, pass, controllerutil.AddFinalizer); err != nil {
			return err
		}
		return e.converge(ctx, pass, summary, nil)
	}
	if e.Kind.Hold != nil {
		err := e.Kind.Hold(ctx, pass)
		if hold, ok := errors.AsType[*Problem](err); ok {
			return e.converge(ctx, pass, summary, hold)
		}
		if err != nil {
			return err
		}
	}
	return e.tearDown(ctx, pass, summary)
}

func (e *Engine[O]) converge(ctx context.Context, pass *Pass[O], summary Summary[O], hold *Problem) error {
	if err := pass.pipeline.converge(ctx, pass); err != nil {
		return err
	}
	return e.report(ctx, pass, summary, hold)
}

func (e *Engine[O]) tearDown(ctx context.Context, pass *Pass[O], summary Summary[O]) error {
	if err := pass.GoLive(); err != nil {
		return err
	}
	if err := e.retainIfUninstalling(ctx, pass); err != nil {
		return err
	}
	done, err := pass.pipeline.tearDown(ctx, pass)
	if err != nil {
		return err
	}
	if !done {
		return e.report(ctx, pass, summary, nil)
	}
	e.forget(client.ObjectKeyFromObject(pass.Owner))
	return client.IgnoreNotFound(e.editFinalizer(ctx, pass, controllerutil.RemoveFinalizer))
}

func (e *Engine[O]) editFinalizer(ctx context.Context, pass *Pass[O], edit func(client.Object, string) bool) error {
	before := pass.Owner.DeepCopyObject().(client.Object)
	if e.Kind.NoFinalizer || !edit(pass.Owner, v1alpha1.Finalizer) {
		return nil
	}
	return pass.Change(func() error {
		patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
		if err := e.Client.Patch(ctx, pass.Owner, patch); err != nil {
			return fmt.Errorf("editing the finalizer: %w", err)
		}
		return nil
	})
}

// finish is the one exit of every pass, however it ended.
func (e *Engine[O]) finish(ctx context.Context, pass *Pass[O], err error) {
	for _, release := range pass.deferred {
		release()
	}
	if errors.Is(err, errNeedLive) {
		return
	}
	for _, step := range pass.pipeline.steps {
		e.Metrics.observe(e.Kind.Name, step.outcome)
	}
	e.announceRegenerations(ctx, pass)
}

// awaitCache gives the cache a moment to show what a pass wrote, and reports whether it did.
// Those writes cause the next pass, which would otherwise miss them and go live for nothing.
func (e *Engine[O]) awaitCache(ctx context.Context, written []client.Object) (shown bool) {
	err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
		for ; len(written) > 0; written = written[1:] {
			cached := blank(written[0])
			if found, err := find(ctx, e.Client, client.ObjectKeyFromObject(written[0]), cached); !found {
				return false, err
			}
			order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written[0].GetResourceVersion())
			if err != nil || order < 0 {
				return false, err
			}
		}
		return true, nil
	})
	return err == nil
}
