package pipeline

import (
	"cmp"
	"context"
	"time"
)

// Task is the shape for work outside the management cluster, and for plain look-ups.
// With Inputs, it runs when they change, on tenon.dev/reconcile and at each resync; in between it costs nothing.
type Task[O Owner, V any] struct {
	Base
	// Wanted, if set, says whether the task applies to the owner.
	Wanted func(*Pass[O]) bool
	// Gather, if set, reads what Inputs and Run need. It is called on every pass.
	Gather func(context.Context, *Pass[O]) error
	// Inputs returns a checksum of all that Run depends on. Without it, Run is called on every pass.
	Inputs func(*Pass[O]) (string, error)
	// Every, if set, replaces the resync period.
	Every time.Duration
	// Timeout, if set, replaces the few seconds that a peer which never answers may cost.
	Timeout time.Duration
	// Run does the work. It looks first, and makes each write inside Pass.Change.
	Run func(context.Context, *Pass[O]) (V, error)
	// Predict, if set, stands in for Run in a plan, where a Task with Inputs otherwise has no value.
	Predict func(context.Context, *Pass[O]) (V, error)
	// Checksum, if set, gives the status row a checksum of the result in place of that of the inputs.
	Checksum func(V) string
	// Remove, if set, undoes the work.
	Remove func(context.Context, *Pass[O]) error

	inputs string
}

// DefaultTimeout is what a peer that never answers may cost a handler.
const DefaultTimeout = 10 * time.Second

// Define implements Resource.
func (t *Task[O, V]) Define(ctx context.Context, pass *Pass[O]) (_ bool, err error) {
	if !wanted(t.Wanted, pass) {
		return false, nil
	}
	if t.Gather != nil {
		if err := t.Gather(ctx, pass); err != nil {
			return false, err
		}
	}
	if t.Inputs != nil {
		t.inputs, err = t.Inputs(pass)
	}
	return true, err
}

// CreateOrUpdate implements Resource.
func (t *Task[O, V]) CreateOrUpdate(ctx context.Context, pass *Pass[O]) (V, error) {
	if pass.planning && t.Inputs != nil {
		return t.predict(ctx, pass)
	}
	last, known := pass.memory.tasks[t.name]
	if !known || last.inputs != t.inputs || !pass.Now.Before(last.due) {
		delete(pass.memory.tasks, t.name)
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(t.Timeout, DefaultTimeout))
		defer cancel()
		value, err := t.Run(ctx, pass)
		if err != nil {
			return value, err
		}
		last = success{t.inputs, pass.Now.Add(pass.jitter(cmp.Or(t.Every, pass.engine.Resync))), value}
	}
	if t.Inputs != nil {
		pass.memory.tasks[t.name] = last
		pass.WakeAt(last.due)
	}
	value := last.value.(V)
	t.row.Checksum = t.inputs
	if t.Checksum != nil {
		t.row.Checksum = t.Checksum(value)
	}
	return value, nil
}

func (t *Task[O, V]) predict(ctx context.Context, pass *Pass[O]) (none V, _ error) {
	if t.Checksum == nil && pass.Owner.Report().Resource(t.name).Checksum != t.inputs {
		pass.Foresee()
	}
	if t.Predict == nil {
		return none, nil
	}
	return t.Predict(ctx, pass)
}

// CleanUp implements Resource.
func (t *Task[O, V]) CleanUp(ctx context.Context, pass *Pass[O]) error {
	delete(pass.memory.tasks, t.name)
	if t.Remove == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(t.Timeout, DefaultTimeout))
	defer cancel()
	return t.Remove(ctx, pass)
}
