package pipeline

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// memory is what an owner's Tasks last did. Losing it only makes them run again.
// One owner has one pass at a time, so it needs no lock.
type memory struct {
	uid       types.UID
	reconcile string
	tasks     map[string]success
}

// success is a Task's last run that ended well.
type success struct {
	inputs string
	due    time.Time
	value  any
}

// recall gives the pass its owner's memory, and reports whether the user has just asked for a full pass.
func (e *Engine[O]) recall(pass *Pass[O]) (forced bool) {
	key, uid := client.ObjectKeyFromObject(pass.Owner), pass.Owner.GetUID()
	request := pass.Owner.GetAnnotations()[v1alpha1.AnnotationReconcile]

	e.mutex.Lock()
	defer e.mutex.Unlock()
	known := e.memories[key]
	forced = known != nil && known.reconcile != request
	if known == nil || known.uid != uid || forced {
		e.memories[key] = &memory{uid: uid, reconcile: request, tasks: map[string]success{}}
	}
	pass.memory = e.memories[key]
	return forced
}

func (e *Engine[O]) forget(key client.ObjectKey) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	delete(e.memories, key)
	e.Metrics.forget(e.Kind.Name, key)
}
