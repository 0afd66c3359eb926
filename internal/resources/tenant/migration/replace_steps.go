package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// ReplaceStopTimeout is how long a replacement waits for the pods to stop.
const ReplaceStopTimeout = 15 * time.Minute

var errNothingStaged = errors.New("the staged data is missing")

// accept tells the pods to stop, provided that the data has been staged and that each DataStore accepts writes.
func (r replacer) accept(ctx context.Context, claim storage.Claim) error {
	if err := r.pass.RequireLive(); err != nil {
		return err
	}
	r.placement.Replacement = tenantdata.Replacement{ID: r.request.id, AcceptedAt: r.pass.Now}
	if err := r.copier(claim).pingAll(ctx); err != nil {
		return err
	}
	stores := r.claimedStores()
	hasStagedData, err := stores.Store.HasData(ctx, claim.StagedSchema(r.request.id))
	if err != nil {
		return err
	}
	if !hasStagedData {
		return replaceFailedError(errNothingStaged.Error())
	}
	// The checks below fail the replacement instead of stalling it. A stalled one would go ahead whenever the cause was fixed,
	// and so replace the data at a moment that nobody chose.
	secret := &corev1.Secret{}
	if _, err := r.pass.Find(ctx, r.pass.Key(v1alpha1.ResourceReplacement), secret); err != nil {
		return err
	}
	if !r.pass.Now.Before(stagingDeadline(secret)) {
		return r.fail(ctx, tenantdata.ReplaceFailed, errors.New("the staged data has expired"))
	}
	for _, access := range stores.All() {
		if err := access.CheckSpace(ctx); err != nil {
			return r.fail(ctx, tenantdata.ReplaceFailed, err)
		}
	}
	return r.enterStep(ctx, tenantdata.ReplaceStop)
}

func (r replacer) copier(claim storage.Claim) replacementCopier {
	return replacementCopier{pass: r.pass, claim: claim, stores: r.claimedStores().All(), id: r.placement.Replacement.ID}
}

// runStep does the work of the current step.
func (r replacer) runStep(ctx context.Context) error {
	if err := r.pass.RequireLive(); err != nil {
		return err
	}
	switch r.placement.Replacement.Step {
	case tenantdata.ReplaceStop:
		return r.waitForPodsToStop(ctx)
	case tenantdata.ReplaceKeep:
		return r.runCopyStep(ctx, copyStep{work: r.saveOldData, onSuccess: tenantdata.ReplaceLoad, onFailure: tenantdata.ReplaceFailed})
	case tenantdata.ReplaceLoad:
		return r.runCopyStep(ctx, copyStep{work: r.load, onSuccess: tenantdata.ReplaceResume, onFailure: tenantdata.ReplaceRollBack})
	case tenantdata.ReplaceRollBack:
		return r.runCopyStep(ctx, copyStep{work: r.rollBack, onSuccess: tenantdata.ReplaceFailed})
	case tenantdata.ReplaceResume:
		return r.finish(ctx)
	case tenantdata.ReplaceFailed:
		return r.cleanUpAfterFailure(ctx)
	}
	return unknownStepError(r.pass, string(r.placement.Replacement.Step))
}

// waitForPodsToStop is the last step at which removing the annotation cancels the replacement.
func (r replacer) waitForPodsToStop(ctx context.Context) error {
	if r.request.id != r.placement.Replacement.ID {
		return r.end(ctx)
	}
	if r.pass.Now.Sub(r.placement.Replacement.AcceptedAt) >= ReplaceStopTimeout {
		return r.fail(ctx, tenantdata.ReplaceFailed, fmt.Errorf("the pods had not stopped after %s", ReplaceStopTimeout))
	}
	pods, err := controlplane.Observe(ctx, r.pass)
	if err != nil || !pods.Stopped(r.pass.Now) {
		return cmp.Or(err, r.progress())
	}
	return r.enterStep(ctx, tenantdata.ReplaceKeep)
}

// copyStep is a step that copies data, with the steps that can follow it. If onFailure is empty, the step is retried.
type copyStep struct {
	work                 func(context.Context, replacementCopier) error
	onSuccess, onFailure tenantdata.ReplaceStep
}

// runCopyStep runs a step under a watchdog. If a DataStore has become unreachable, the step is always retried,
// because the tenant couldn't serve without that DataStore anyway.
func (r replacer) runCopyStep(ctx context.Context, step copyStep) error {
	claim, err := r.Claim.Get()
	if err != nil {
		return err
	}
	copier := r.copier(claim)
	if err := copier.pingAll(ctx); err != nil {
		return err
	}
	watchdog := watchdog{ping: copier.pingAll}
	err = watchdog.run(r.handlerCtx, func(ctx context.Context) error { return step.work(ctx, copier) })
	if err == nil {
		return r.enterStep(ctx, step.onSuccess)
	}

	ctx, cancel := withFreshTimeout(ctx)
	defer cancel()
	if err := copier.pingAll(ctx); err != nil {
		return err
	}
	if step.onFailure == "" {
		return err
	}
	return r.fail(ctx, step.onFailure, err)
}

// saveOldData checks the staged data, and then copies the tenant's current data to a side schema.
// The check is made at this step because neither the command nor a key rotation can change anything from here on.
func (r replacer) saveOldData(ctx context.Context, copier replacementCopier) error {
	key, err := r.EncryptionKey.Get()
	if err != nil {
		return fmt.Errorf("reading the tenant's encryption key: %w", err)
	}
	if err := copier.checkStagedEncryption(ctx, keys.EncryptedValuePrefix(key)); err != nil {
		return err
	}
	return copier.copyOldDataAside(ctx)
}

func (r replacer) load(ctx context.Context, copier replacementCopier) error {
	return copier.overwriteFrom(ctx, stagedData)
}

// rollBack erases the staged data before it copies the old data back, because the load may have failed for lack of space.
func (r replacer) rollBack(ctx context.Context, copier replacementCopier) error {
	if err := r.eraseSideSchemas(ctx, r.pass, isTemporary); err != nil {
		return err
	}
	return copier.overwriteFrom(ctx, oldData)
}

// finish cleans up after a replacement that has succeeded.
func (r replacer) finish(ctx context.Context) error {
	if err := r.discardStaging(ctx, r.pass); err != nil {
		return err
	}
	if r.request.id == r.placement.Replacement.ID {
		if err := r.removeRequest(ctx); err != nil {
			return err
		}
	}
	return r.end(ctx)
}

// cleanUpAfterFailure erases both side schemas, because the tenant's own schema has the old data.
// It then stalls until the request is removed or changed.
func (r replacer) cleanUpAfterFailure(ctx context.Context) error {
	claim, err := r.Claim.Get()
	if err != nil {
		return err
	}
	oldDataSchema := claim.ReplacedSchema(r.placement.Replacement.ID)
	if err := r.eraseSideSchemas(ctx, r.pass, func(side *datastore.Record) bool { return side.Schema == oldDataSchema }); err != nil {
		return err
	}
	if err := r.discardStaging(ctx, r.pass); err != nil {
		return err
	}
	if r.request.id != r.placement.Replacement.ID {
		return r.end(ctx)
	}
	return replaceFailedError(r.placement.Replacement.Failure)
}

func replaceFailedError(cause string) error {
	return pipeline.Stall(tenantdata.ReasonReplaceFailed,
		"the tenant has its old data, because the replacement failed: %s. Run `tenon restore --replace` again, or remove the annotation %s",
		cause, v1alpha1.AnnotationReplace)
}
