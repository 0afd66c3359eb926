package migration

import (
	"cmp"
	"context"
	"errors"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/quota"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// This file has the steps during which the tenant serves from the source.

func (m migrator) key() client.ObjectKey { return client.ObjectKeyFromObject(m.pass.Owner) }

// waitInBackground returns the migration's progress if the pass has nothing to do but wait for its turn, or for a task.
// It sends no request, and returns nil if there is work.
func (m migrator) waitInBackground() error {
	if m.placement.Target != m.placement.Wanted || m.placement.SourceReadOnly {
		return nil
	}
	if m.placement.Step == tenantdata.StepPrepare && !m.Copies.hasRoom(m.key()) {
		return m.waitForTurn()
	}
	if _, task := m.Copies.find(m.key()); task.isRunning() && task.name == string(m.placement.Step) {
		return m.progress()
	}
	return nil
}

func (m migrator) waitForTurn() error {
	return pipeline.Progress(reasonMigrating,
		"the tenant serves from DataStore %s, and waits for its turn to move to %s: %d tenants move at a time",
		m.placement.Source, m.placement.Target, MaxCopies)
}

// copyInputs changes when the copy's connections may have stopped working. It leaves out the administrator's login,
// which a copy doesn't use.
func (m migrator) copyInputs(target storeaccess.Access) string {
	var name string
	if login, err := m.Login.Get(); err == nil {
		name, _ = tenantdata.ParseLogin(login.Secret.Data)
	}
	return utilities.Checksum(string(m.pass.Owner.UID), name, target.DataStore.Name, utilities.Checksum(target.Settings.Endpoints...))
}

// openSource prefers the tenant's own login, because a full source can't record another.
// A tenant that the source has refused a login, as for lack of connections, must be able to leave too.
func (m migrator) openSource(ctx context.Context, source currentData) (datastore.SchemaKeyspace, error) {
	if login, err := m.Login.Get(); err == nil {
		return login.KeyspaceIn(source.access)
	}
	return storage.OpenWithFurtherLogin(ctx, m.pass, source.access, source.record)
}

// checkPodsCanStop returns an error if the tenant has pods, and the handler of its Deployment could not replace them.
func (m migrator) checkPodsCanStop(ctx context.Context) error {
	pods, blocker := m.Pods.Get()
	if pods.Applied() {
		return nil
	}
	pods, err := controlplane.Observe(ctx, m.pass)
	if err != nil || pods.ScaledToZero() {
		return err
	}
	return cmp.Or(blocker, m.progress())
}

// prepare claims the schema in the target, and starts the copy once it is the tenant's turn.
//
// The copy's login to the target revokes all others there, so an earlier leader of the operator that is still copying can't write.
func (m migrator) prepare(ctx context.Context, target storeaccess.Access) error {
	source, err := m.readCurrentData(ctx)
	if err != nil {
		return err
	}
	if err := m.checkPodsCanStop(ctx); err != nil {
		return err
	}
	shares, _ := m.Shares.Get() // Without them, the tenant counts as not measured.
	if err := quota.CheckTarget(m.pass.Owner, shares, target.DataStore); err != nil {
		m.Copies.endTurn(m.key())
		return err
	}
	record, err := source.claim.ClaimForCopy(ctx, m.pass, target, source.record)
	if err != nil {
		return err
	}
	job, err := m.Copies.takeTurn(m.key(), m.copyInputs(target), func() (*datastore.LiveCopy, error) {
		arriving := m.Copies.announce(m.key(), target.DataStore.Name, quota.SizeToMove(shares))
		if err := quota.CheckRoom(target.DataStore, arriving); err != nil {
			m.pass.WakeAt(m.pass.Now.Add(time.Minute)) // No watch reports a change of room.
			return nil, err
		}
		// The source is still read-only if the placement of an earlier attempt was deleted.
		if err := m.allowWrites(ctx, source); err != nil {
			return nil, err
		}
		// Granting the login also saves the record.
		record.CopyState, record.Started, record.Allowance = datastore.CopyIncomplete, false, datastore.Allowance{}
		to, err := storage.OpenBeyondPass(ctx, m.pass, target, record)
		if err != nil {
			return nil, err
		}
		from, err := m.openSource(ctx, source)
		if err != nil {
			to.Close()
			return nil, err
		}
		return datastore.NewLiveCopy(from, to), nil
	})
	if job == nil {
		return cmp.Or(err, m.waitForTurn())
	}
	m.Copies.start(m.key(), job, string(tenantdata.StepCopy), copyAll)
	return m.enterStep(ctx, tenantdata.StepCopy)
}

func copyAll(ctx context.Context, live *datastore.LiveCopy) error { return live.CatchUp(ctx) }

// verifyAll checks the copy, and then catches up until little is left for the pause.
// It stops trying with a tenant that writes as fast as it can be copied.
func verifyAll(ctx context.Context, live *datastore.LiveCopy) error {
	const maxRounds, shortRound = 20, 500 * time.Millisecond
	if err := live.Verify(ctx); err != nil {
		return err
	}
	for range maxRounds {
		start := time.Now()
		if err := live.CatchUp(ctx); err != nil || time.Since(start) < shortRound {
			return err
		}
	}
	return nil
}

// followCopy takes the migration from StepCopy to StepStop, as each task ends.
func (m migrator) followCopy(ctx context.Context, target storeaccess.Access) error {
	job, task := m.Copies.find(m.key())
	switch {
	case task == nil:
		return m.returnToSource(ctx, tenantdata.StepPrepare)
	case task.isRunning():
		return m.progress()
	case job.inputs != m.copyInputs(target):
		return m.returnToSource(ctx, tenantdata.StepPrepare)
	case task.err != nil:
		return m.handleFailedCopy(ctx, task.err)
	case m.placement.Step == tenantdata.StepCopy:
		return m.enterStep(ctx, tenantdata.StepVerify)
	case task.name != string(tenantdata.StepVerify):
		m.Copies.start(m.key(), job, string(tenantdata.StepVerify), verifyAll)
		return m.progress()
	}
	return m.beginPause(ctx, job)
}

// beginPause tells the pods to stop.
func (m migrator) beginPause(ctx context.Context, job *copyJob) error {
	if err := m.checkPodsCanStop(ctx); err != nil {
		return err
	}
	source, err := m.readCurrentData(ctx)
	if err != nil {
		return err
	}
	// A full etcd still changes a login's rights. A full SQL server doesn't, but it takes no write of the tenant's either.
	m.placement.SourceReadOnly = true
	if source.access.Settings.Driver.SQL() {
		err := source.access.Store.CheckSpace(ctx)
		if err != nil && !errors.Is(err, datastore.ErrFull) {
			return err
		}
		m.placement.SourceReadOnly = err == nil
	}
	// The task may have ended long before this pass.
	if err := job.live.CatchUp(ctx); err != nil {
		m.placement.SourceReadOnly = false
		return m.handleFailedCopy(ctx, err)
	}
	m.placement.StoppedAt = m.pass.Now
	return m.enterStep(ctx, tenantdata.StepStop)
}
