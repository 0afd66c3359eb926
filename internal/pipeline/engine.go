package pipeline

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
)

const (
	// liveTries bounds how often a pass starts over after losing a race, before that counts as a failure.
	liveTries = 3
	// unseenWriteDelay is how soon an owner has another pass when the cache has not shown one of its writes.
	unseenWriteDelay = 5 * time.Second
)

// Engine reconciles the owners of one kind.
type Engine[O Owner] struct {
	Runtime
	Kind Kind[O]

	mutex    sync.Mutex
	memories map[client.ObjectKey]*memory
}

// memory is what an owner's Actions last did, and why its handlers last stalled. Losing it only makes the Actions run again.
// An owner has one pass at a time, so its memory needs no lock.
type memory struct {
	uid              types.UID
	reconcileRequest string
	// forced is set from a new value of that request until a pass has ended without starting over.
	forced  bool
	actions map[string]success
	stalls  map[string]stall
	// plannedFrom is set only in a plan, where the owner's stored status says what its Actions last did.
	plannedFrom *v1alpha1.Report
}

// NewEngine returns an engine whose metrics are already exported, at zero.
func NewEngine[O Owner](runtime Runtime, kind Kind[O]) *Engine[O] {
	var pipeline Pipeline[O]
	kind.Build(&pipeline)
	for _, step := range pipeline.steps {
		runtime.Metrics.declare(kind.Name, step.Handler, step.regenerationReasons)
	}
	return &Engine[O]{Runtime: runtime, Kind: kind, memories: map[client.ObjectKey]*memory{}}
}

func (e *Engine[O]) newPass(try int, unseen map[identity]client.Object) *Pass[O] {
	pass := &Pass[O]{
		Now: e.Clock.Now(), Mirror: e.Mirror,
		engine: e, live: try > 0, lastTry: try == liveTries,
		absent: map[identity]bool{}, unseen: unseen, notices: map[string]Problem{},
	}
	pass.Client = guardedClient{Client: e.Client, change: pass.Change, record: pass.record}
	return pass
}

// Reconcile runs a cached pass and, if that has something to write, a live pass.
func (e *Engine[O]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	unseen := map[identity]client.Object{}
	for try := 0; ; try++ {
		pass := e.newPass(try, unseen)
		err := e.run(ctx, request.NamespacedName, pass)
		e.finish(ctx, pass, err)
		if isOutdated(err) && !pass.lastTry {
			continue
		}
		if pass.memory != nil {
			pass.memory.forced = false
		}
		// A cache that is starting or reconnecting sends no event for an object that is deleted before it has seen it.
		if !e.waitForCache(ctx, unseen) {
			pass.WakeAt(e.Clock.Now().Add(unseenWriteDelay))
		}
		if err != nil || pass.wakeAt.IsZero() {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: max(pass.wakeAt.Sub(e.Clock.Now()), time.Millisecond)}, nil
	}
}

func (e *Engine[O]) run(ctx context.Context, key client.ObjectKey, pass *Pass[O]) error {
	pass.Owner = kube.Empty(pass.Owner)
	found, err := pass.Find(ctx, key, pass.Owner)
	if err != nil {
		return err
	}
	hasFinalizer := !e.Kind.NoFinalizer && controllerutil.ContainsFinalizer(pass.Owner, v1alpha1.Finalizer)
	if !found || pass.Deleting() && !hasFinalizer {
		e.forget(key)
		return nil
	}
	if until, err := e.pausedUntil(ctx, pass); err != nil {
		return err
	} else if until != "" {
		return e.reportPaused(ctx, pass, until)
	}
	if forced := e.recall(pass); forced && !pass.live {
		return errNeedLive
	}

	summary := e.Kind.Build(&pass.pipeline)
	if pass.Deleting() {
		return e.cleanUp(ctx, pass, summary)
	}
	if !hasFinalizer && !e.Kind.NoFinalizer {
		if err := e.addFinalizer(ctx, pass); err != nil {
			return err
		}
	}
	return e.converge(ctx, pass, summary, nil)
}

