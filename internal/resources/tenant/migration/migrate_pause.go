package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// This file has the steps during which the tenant's API is stopped.

// leaderLeases are left out of a copy. The old pods can't release them in a read-only source,
// and the new controller manager and scheduler would do nothing until they had expired.
var leaderLeases = []string{"leases/kube-system/kube-controller-manager", "leases/kube-system/kube-scheduler"}

// completeCopy ends the tenant's writes to the source, copies the last of them, and records that an API server may run on the copy.
// It doesn't wait for the pods to stop, because the source itself refuses their writes.
func (m migrator) completeCopy(ctx context.Context, target storeaccess.Access) error {
	job, _ := m.Copies.find(m.key())
	if job == nil {
		return m.retry(ctx, errors.New("the operator was interrupted while the tenant's API was stopped"))
	}
	pods, err := controlplane.Observe(ctx, m.pass)
	if err != nil {
		return err
	}
	if !pods.ScaledToZero() || !m.placement.SourceReadOnly && len(pods.All()) > 0 {
		deadline := m.placement.StoppedAt.Add(StopTimeout)
		if !m.pass.Now.Before(deadline) {
			return m.giveUp(ctx, fmt.Errorf("the pods had not stopped after %s", StopTimeout))
		}
		m.pass.WakeAt(deadline)
		return m.progress()
	}
	if err := m.copyLastWrites(ctx, job.live, target); err != nil {
		return m.handleFailedCopy(ctx, err)
	}
	m.placement.DataStore, m.placement.NeedsRevisions = m.placement.Target, false
	m.Copies.endTurn(m.key())
	return m.enterStep(ctx, tenantdata.StepSwitch)
}

func (m migrator) copyLastWrites(ctx context.Context, live *datastore.LiveCopy, target storeaccess.Access) error {
	source, err := m.readCurrentData(ctx)
	if err != nil {
		return err
	}
	record, err := source.claim.Record(ctx, target)
	if err != nil {
		return err
	}
	if m.placement.SourceReadOnly {
		if err := m.pass.Change(func() error { return source.access.Store.SetWritable(ctx, source.record, false) }); err != nil {
			return err
		}
	}
	if record.Revisions, err = live.Finish(ctx, source.record.Revisions, leaderLeases...); err != nil {
		return err
	}
	if !m.placement.SourceReadOnly && !errors.Is(source.access.Store.CheckSpace(ctx), datastore.ErrFull) {
		return errors.New("the source was full when the API was stopped, but may have taken writes since")
	}
	if live.LastingKeys() == 0 && source.record.Started {
		return errSourceEmpty
	}
	record.CopyState = ""
	record.Started = source.record.Started
	record.KubernetesVersion = source.record.KubernetesVersion
	record.Overrides = source.record.Overrides
	// Revoking the copy's login also saves the record.
	return m.pass.Change(func() error { return target.Store.Revoke(ctx, record) })
}

// switchToTarget lets the pods start once the tenant has a login to the target, and no old pod can answer from the source.
func (m migrator) switchToTarget(ctx context.Context) error {
	login, blocker := m.Login.Get()
	if blocker == nil && m.placement.NeedsRevisions {
		if err := m.raiseRevisions(ctx, m.pass, login, m.claimedStores().Access); err != nil {
			return err
		}
		m.placement.NeedsRevisions = false
		return m.enterStep(ctx, tenantdata.StepSwitch)
	}
	if blocker == nil {
		blocker = m.cutOffOldPods(ctx)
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
	if !m.canReturnToSource(ctx) {
		return blocker
	}
	return m.giveUp(ctx, fmt.Errorf("the pods could not start within %s of the copy: %w", SwitchTimeout, blocker))
}

// cutOffOldPods returns nil once the old pods have stopped, or are terminating and have lost their login.
// Until then, one of them could answer a read with data that the new pods have already changed.
func (m migrator) cutOffOldPods(ctx context.Context) error {
	pods, err := controlplane.Observe(ctx, m.pass)
	switch {
	case err != nil:
		return err
	case len(pods.All()) == 0 && pods.Stopped(m.pass.Now):
		return nil
	case !pods.Terminating():
		return m.progress()
	}
	if err := m.revokeSourceLogins(ctx); err != nil && !pods.Stopped(m.pass.Now) {
		return m.progress()
	}
	return nil
}

func (m migrator) revokeSourceLogins(ctx context.Context) error {
	// Waiting for a source that hangs would take longer than waiting for the pods.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	source, err := m.connect(ctx, m.pass, m.placement.Source)
	if err != nil {
		return err
	}
	record, err := storage.FindRecord(ctx, m.pass, source)
	if err != nil || record == nil {
		return err
	}
	// Someone may have pointed the source's DataStore at the target's database.
	current, err := m.readCurrentData(ctx)
	if err != nil || current.record.ID == record.ID {
		return err
	}
	return m.pass.Change(func() error { return source.Store.Revoke(ctx, record) })
}
