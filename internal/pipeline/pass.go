package pipeline

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Pass is one run of a pipeline for one owner. It reads from the cache or, once live, from the API server.
type Pass[O Owner] struct {
	client.Reader

	// Owner is the object being reconciled. Handlers read its spec, and never its status.
	Owner O
	// Now is the pass's one reading of the clock.
	Now time.Time

	engine   *Engine[O]
	pipeline *Pipeline[O]
	memory   *memory
	live     bool
	lastTry  bool
	keep     bool
	planning bool

	wakeAt      time.Time
	absent      []identity
	written     []client.Object
	regenerated []regeneration
	notices     map[string]Problem
	deferred    []func()
	reported    []func()
}

// Key names one of the owner's objects: by the owner alone, or with a suffix.
func (p *Pass[O]) Key(suffix string) client.ObjectKey {
	key := p.engine.Kind.Home(p.Owner)
	if suffix != "" {
		key.Name += "-" + suffix
	}
	return key
}

// Labels are those of the running handler's objects.
func (p *Pass[O]) Labels() map[string]string {
	return p.LabelsOf(p.pipeline.running.name)
}

// LabelsOf are those of the named handler's objects.
func (p *Pass[O]) LabelsOf(handler string) map[string]string {
	return labels.Merge(utilities.OwnerLabels(p.engine.Kind.Name, p.Owner.GetName()), labels.Set{v1alpha1.LabelResource: handler})
}

// Deleting reports whether the owner is being deleted.
func (p *Pass[O]) Deleting() bool { return p.Owner.GetDeletionTimestamp() != nil }

// GoLive comes before any decision that a stale cache must not make. Its error is to be returned.
func (p *Pass[O]) GoLive() error {
	if !p.live {
		return errNeedLive
	}
	return nil
}

// cacheFirst spares a live pass the reads of an action that seldom has anything to do.
// Whatever the cache has yet to show wakes the owner when it arrives.
func (p *Pass[O]) cacheFirst(ctx context.Context, action func(context.Context, *Pass[O]) error) error {
	if p.live && !p.planning {
		reader, absent := p.Reader, p.absent
		p.Reader, p.absent, p.live = p.engine.Client, nil, false
		err := action(ctx, p)
		if p.Reader, p.absent, p.live = reader, absent, true; !errors.Is(err, errNeedLive) {
			return err
		}
	}
	return action(ctx, p)
}

// Change makes a write, to whichever system. It runs only in a live pass.
func (p *Pass[O]) Change(write func() error) error {
	if err := p.GoLive(); err != nil {
		return err
	}
	if err := write(); err != nil {
		return err
	}
	if running := p.pipeline.running; running != nil {
		running.changed = true
	}
	return nil
}

// Save creates an object or, if it has a resourceVersion, updates it at that version.
func (p *Pass[O]) Save(ctx context.Context, object client.Object) error {
	return p.Change(func() (err error) {
		if object.GetResourceVersion() == "" {
			err = p.engine.Client.Create(ctx, object)
		} else {
			err = p.engine.Client.Update(ctx, object)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", describe(object), err)
		}
		p.wrote(object)
		return nil
	})
}

// Find reads an object that may be absent.
func (p *Pass[O]) Find(ctx context.Context, key client.ObjectKey, into client.Object) (found bool, err error) {
	// Several handlers ask after the same objects of a new owner, and need not each ask the API server.
	wanted := identity{kindOf(into), key}
	if slices.Contains(p.absent, wanted) {
		return false, nil
	}
	if found, err = find(ctx, p, key, into); !found && err == nil {
		p.absent = append(p.absent, wanted)
	}
	return found, err
}

// identity names an object of any kind.
type identity struct {
	kind string
	key  client.ObjectKey
}

func (p *Pass[O]) wrote(object client.Object) {
	made := identity{kindOf(object), client.ObjectKeyFromObject(object)}
	p.absent = slices.DeleteFunc(p.absent, func(a identity) bool { return a == made })
	p.written = append(p.written, object)
	p.note(Write{Object: object})
}

// FindOwn reads an object of the running handler's. An absent one is confirmed live, and another's is a Conflict.
func (p *Pass[O]) FindOwn(ctx context.Context, key client.ObjectKey, into client.Object) (found bool, err error) {
	found, err = p.Find(ctx, key, into)
	switch {
	case err != nil:
		return false, err
	case !found:
		return false, p.GoLive()
	case !p.owns(into):
		return false, conflict(into)
	}
	return true, nil
}

// Owns reports whether an object is the named handler's, for this owner.
func (p *Pass[O]) Owns(handler string, object client.Object) bool {
	return labels.SelectorFromSet(p.LabelsOf(handler)).Matches(labels.Set(object.GetLabels())) ||
		metav1.IsControlledBy(object, p.Owner)
}

func (p *Pass[O]) owns(object client.Object) bool { return p.Owns(p.pipeline.running.name, object) }

// Remove deletes the running handler's object, and leaves alone any other of that name.
func (p *Pass[O]) Remove(ctx context.Context, key client.ObjectKey, object client.Object) error {
	found, err := p.Find(ctx, key, object)
	if err != nil || !found || !p.owns(object) {
		return err
	}
	return p.delete(ctx, p.engine.Client, object)
}

func (p *Pass[O]) delete(ctx context.Context, cluster client.Client, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return p.Change(func() error {
		err := cluster.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s: %w", describe(object), err)
		}
		p.note(Write{Object: object, Deletes: true})
		return nil
	})
}

// Mirror is where images come from. Every workload that is applied is moved there.
func (p *Pass[O]) Mirror() utilities.Mirror { return p.engine.Mirror }

// WakeAt asks for another pass no later than the given time.
func (p *Pass[O]) WakeAt(when time.Time) {
	if p.wakeAt.IsZero() || when.Before(p.wakeAt) {
		p.wakeAt = when
	}
}

// Defer releases something when the pass ends.
func (p *Pass[O]) Defer(release func()) { p.deferred = append(p.deferred, release) }

// OnceReported does something after status is stored, and not at all if it can't be. It is for a Summary.
func (p *Pass[O]) OnceReported(do func()) { p.reported = append(p.reported, do) }

func find(ctx context.Context, reader client.Reader, key client.ObjectKey, into client.Object) (bool, error) {
	err := reader.Get(ctx, key, into)
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading %s %s: %w", kindOf(into), key.Name, err)
	}
	return true, nil
}

func conflict(object client.Object) error {
	return Stall("Conflict", "%s already exists and is not ours to change: remove it, or use another name", describe(object))
}

func describe(object client.Object) string { return kindOf(object) + " " + object.GetName() }

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

// blank returns an empty object of the same type as its argument, which may be a nil pointer.
func blank[T client.Object](like T) T {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(T)
}