// pausedUntil says what would end the owner's pause. It returns "" if the owner is not paused.
func (e *Engine[O]) pausedUntil(ctx context.Context, pass *Pass[O]) (string, error) {
	if pass.Owner.GetAnnotations()[v1alpha1.AnnotationPaused] == "true" {
		return "the annotation " + v1alpha1.AnnotationPaused + " is removed", nil
	}
	if e.Kind.Paused == nil {
		return "", nil
	}
	return e.Kind.Paused(ctx, pass)
}

func (e *Engine[O]) addFinalizer(ctx context.Context, pass *Pass[O]) error {
	if e.BeforeFinalizer != nil {
		if err := pass.Change(func() error { return e.BeforeFinalizer(ctx, pass.Owner) }); err != nil {
			return err
		}
	}
	return kube.Edit(ctx, pass, pass.Owner, func() { controllerutil.AddFinalizer(pass.Owner, v1alpha1.Finalizer) })
}

func (e *Engine[O]) converge(ctx context.Context, pass *Pass[O], summary Summary[O], deletionWaits *Problem) error {
	if err := pass.pipeline.converge(ctx, pass); err != nil {
		return err
	}
	return e.report(ctx, pass, summary, deletionWaits)
}

func (e *Engine[O]) cleanUp(ctx context.Context, pass *Pass[O], summary Summary[O]) error {
	if e.Kind.BeforeCleanUp != nil {
		err := e.Kind.BeforeCleanUp(ctx, pass)
		if problem, waits := errors.AsType[*Problem](err); waits {
			return e.converge(ctx, pass, summary, problem)
		}
		if err != nil {
			return err
		}
	}
	if err := pass.RequireLive(); err != nil {
		return err
	}
	done, err := pass.pipeline.cleanUp(ctx, pass)
	if err != nil {
		return err
	}
	if !done {
		return e.report(ctx, pass, summary, nil)
	}
	e.forget(client.ObjectKeyFromObject(pass.Owner))
	err = kube.Edit(ctx, pass, pass.Owner, func() { controllerutil.RemoveFinalizer(pass.Owner, v1alpha1.Finalizer) })
	return client.IgnoreNotFound(err)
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
		e.Metrics.observe(e.Kind.Name, &step.Outcome)
	}
	pass.announceRegenerations(ctx)
}

// waitForCache gives the cache a moment to show what a pass wrote, and reports whether it did.
// Those writes cause the next pass, which would otherwise miss them and go live for nothing.
func (e *Engine[O]) waitForCache(ctx context.Context, unseen map[identity]client.Object) (shown bool) {
	err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, time.Second, true, func(ctx context.Context) (bool, error) {
		for id, written := range unseen {
			cached := kube.Empty(written)
			found, err := kube.Find(ctx, e.Client, id.key, cached)
			if !found && err == nil && written.GetDeletionTimestamp() != nil {
				continue // Its deletion has finished.
			}
			if !found {
				return false, err
			}
			order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), written.GetResourceVersion())
			if err != nil || order < 0 {
				return false, err
			}
			delete(unseen, id)
		}
		return true, nil
	})
	return err == nil
}

// recall gives the pass its owner's memory, and reports whether the user has just asked for a full pass.
func (e *Engine[O]) recall(pass *Pass[O]) (forced bool) {
	key, uid := client.ObjectKeyFromObject(pass.Owner), pass.Owner.GetUID()
	request := pass.Owner.GetAnnotations()[v1alpha1.AnnotationReconcile]

	e.mutex.Lock()
	defer e.mutex.Unlock()
	known := e.memories[key]
	forced = known != nil && known.reconcileRequest != request
	if known == nil || known.uid != uid || forced {
		e.memories[key] = &memory{
			uid: uid, reconcileRequest: request, forced: forced && known.uid == uid,
			actions: map[string]success{}, stalls: map[string]stall{},
		}
	}
	pass.memory = e.memories[key]
	return forced
}

func (e *Engine[O]) forget(key client.ObjectKey) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	delete(e.memories, key)
	e.Metrics.forget(e.Kind.Name, key)
	if e.Kind.Forget != nil {
		e.Kind.Forget(key)
	}
}
