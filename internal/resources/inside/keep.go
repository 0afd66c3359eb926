package inside

import (
	"context"
	"encoding/json"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// keep is the shape for objects inside a tenant. They are applied when what render returns changes, and at each resync.
func keep(name string, api *pipeline.Handle[API], render func(*pass) (objects, error), needs ...pipeline.Dependency) handler {
	var desired objects
	return &pipeline.Task[tenant, pipeline.None]{
		Base: pipeline.Named(name, append(needs, api)...),
		Inputs: func(pass *pass) (_ string, err error) {
			if desired, err = render(pass); err != nil {
				return "", err
			}
			encoded, err := json.Marshal(desired)
			return utilities.Checksum(encoded), err
		},
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			cluster, err := api.Value()()
			if err != nil {
				return none, err
			}
			return none, pass.ApplyTo(ctx, cluster, desired...)
		},
	}
}
