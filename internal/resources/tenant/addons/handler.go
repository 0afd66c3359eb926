package addons

import (
	"context"
	"encoding/json"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// desiredState lists the objects that a handler applies in a tenant, and those that it deletes if it has applied them before.
type desiredState struct {
	present, absent objects
	// required is set for objects that every tenant has.
	required bool
}

// presentIf returns the state in which the objects exist only if they are wanted.
func presentIf(wanted bool, rendered objects) desiredState {
	if wanted {
		return desiredState{present: rendered}
	}
	return desiredState{absent: rendered}
}

// addonHandler manages a group of objects inside a tenant. The operator doesn't watch tenants,
// so the objects are applied when their rendered form changes, and at each resync.
type addonHandler struct {
	*pipeline.Action[tenant, pipeline.None]
	desired desiredState
}

// optionalAddon returns the handler of objects that the spec can turn on and off.
func optionalAddon(name string, api *pipeline.Handle[API], render func(*pass) (desiredState, error), needs ...pipeline.Dependency) Handler {
	addon := &addonHandler{}
	addon.Action = &pipeline.Action[tenant, pipeline.None]{
		Base: pipeline.Named(name, append(needs, api)...),
		Inputs: func(pass *pass) (_ string, err error) {
			addon.desired, err = render(pass)
			if err != nil {
				return "", err
			}
			encoded, err := json.Marshal(addon.desired.present)
			return utilities.Checksum(append(encoded, api.Value().lastReplacement+string(pass.Owner.Takeover())...)), err
		},
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			cluster, err := api.Value().Client()
			if err != nil {
				return none, err
			}
			if err := applyAll(ctx, pass, pass.RemoteClient(cluster), name, addon.desired); err != nil {
				return none, err
			}
			return none, deleteAll(ctx, pass.RemoteClient(cluster), name, addon.desired.absent)
		},
	}
	return addon
}

// requiredAddon returns the handler of objects that every tenant has.
func requiredAddon(name string, api *pipeline.Handle[API], render func(*pass) (objects, error), needs ...pipeline.Dependency) Handler {
	return optionalAddon(name, api, func(pass *pass) (desiredState, error) {
		rendered, err := render(pass)
		return desiredState{present: rendered, required: true}, err
	}, needs...)
}

// CreateOrUpdate implements pipeline.Resource. It reports an addon that is turned off as skipped.
// Such an addon deletes its objects in the Action's Run and not in CleanUp, which would send the tenant requests in every pass.
func (h *addonHandler) CreateOrUpdate(ctx context.Context, pass *pass) (pipeline.None, error) {
	none, err := h.Action.CreateOrUpdate(ctx, pass)
	if err == nil && len(h.desired.present) == 0 {
		return none, pipeline.Skipped
	}
	return none, err
}
