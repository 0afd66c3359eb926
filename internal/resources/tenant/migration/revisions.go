package migration

import (
	"context"
	"fmt"
	"time"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

// raiseRevisions makes clients see the data in a DataStore at higher revisions than they have seen of any earlier data.
// The tenant's pods must be stopped.
func (t Tenant) raiseRevisions(ctx context.Context, pass *pass, login storage.Login, access storeaccess.Access) error {
	claim, err := t.Claim.Get()
	if err != nil {
		return err
	}
	data, err := login.KeyspaceIn(access)
	if err != nil {
		return err
	}
	defer data.Close()
	return saveRaisedRevisions(ctx, pass, claim, access, data)
}

func saveRaisedRevisions(
	ctx context.Context, pass *pass, claim storage.Claim, access storeaccess.Access, data datastore.SchemaKeyspace,
) error {
	record, err := claim.Record(ctx, access)
	if err != nil {
		return err
	}
	return pass.Change(func() error {
		current, err := data.Revision(ctx)
		if err != nil {
			return fmt.Errorf("reading the revision of DataStore %s: %w", access.DataStore.Name, err)
		}
		// Revisions follow the real time, which may differ from pass.Now.
		record.Revisions = record.Revisions.Raised(current, time.Now())
		return access.Store.SaveRecord(ctx, record)
	})
}
