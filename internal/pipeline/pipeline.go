package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tenon.dev/tenon/api/v1alpha1"
)

// Pipeline is an ordered list of handlers. It is built anew for each pass.
type Pipeline[O Owner] struct {
	steps   []*step[O]
	running *outcome
}

// step is a Resource without its value's type.
type step[O Owner] struct {
	*outcome
	define         func(context.Context, *Pass[O]) (bool, error)
	createOrUpdate func(context.Context, *Pass[O]) error
	cleanUp        func(context.Context, *Pass[O]) error
	row            func() v1alpha1.ResourceStatus
	shouldUpdate   func(recorded, seen v1alpha1.ResourceStatus) bool
	regenerates    bool
}

// outcome is how a handler's run ended. Its State is empty until it has run.
type outcome struct {
	Problem
	name     string
	needs    []Dependency
	changed  bool
	writes   []Write
	duration time.Duration
}

func (o *outcome) usable() bool {
	return o.State == v1alpha1.StateReady || o.State == v1alpha1.StateProgressing || o.State == v1alpha1.StateHeld
}

// obstacle is what becomes of a handler that needs this one, which is not usable.
func (o *outcome) obstacle() *Problem {
	if o.State == v1alpha1.StateBlocked || o.State == v1alpha1.StateSkipped {
		return &o.Problem
	}
	return &Problem{State: v1alpha1.StateBlocked, Reason: "DependencyNotReady", Message: "needs " + o.name}
}

// Dependency is a Handle of any type.
type Dependency interface{ result() *outcome }

// Handle carries a handler's value to the handlers after it. Only Add makes one, so the compiler checks the order.
type Handle[V any] struct {
	outcome *outcome
	running **outcome
	value   V
}

func (h *Handle[V]) result() *outcome { return h.outcome }

// Value is for a handler that lists this one among its needs, and so runs only after its success.
func (h *Handle[V]) Value() V {
	reader := *h.running
	if reader == nil || !h.outcome.usable() || !slices.Contains(reader.needs, Dependency(h)) {
		panic(fmt.Sprintf("the value of %s was read by a handler that does not need it", h.outcome.name))
	}
	return h.value
}

// Changed reports whether the handler has written in this pass or, in a plan, would.
func (h *Handle[V]) Changed() bool { return h.outcome.changed }

// Get is for a handler that needs this one only sometimes. Returning the error marks that handler as blocked.
func (h *Handle[V]) Get() (V, error) {
	if !h.outcome.usable() {
		return h.value, h.outcome.obstacle()
	}
	return h.value, nil
}

// IfWanted is for a handler that needs this one only when that is wanted. Returning the error marks that handler as blocked.
func (h *Handle[V]) IfWanted() (value V, wanted bool, err error) {
	if h.outcome.State == v1alpha1.StateSkipped {
		return value, false, nil
	}
	value, err = h.Get()
	return value, err == nil, err
}

// Add appends a handler to the list.
func Add[O Owner, V any](p *Pipeline[O], resource Resource[O, V]) *Handle[V] {
	handle := &Handle[V]{outcome: &outcome{name: resource.Name(), needs: resource.Needs()}, running: &p.running}
	p.steps = append(p.steps, &step[O]{
		outcome: handle.outcome,
		define:  resource.Define,
		createOrUpdate: func(ctx context.Context, pass *Pass[O]) (err error) {
			handle.value, err = resource.CreateOrUpdate(ctx, pass)
			return err
		},
		cleanUp:      resource.CleanUp,
		row:          resource.Row,
		shouldUpdate: resource.ShouldStatusBeUpdated,
		regenerates:  resource.MakesKeys(),
	})
	return handle
}

// Names lists the handlers in order.
func (p *Pipeline[O]) Names() []string {
	names := make([]string, len(p.steps))
	for i, step := range p.steps {
		names[i] = step.name
	}
	return names
}

// converge runs every handler whose needs are met. It returns an error only when the pass must start over.
func (p *Pipeline[O]) converge(ctx context.Context, pass *Pass[O]) error {
	for _, step := range p.steps {
		unmet := slices.IndexFunc(step.needs, func(need Dependency) bool { return !need.result().usable() })
		if unmet >= 0 {
			step.Problem = *step.needs[unmet].result().obstacle()
		} else if err := p.run(ctx, pass, step, step.converge); err != nil {
			return err
		}
	}
	return nil
}

func (s *step[O]) converge(ctx context.Context, pass *Pass[O]) error {
	wanted, err := s.define(ctx, pass)
	if err != nil {
		return err
	}
	if wanted {
		return s.createOrUpdate(ctx, pass)
	}
	if err := pass.cacheFirst(ctx, s.cleanUp); err != nil {
		return err
	}
	return Skipped
}

// tearDown cleans up in reverse order. It stops at the first handler that isn't done, since what comes before it
// in the list may be what it needs to finish.
func (p *Pipeline[O]) tearDown(ctx context.Context, pass *Pass[O]) (done bool, err error) {
	for _, step := range slices.Backward(p.steps) {
		if err := p.run(ctx, pass, step, step.cleanUp); err != nil || step.State != v1alpha1.StateReady {
			return false, err
		}
		step.Problem = *Skipped
	}
	return true, nil
}

func (p *Pipeline[O]) run(ctx context.Context, pass *Pass[O], step *step[O], action func(context.Context, *Pass[O]) error) error {
	p.running = step.outcome
	defer func() { p.running = nil }()

	start := time.Now()
	err := action(ctx, pass)
	if outdated(err) && !pass.lastTry {
		return err
	}
	step.Problem, step.duration = classify(err), time.Since(start)
	return nil
}
