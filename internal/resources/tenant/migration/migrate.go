package migration

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

const reasonMigrating = "Migrating"

// These limit how long, and how often, one migration may stop the tenant's API.
const (
	// StopTimeout limits the time that StepStop waits for the pods.
	StopTimeout = 2 * time.Minute
	// SwitchTimeout limits the time from the end of the copy until the pods can start.
	SwitchTimeout = 15 * time.Minute
	// MaxLosses is how often a copy may fail, or be interrupted while the API is stopped, before the migration fails.
	MaxLosses = 5
)

// Migrate is the handler that moves the tenant's data to the DataStore that its placement wants. It takes one step in each pass.
func (t Tenant) Migrate() Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:    pipeline.Named(tenantdata.ResourceMigration, t.Placement),
		Timeout: stepTimeout,
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			due, err := t.MigrationIsDue(pass)
			if !due {
				return none, err
			}
			migrator := migrator{Tenant: t, pass: pass, placement: t.Placement.Value()}
			if err := cmp.Or(migrator.waitInBackground(), pass.RequireLive()); err != nil {
				return none, err
			}
			return none, migrator.advance(ctx)
		},
		Remove: func(_ context.Context, pass *pass) error {
			t.Copies.endTurn(client.ObjectKeyFromObject(pass.Owner))
			return nil
		},
	}
}

// MigrationIsDue reports whether a migration is under way or can start. If one must wait, the error says why.
func (t Tenant) MigrationIsDue(pass *pass) (bool, error) {
	placement := t.Placement.Value()
	isReplacing := placement.Replacement.Step != "" || metav1.HasAnnotation(pass.Owner.ObjectMeta, v1alpha1.AnnotationReplace)
	switch {
	case placement.Restore != "":
		return false, nil
	case placement.Step != "":
		return true, nil
	case placement.DataStore == placement.Wanted:
		return false, nil
	case pass.Owner.Takeover().SharesData():
		return false, pipeline.Progress("TakingOver", "the migration starts once `tenon adopt` has stopped Kamaji's pods")
	case isReplacing:
		return false, pipeline.Progress(tenantdata.ReasonReplacing,
			"the migration starts once `tenon restore --replace` has ended: if that command was interrupted, remove the annotation %s",
			v1alpha1.AnnotationReplace)
	}
	return true, nil
}

// migrator does one pass's work on a migration. Its methods edit their own copy of the placement, and then save it.
type migrator struct {
	Tenant
	pass      *pass
	placement tenantdata.Placement
}

// advance decides whether the migration starts, ends, or continues with its current step.
func (m migrator) advance(ctx context.Context) error {
	wanted, step := m.placement.Wanted, m.placement.Step
	switch {
	case step == "":
		m.placement.Source, m.placement.Target = m.placement.DataStore, wanted
		return m.enterStep(ctx, tenantdata.StepPrepare)
	case step == tenantdata.StepResume:
		return m.finish(ctx)
	case m.placement.SourceReadOnly && !m.placement.Stopped():
		return m.restoreWrites(ctx)
	case m.placement.Target != wanted && (step != tenantdata.StepSwitch || !m.sourceIsFull(ctx)):
		return m.abort(ctx)
	case step == tenantdata.StepFailed && m.placement.Attempt == m.attemptID():
		return pipeline.Stall("MigrationFailed",
			"the tenant is on DataStore %[1]s, because its migration to %[2]s failed: %[3]s. "+
				"To try again, change the annotation %[4]s. To stay, set spec.dataStore back to %[1]s",
			m.placement.Source, m.placement.Target, m.placement.Failure, v1alpha1.AnnotationReconcile)
	case step == tenantdata.StepFailed:
		m.placement.Losses = 0
		return m.returnToSource(ctx, tenantdata.StepPrepare)
	}
	target, err := m.openTarget(ctx)
	if err != nil {
		return m.handleLostTarget(ctx, err)
	}
	switch step {
	case tenantdata.StepPrepare:
		return m.prepare(ctx, target)
	case tenantdata.StepCopy, tenantdata.StepVerify:
		return m.followCopy(ctx, target)
	case tenantdata.StepStop:
		return m.completeCopy(ctx, target)
	case tenantdata.StepSwitch:
		return m.switchToTarget(ctx)
	}
	return unknownStepError(m.pass, string(step))
}

// openTarget opens the DataStore to move to, and checks that it answers, confines its logins and accepts writes.
func (m migrator) openTarget(ctx context.Context) (storeaccess.Access, error) {
	target, err := m.connect(ctx, m.pass, m.placement.Target)
	if err != nil {
		return target, err
	}
	if err := target.CheckConfinement(ctx); err != nil {
		return target, err
	}
	return target, target.CheckSpace(ctx)
}

// enterStep saves the placement with a new step, and reports the migration's progress.
func (m migrator) enterStep(ctx context.Context, step tenantdata.Step) error {
	m.placement.Step = step
	return cmp.Or(m.save(ctx), m.progress())
}

func (m migrator) save(ctx context.Context) error {
	return savePlacement(ctx, m.pass, m.placement)
}

func (m migrator) progress() error {
	return pipeline.Progress(reasonMigrating,
		"the data is moving from DataStore %s to %s: step %s", m.placement.Source, m.placement.Target, m.placement.Step)
}
