package migration

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// finish ends the migration once the tenant's API serves from the target. It doesn't wait if the tenant has no replicas.
// Nor does it if yet another DataStore is wanted, so that a tenant can leave a target on which it can't start.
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
