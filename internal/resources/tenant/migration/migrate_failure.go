package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

var errSourceEmpty = errors.New("the source is empty, although the tenant has run on it")

// handleFailedCopy starts the migration over, unless another attempt would fail in the same way.
func (m migrator) handleFailedCopy(ctx context.Context, cause error) error {
	if errors.Is(cause, datastore.ErrCopyDiffers) || errors.Is(cause, errSourceEmpty) {
		return m.giveUp(ctx, cause)
	}
	// An outage of the source costs the tenant nothing more while it serves from there, so it is no reason to give up.
	if !m.placement.Stopped() && ctx.Err() == nil {
		if _, err := m.connect(ctx, m.pass, m.placement.Source); err != nil {
			return m.returnToSource(ctx, tenantdata.StepPrepare)
		}
	}
	return m.retry(ctx, cause)
}

// handleLostTarget lets the tenant serve from the source, and gives its turn to another, until the target is available again.
func (m migrator) handleLostTarget(ctx context.Context, cause error) error {
	switch step := m.placement.Step; {
	case step == tenantdata.StepPrepare:
		m.Copies.endTurn(m.key())
		return cause
	case step == tenantdata.StepSwitch && !m.canReturnToSource(ctx):
		return cause
	case m.placement.Stopped():
		return m.retry(ctx, cause)
	case pipeline.Classify(cause).Reason == storeaccess.ReasonFull:
		// The copy may be what has filled the target, for all of its tenants.
		m.Copies.endTurn(m.key())
		return m.retry(ctx, errors.Join(cause, m.eraseCopy(ctx, m.pass, m.placement.Target)))
	}
	return m.returnToSource(ctx, tenantdata.StepPrepare)
}

// retry starts the migration over, unless it has failed too often.
func (m migrator) retry(ctx context.Context, cause error) error {
	m.placement.Losses++
	if m.placement.Losses >= MaxLosses {
		return m.giveUp(ctx, fmt.Errorf("its copy was lost %d times, most recently because %w", m.placement.Losses, cause))
	}
	log.FromContext(ctx).Error(cause, "the migration starts over")
	return m.returnToSource(ctx, tenantdata.StepPrepare)
}

// giveUp returns the tenant to the source. It stays there until the user asks for another attempt.
func (m migrator) giveUp(ctx context.Context, cause error) error {
	m.placement.Failure, m.placement.Attempt = failureText(cause), m.attemptID()
	return m.returnToSource(ctx, tenantdata.StepFailed)
}

// attemptID changes when the user asks for another attempt.
func (m migrator) attemptID() string {
	return utilities.Checksum(m.pass.Owner.Annotations[v1alpha1.AnnotationReconcile])[:8]
}

// returnToSource lets the pods run on the source again. Anything that has been copied is out of date from then on.
func (m migrator) returnToSource(ctx context.Context, step tenantdata.Step) error {
	m.Copies.endTurn(m.key())
	m.placement.DataStore, m.placement.NeedsRevisions = m.placement.Source, false
	m.placement.StoppedAt, m.placement.SwitchedAt = time.Time{}, time.Time{}
	return m.enterStep(ctx, step)
}

// restoreWrites lets the tenant write to the source again. It runs only once the placement says that the tenant is back there,
// so that no later pass can switch to a copy that lacks those writes.
func (m migrator) restoreWrites(ctx context.Context) error {
	source, err := m.readCurrentData(ctx)
	if err != nil {
		return err
	}
	if err := m.allowWrites(ctx, source); err != nil {
		return err
	}
	m.placement.SourceReadOnly = false
	return m.enterStep(ctx, m.placement.Step)
}

// allowWrites leaves alone a schema that is read-only because it is far over its quota.
func (m migrator) allowWrites(ctx context.Context, source currentData) error {
	if source.record.Allowance.ReadOnly {
		return nil
	}
	if err := m.pass.Change(func() error { return source.access.Store.SetWritable(ctx, source.record, true) }); err != nil {
		return fmt.Errorf("letting the tenant write to DataStore %s again: %w", m.placement.Source, err)
	}
	return nil
}

// abort ends a migration whose target is no longer wanted.
// A stopped tenant is restarted in one pass and its copy is erased in the next, so that a target which hangs can't keep it down.
func (m migrator) abort(ctx context.Context) error {
	if m.placement.Stopped() {
		return m.returnToSource(ctx, tenantdata.StepPrepare)
	}
	m.Copies.endTurn(m.key())
	target := m.placement.Target
	if !slices.Contains(m.placement.Kept, target) {
		// A copy that can't be erased is listed, so that the user can release it later.
		if err := m.eraseCopy(ctx, m.pass, target); err != nil {
			m.placement.Kept = append(m.placement.Kept, target)
		}
	}
	m.placement.Migration = tenantdata.Migration{}
	return cmp.Or(m.save(ctx), pipeline.Progress(reasonMigrating, "the migration to DataStore %s was cancelled", target))
}

// sourceIsFull reports whether the source refuses writes. From StepSwitch on, the tenant can't return to such a source,
// because it needs a new login there.
func (m migrator) sourceIsFull(ctx context.Context) bool {
	source, err := m.connect(ctx, m.pass, m.placement.Source)
	return err == nil && errors.Is(source.Store.CheckSpace(ctx), datastore.ErrFull)
}

// canReturnToSource reports whether the source answers, can record a new login, and still has the tenant's data.
// It must be true before a verified copy is abandoned, because that copy may be the only one left.
func (m migrator) canReturnToSource(ctx context.Context) bool {
	source, err := m.connect(ctx, m.pass, m.placement.Source)
	if err != nil || source.CheckSpace(ctx) != nil {
		return false
	}
	record, err := storage.FindRecord(ctx, m.pass, source)
	if err != nil || record == nil {
		return false
	}
	hasData, err := source.Store.HasData(ctx, record.Schema)
	return err == nil && (hasData || !record.Started)
}
