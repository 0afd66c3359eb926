package migration

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

// replacementCopier copies data between a tenant's own schema and the side schemas of one replacement.
// Opening a schema revokes its other logins, so neither a pod nor `tenon restore --replace` can write during a copy.
type replacementCopier struct {
	pass  *pass
	claim storage.Claim
	// stores are the tenant's DataStores. The main one comes first.
	stores []storeaccess.Access
	// id is the replacement's ID.
	id string
}

func (c replacementCopier) pingAll(ctx context.Context) error {
	for _, access := range c.stores {
		if err := access.Ping(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c replacementCopier) openTenantSchema(ctx context.Context, access storeaccess.Access) (datastore.SchemaKeyspace, error) {
	record, err := c.claim.Record(ctx, access)
	if err != nil {
		return nil, err
	}
	return storage.OpenWithTemporaryLogin(ctx, c.pass, access, record)
}

func (c replacementCopier) openSideSchema(ctx context.Context, access storeaccess.Access, schema string) (datastore.Keyspace, error) {
	record, err := c.claim.FindSideSchema(ctx, access, schema)
	if record == nil {
		return nil, cmp.Or(err, fmt.Errorf("schema %s of DataStore %s is missing", schema, access.DataStore.Name))
	}
	return storage.OpenWithTemporaryLogin(ctx, c.pass, access, record)
}

// encryptedPrefix starts every stored value that an API server has encrypted.
var encryptedPrefix = []byte("k8s:enc:")

// checkStagedEncryption checks that every encrypted value in the staged data starts with the prefix of the tenant's current key.
func (c replacementCopier) checkStagedEncryption(ctx context.Context, currentKeyPrefix []byte) error {
	for _, access := range c.stores {
		staged, err := c.openSideSchema(ctx, access, c.claim.StagedSchema(c.id))
		if err != nil {
			return err
		}
		for entry, err := range staged.Scan(ctx, "") {
			if err != nil {
				return err
			}
			if bytes.HasPrefix(entry.Value, encryptedPrefix) && !bytes.HasPrefix(entry.Value, currentKeyPrefix) {
				return errors.New("the encryption key was rotated while the data was being staged")
			}
		}
	}
	return nil
}

// copyOldDataAside copies the tenant's current data to a side schema in each DataStore.
func (c replacementCopier) copyOldDataAside(ctx context.Context) error {
	for _, access := range c.stores {
		record, err := c.claim.ClaimSideSchema(ctx, c.pass, access, c.claim.ReplacedSchema(c.id), datastore.CopyIncomplete)
		if err != nil {
			return err
		}
		from, err := c.openTenantSchema(ctx, access)
		if err != nil {
			return err
		}
		to, err := storage.OpenWithTemporaryLogin(ctx, c.pass, access, record)
		if err != nil {
			return err
		}
		if err := copyAndVerify(ctx, from, to); err != nil {
			return fmt.Errorf("saving a copy of the tenant's current data in DataStore %s: %w", access.DataStore.Name, err)
		}
		// Revoking the temporary login also saves the record.
		record.CopyState = datastore.CopyReplaced
		if err := c.pass.Change(func() error { return access.Store.Revoke(ctx, record) }); err != nil {
			return err
		}
	}
	return nil
}

// sideData selects one of a replacement's two side schemas.
type sideData int

const (
	stagedData sideData = iota
	oldData
)

// overwriteFrom copies a side schema over the tenant's own schema, in each DataStore.
// The main ownership record names the replacement from before the first write until after the last.
// So no pod starts on a mixture of old and new data, even if the tenant is deleted and created again.
func (c replacementCopier) overwriteFrom(ctx context.Context, source sideData) error {
	sideSchema := c.claim.StagedSchema(c.id)
	if source == oldData {
		sideSchema = c.claim.ReplacedSchema(c.id)
	}
	hasData, err := c.stores[0].Store.HasData(ctx, sideSchema)
	if err != nil {
		return err
	}
	if source == stagedData && !hasData {
		return errNothingStaged
	}
	if err := c.editMainRecord(ctx, func(record *datastore.Record) { record.Replacing = c.id }); err != nil {
		return err
	}
	for _, access := range c.stores {
		from, err := c.openSideSchema(ctx, access, sideSchema)
		if err != nil {
			return err
		}
		to, err := c.openTenantSchema(ctx, access)
		if err != nil {
			return err
		}
		if err := copyAndVerify(ctx, from, to); err != nil {
			return fmt.Errorf("writing to DataStore %s: %w", access.DataStore.Name, err)
		}
		if err := saveRaisedRevisions(ctx, c.pass, c.claim, access, to); err != nil {
			return err
		}
	}
	return c.editMainRecord(ctx, func(record *datastore.Record) {
		record.Replacing = ""
		if source == stagedData {
			record.Started = true
			record.KubernetesVersion = cmp.Or(record.KubernetesVersion, c.pass.Owner.Spec.Kubernetes.Tag())
		}
	})
}

func (c replacementCopier) editMainRecord(ctx context.Context, edit func(*datastore.Record)) error {
	mainStore := c.stores[0]
	record, err := c.claim.Record(ctx, mainStore)
	if err != nil {
		return err
	}
	edit(record)
	return c.pass.Change(func() error { return mainStore.Store.SaveRecord(ctx, record) })
}

func copyAndVerify(ctx context.Context, from, to datastore.Keyspace) error {
	if err := to.Replace(ctx, from.Scan(ctx, "")); err != nil {
		return err
	}
	digest, err := datastore.DigestOf(from.Scan(ctx, ""))
	if err != nil {
		return err
	}
	return datastore.VerifyCopy(ctx, to, digest)
}
