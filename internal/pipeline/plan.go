package pipeline

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Forecast is what one handler would do.
type Forecast struct {
	Handler string
	Problem
	// Changes is set if it would write, to whichever system. Writes are those to the management cluster.
	Changes bool
	Writes  []Write
	// Keys is why it would make new ones.
	Keys Reason
}

// Write is one to the management cluster. Object is as it would be afterwards, and so may hold keys.
type Write struct {
	Object  client.Object
	Deletes bool
}

func (w Write) String() string {
	if w.Deletes {
		return "deletes " + describe(w.Object)
	}
	return "writes " + describe(w.Object)
}

// Plan runs the handlers for an owner that need not be stored. Each write is only a dry run, and a Task that has
// Inputs is not run at all: it would write if those differ from the ones in the owner's status.
func (e *Engine[O]) Plan(ctx context.Context, owner O) ([]Forecast, error) {
	dry := &Engine[O]{Runtime: e.Runtime, Kind: e.Kind}
	dry.Client = client.NewDryRunClient(e.Client)
	pass := &Pass[O]{
		Reader: e.Live, Owner: owner, Now: e.Clock.Now(),
		engine: dry, pipeline: &Pipeline[O]{}, memory: &memory{tasks: map[string]success{}}, live: true, lastTry: true, planning: true,
	}
	e.Kind.Build(pass.pipeline)
	if err := pass.pipeline.converge(ctx, pass); err != nil {
		return nil, err
	}
	var forecasts []Forecast
	for _, step := range pass.pipeline.steps {
		forecast := Forecast{Handler: step.name, Problem: step.Problem, Changes: step.changed, Writes: step.writes}
		if i := slices.IndexFunc(pass.regenerated, func(made regeneration) bool { return made.handler == step.name }); i >= 0 {
			forecast.Keys = pass.regenerated[i].reason
		}
		forecasts = append(forecasts, forecast)
	}
	return forecasts, nil
}

// Planning reports whether the pass is one of Plan's, which can reach nothing but the management cluster.
func (p *Pass[O]) Planning() bool { return p.planning }

// Foresee says, in a plan, that the running handler would write elsewhere.
func (p *Pass[O]) Foresee() { p.pipeline.running.changed = true }

func (p *Pass[O]) note(write Write) {
	if running := p.pipeline.running; p.planning && running != nil {
		running.writes = append(running.writes, write)
	}
}
