package work

import (
	"context"
	"math"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kindWatch watches the metadata of one kind in one namespace. Unlike an informer it lists no objects and caches none,
// because the namespace may have any number of objects that no Work delivers.
type kindWatch struct {
	monitor *Monitor
	scope   watchScope
	stop    func()

	// The Monitor's mutex guards the remaining fields.

	// versions has the resourceVersion of the last event for each object of interest, by name. It is "" until there is an event.
	versions map[string]string
	// starts counts the times that the watch has started from the present, and not from its last event.
	starts int
	open   bool
}

// run keeps the watch open. It reports no error: the periodic apply meets the same error, and reports it.
func (w *kindWatch) run(ctx context.Context) {
	newBackoff := func() *wait.Backoff {
		return &wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 30 * time.Second}
	}
	backoff := newBackoff()
	var resumeFrom string
	for ctx.Err() == nil {
		started := time.Now()
		resumeFrom = w.watchOnce(ctx, resumeFrom)
		if time.Since(started) > 10*time.Second {
			backoff = newBackoff()
		}
		select {
		case <-ctx.Done():
		case <-time.After(backoff.Step()):
		}
	}
}

// watchOnce watches from a resourceVersion, or from the present if that is "". It returns the version from which to go on.
func (w *kindWatch) watchOnce(ctx context.Context, version string) string {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(w.scope.kind.GroupVersion().WithKind(w.scope.kind.Kind + "List"))
	inNamespace, startsAnew := client.InNamespace(w.scope.namespace), version == ""
	if startsAnew {
		present := list.DeepCopy()
		if w.monitor.cluster.List(ctx, present, inNamespace, client.Limit(1)) != nil {
			return ""
		}
		version = present.ResourceVersion
	}
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true}}
	events, err := w.monitor.cluster.Watch(ctx, list, inNamespace, from)
	if err != nil {
		return ""
	}
	defer events.Stop()
	w.update(func() {
		w.open = true
		if startsAnew {
			w.starts++
		}
	})
	defer w.update(func() { w.open = false })

	for event := range events.ResultChan() {
		object, isObject := event.Object.(*metav1.PartialObjectMetadata)
		if !isObject {
			return ""
		}
		version = object.ResourceVersion
		w.update(func() {
			if _, watched := w.versions[object.Name]; watched {
				w.versions[object.Name] = version
			}
		})
	}
	return version
}

func (w *kindWatch) update(change func()) {
	w.monitor.mutex.Lock()
	defer w.monitor.mutex.Unlock()
	change()
	w.monitor.signal()
}
