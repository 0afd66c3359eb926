package migration

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

// migrationCopier copies a tenant's schema from one datastore to another.
// Opening a schema revokes its other logins. So no process that has outlived its Pod can write during the copy,
// and neither can an earlier leader of the operator that is still copying.
type migrationCopier struct {
	pass                       *pass
	source, target             storeaccess.Access
	sourceRecord, targetRecord *datastore.Record
}

// open opens both schemas. Granting the login to the target also saves its record as an incomplete copy.
func (c migrationCopier) open(ctx context.Context) (from, to datastore.Keyspace, err error) {
	from, err = storage.OpenWithTemporaryLogin(ctx, c.pass, c.source, c.sourceRecord)
	if err != nil {
		return nil, nil, err
	}
	c.targetRecord.CopyState, c.targetRecord.Started = datastore.CopyIncomplete, false
	to, err = storage.OpenWithTemporaryLogin(ctx, c.pass, c.target, c.targetRecord)
	return from, to, err
}

func (c migrationCopier) copy(ctx context.Context) error {
	from, to, err := c.open(ctx)
	if err != nil {
		return err
	}
	return to.Replace(ctx, from.Scan(ctx, ""))
}

// verify compares the copy with the source. If they are equal, it records that an API server may run on the copy.
func (c migrationCopier) verify(ctx context.Context) error {
	from, to, err := c.open(ctx)
	if err != nil {
		return err
	}
	digest, err := datastore.DigestOf(from.Scan(ctx, ""))
	if err != nil {
		return err
	}
	if digest.Keys == 0 && c.sourceRecord.Started {
		return errors.New("the source is empty, although the tenant has run on it")
	}
	if err := datastore.VerifyCopy(ctx, to, digest); err != nil {
		return err
	}
	c.targetRecord.CopyState = ""
	c.targetRecord.Started = c.sourceRecord.Started
	c.targetRecord.KubernetesVersion = c.sourceRecord.KubernetesVersion
	c.targetRecord.Overrides = c.sourceRecord.Overrides
	// Revoking the temporary login also saves the record.
	return c.pass.Change(func() error { return c.target.Store.Revoke(ctx, c.targetRecord) })
}

// withWatchdog runs copy or verify for as long as the spec names the target, and both datastores answer.
func (c migrationCopier) withWatchdog(ctx context.Context, work func(context.Context) error) error {
	return watchdog{checkWanted: c.checkSpecNamesTarget, ping: c.pingBoth}.run(ctx, work)
}

// checkSpecNamesTarget reads the tenant again. A read that fails is no reason to stop copying.
func (c migrationCopier) checkSpecNamesTarget(ctx context.Context) error {
	var latest v1alpha1.TenantControlPlane
	err := c.pass.Get(ctx, client.ObjectKeyFromObject(c.pass.Owner), &latest)
	// The target of a tenant with a selector doesn't change during a migration.
	if named := latest.NamedDataStore(); err == nil && named != "" && named != c.target.DataStore.Name {
		return errors.New("spec.dataStore was changed")
	}
	return nil
}

func (c migrationCopier) pingBoth(ctx context.Context) error {
	return cmp.Or(c.source.Ping(ctx), c.target.Ping(ctx))
}
