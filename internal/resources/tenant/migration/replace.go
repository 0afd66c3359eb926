package migration

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// Replace is the operator's part of `tenon restore --replace`.
//
// The command loads a staging schema while the tenant serves, and then says so in the tenant's AnnotationReplace.
// The operator does everything after that, so an interrupted command leaves the tenant with either its old data or the new.
//
// The operator copies the staged data into the tenant's own schema instead of switching schemas, because users rely on that
// schema's name: in spec.dataStoreSchema, in spec.adopt, and in their backups of the datastore.
func (t Tenant) Replace() Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:    pipeline.Named(v1alpha1.ResourceReplacement, t.Placement),
		Timeout: copyTimeout,
		Wanted: func(pass *pass) bool {
			claim, _ := t.Claim.Get() // Without a claim, no replacement is known to be unfinished.
			return readReplaceRequest(pass).id != "" || t.Placement.Value().Replacement.Step != "" || claim.Replacing != ""
		},
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			replacer := replacer{Tenant: t, pass: pass, placement: t.Placement.Value(), request: readReplaceRequest(pass), handlerCtx: ctx}
			ctx, cancel := context.WithTimeout(ctx, stepTimeout)
			defer cancel()
			if replacer.placement.Replacement.Step != "" {
				return none, replacer.runStep(ctx)
			}
			return none, replacer.begin(ctx)
		},
		Remove: func(ctx context.Context, pass *pass) error {
			if pass.Deleting() {
				// The staged data is erased or retained together with the tenant's own.
				return deleteStagingSecret(ctx, pass)
			}
			stagingSecret, err := secrets.FirstExisting(ctx, pass, v1alpha1.ResourceReplacement)
			if stagingSecret == "" {
				return err
			}
			return t.discardStaging(ctx, pass)
		},
	}
}

// replaceRequest is the parsed value of a tenant's AnnotationReplace.
type replaceRequest struct {
	// id identifies one run of the command. It is empty if there is no request.
	id string
	// loaded is set once the command has finished loading the staging schema.
	loaded bool
}

var validReplacementID = regexp.MustCompile(`^[0-9a-f]{16}$`)

func readReplaceRequest(pass *pass) replaceRequest {
	id, loaded := strings.CutSuffix(pass.Owner.Annotations[v1alpha1.AnnotationReplace], v1alpha1.ReplaceLoadedSuffix)
	return replaceRequest{id: id, loaded: loaded}
}

// replacer does one pass's work on a replacement. Its methods edit their own copy of the placement, and then save it.
type replacer struct {
	Tenant
	pass      *pass
	placement tenantdata.Placement
	request   replaceRequest
	// handlerCtx has the handler's long deadline, and is for copying. The methods' own ctx has the short stepTimeout.
	handlerCtx context.Context
}

// begin handles a replacement that has no step in the placement yet.
func (r replacer) begin(ctx context.Context) error {
	claim, err := r.Claim.Get()
	switch {
	case err != nil:
		return err
	case claim.Replacing != "":
		return r.resumeFromRecord(ctx)
	case !validReplacementID.MatchString(r.request.id):
		return pipeline.Stall(tenantdata.ReasonReplaceRefused,
			"the annotation %s has an invalid value, and only `tenon restore --replace` should set it: remove the annotation",
			v1alpha1.AnnotationReplace)
	case r.placement.Step != "" || r.placement.Restore != "" || r.pass.Owner.Takeover().Reversible():
		return pipeline.Stall(tenantdata.ReasonReplaceRefused,
			"the tenant's data can't be replaced during a migration, a restore or a takeover: "+
				"remove the annotation %s, and try again afterwards",
			v1alpha1.AnnotationReplace)
	case r.request.id == r.placement.LastReplacement:
		// Applying a manifest that was exported during a replacement must not repeat that replacement.
		return r.removeRequest(ctx)
	case r.request.loaded:
		return r.accept(ctx, claim)
	}
	return r.stage(ctx, claim)
}

// resumeFromRecord continues a replacement whose placement was lost while the tenant's data was being overwritten.
func (r replacer) resumeFromRecord(ctx context.Context) error {
	current, err := r.readCurrentData(ctx)
	if err != nil {
		return err
	}
	if current.record.Replacing == "" {
		return pipeline.Progress(tenantdata.ReasonReplacing, "the data has been replaced")
	}
	r.placement.Replacement.ID = current.record.Replacing
	return r.enterStep(ctx, tenantdata.ReplaceLoad)
}

// removeRequest removes the tenant's AnnotationReplace. The next pass discards any data that was staged for it.
func (r replacer) removeRequest(ctx context.Context) error {
	return kube.Edit(ctx, r.pass, r.pass.Owner, func() { delete(r.pass.Owner.Annotations, v1alpha1.AnnotationReplace) })
}

// enterStep saves the placement with a new step, and reports the replacement's progress.
func (r replacer) enterStep(ctx context.Context, step tenantdata.ReplaceStep) error {
	r.placement.Replacement.Step = step
	if step == tenantdata.ReplaceResume {
		// Reaching this step means that the replacement has succeeded.
		r.placement.LastReplacement = r.placement.Replacement.ID
		if !slices.Contains(r.placement.Replaced, r.placement.DataStore) {
			r.placement.Replaced = append(slices.Clone(r.placement.Replaced), r.placement.DataStore)
		}
	}
	return cmp.Or(r.save(ctx), r.progress())
}

// fail records why the replacement failed, and enters the step that recovers from that.
func (r replacer) fail(ctx context.Context, next tenantdata.ReplaceStep, cause error) error {
	r.placement.Replacement.Failure = failureText(cause)
	return r.enterStep(ctx, next)
}

// end removes the replacement from the placement.
func (r replacer) end(ctx context.Context) error {
	r.placement.Replacement = tenantdata.Replacement{}
	return cmp.Or(r.save(ctx), pipeline.Progress(tenantdata.ReasonReplacing, "the replacement of the data has ended"))
}

func (r replacer) save(ctx context.Context) error {
	if errors.Is(r.handlerCtx.Err(), context.Canceled) {
		return r.handlerCtx.Err() // ctx may have a fresh timeout, and so not show that the operator is shutting down.
	}
	return savePlacement(ctx, r.pass, r.placement)
}

func (r replacer) progress() error {
	return pipeline.Progress(tenantdata.ReasonReplacing, "the data is being replaced: step %s", r.placement.Replacement.Step)
}
