package migration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// runStep does the work of the current step. The target has just been seen to answer.
func (m migrator) runStep(ctx context.Context, target storeaccess.Access) error {
	if m.placement.Step == tenantdata.StepSwitch {
		return m.switchToTarget(ctx)
	}
	source, err := m.readCurrentData(ctx)
	if err != nil {
		return err
	}
	targetRecord, err := source.claim.ClaimForCopy(ctx, m.pass, target, source.record)
	if err != nil {
		return m.fail(ctx, err)
	}
	copier := migrationCopier{pass: m.pass, source: source.access, sourceRecord: source.record, target: target, targetRecord: targetRecord}

	switch m.placement.Step {
	case tenantdata.StepPrepare:
		// The source must accept writes too, because the tenant's login there is revoked and may have to be granted again.
		if err := source.access.CheckSpace(ctx); err != nil {
			return err
		}
		needsRelist := source.record.Started && !target.Settings.Driver.SQL()
		return m.prepare(ctx, needsRelist)
	case tenantdata.StepStop:
		pods, err := controlplane.Observe(ctx, m.pass)
		if err != nil || !pods.Stopped(m.pass.Now) {
			return cmp.Or(err, m.progress())
		}
		return m.enterStep(ctx, tenantdata.StepCopy)
	case tenantdata.StepCopy:
		if err := copier.withWatchdog(m.handlerCtx, copier.copy); err != nil {
			return m.fail(ctx, err)
		}
		m.placement.DivertedAt = m.pass.Now
		return m.enterStep(ctx, tenantdata.StepVerify)
	case tenantdata.StepVerify:
		if err := copier.withWatchdog(m.handlerCtx, copier.verify); err != nil {
			return m.fail(ctx, err)
		}
		m.placement.DataStore = m.placement.Target
		return m.enterStep(ctx, tenantdata.StepSwitch)
	}
	return unknownStepError(m.pass, string(m.placement.Step))
}

// prepare tells the pods to stop. If the migration needs the relist pod, it first asks for that pod and waits until it is ready.
func (m migrator) prepare(ctx context.Context, needsRelist bool) error {
	if m.placement.Relist != needsRelist {
		m.placement.Relist = needsRelist
		return m.enterStep(ctx, tenantdata.StepPrepare)
	}
	if _, _, err := m.Relist.IfWanted(); err != nil {
		return err
	}
	m.placement.StoppedAt = m.pass.Now
	return m.enterStep(ctx, tenantdata.StepStop)
}

// switchToTarget lets the pods start once the tenant has a login to the target, and clients have had time to list again.
func (m migrator) switchToTarget(ctx context.Context) error {
	_, blocker := m.Login.Get()
	if blocker == nil {
		blocker = m.waitForRelist(m.pass, m.placement.DivertedAt)
	}
	if blocker == nil {
		return m.enterStep(ctx, tenantdata.StepResume)
	}
	if m.placement.SwitchedAt.IsZero() {
		m.placement.SwitchedAt = m.pass.Now
		return cmp.Or(m.save(ctx), blocker)
	}
	deadline := m.placement.SwitchedAt.Add(SwitchTimeout)
	if m.pass.Now.Before(deadline) {
		m.pass.WakeAt(deadline)
		return blocker
	}
	if !m.sourceIsIntact(ctx) {
		return blocker
	}
	return m.giveUp(ctx, fmt.Errorf("the pods could not start within %s of the copy: %w", SwitchTimeout, blocker))
}

// finish ends the migration once the tenant's API serves from the target. It doesn't wait if the tenant has no replicas.
// Nor does it if the spec names yet another DataStore, so that a tenant can leave a target on which it can't start.
func (m migrator) finish(ctx context.Context) error {
	source, target := m.placement.Source, m.placement.Target
	pods, err := controlplane.Observe(ctx, m.pass)
	if err != nil {
		return err
	}
	if !pods.Serving() && m.pass.Owner.Replicas() > 0 && m.placement.Wanted == target {
		return m.progress()
	}
	if err := m.tryMarkSource(ctx); err != nil {
		// A tenant often leaves a source because it is failing, so this must not block the migration. MarkSources tries again.
		logMarkFailure(ctx, err, source)
	}
	otherCopies := slices.DeleteFunc(slices.Clone(m.placement.Kept), func(name string) bool { return name == target || name == source })
	m.placement.Kept = slices.Concat(otherCopies, []string{source})
	m.placement.Pause = &metav1.Duration{Duration: m.pass.Now.Sub(m.placement.StoppedAt).Round(100 * time.Millisecond)}
	m.placement.Migration = tenantdata.Migration{}
	return cmp.Or(m.save(ctx), pipeline.Progress(reasonMigrating, "the data has moved to DataStore %s", target))
}

// tryMarkSource makes the first attempt to mark the source's data as migrated away.
func (m migrator) tryMarkSource(ctx context.Context) error {
	claim, err := m.Claim.Get()
	if err != nil {
		return err
	}
	source, err := storage.Open(ctx, m.pass, m.Opener, m.placement.Source)
	if err != nil {
		return err
	}
	record, err := claim.Record(ctx, source)
	if err != nil {
		return err
	}
	return markMigratedAway(ctx, m.pass, source, record)
}
