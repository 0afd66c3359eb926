// Package migration has the handlers that move or overwrite a tenant's data:
//
//   - [Tenant.Migrate] moves the data to another DataStore, and [Tenant.MarkSources] makes the old copy unusable.
//   - [Tenant.Restore] keeps a new tenant stopped while `tenon restore` loads an archive into it.
//   - [Tenant.Replace] overwrites a running tenant's data with an archive, for `tenon restore --replace`.
//   - [Tenant.Release] erases the old data that a migration or a replacement has kept.
//
// A migration and a replacement take one step in each pass, and save it in the tenant's placement. So they continue after a
// restart of the operator. The tenant's other handlers read the placement to know when to stop the pods or revoke the login.
//
// Whatever loads data also stores new [datastore.Revisions], so that a client's earlier watch ends with 410 Gone.
package migration

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/quota"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
	// Handler is a handler that has no value for later handlers.
	Handler = pipeline.Resource[tenant, pipeline.None]
)

const (
	// copyTimeout limits one step of a replacement that copies data.
	copyTimeout = time.Hour
	// stepTimeout limits the work of a pass apart from copying. It is short, because the tenant's API may be stopped.
	stepTimeout = 3 * pipeline.DefaultTimeout
)

// Tenant has the handles that this package's handlers read. Its methods return those handlers.
//
// Migrate, Replace and Release list only Placement as a dependency, and read the other handles with Get.
// They must be able to undo a step while the other handlers are blocked, for example by an unreachable target.
type Tenant struct {
	Opener    storeaccess.Opener
	Placement *pipeline.Handle[tenantdata.Placement]
	Stores    *pipeline.Handle[storage.Stores]
	Claim     *pipeline.Handle[storage.Claim]
	Login     *pipeline.Handle[storage.Login]
	// EncryptionKey is the key that the Secrets in a replacement's staged data must be encrypted with.
	EncryptionKey *pipeline.Handle[secrets.Secret]
	Pods          *pipeline.Handle[controlplane.Pods]
	Shares        *pipeline.Handle[[]quota.Share]
	Copies        *Copies
}

// currentData is the data that a tenant runs on: its claim, its main DataStore, and its ownership record there.
type currentData struct {
	claim  storage.Claim
	access storeaccess.Access
	record *datastore.Record
}

func (t Tenant) readCurrentData(ctx context.Context) (currentData, error) {
	claim, err := t.Claim.Get()
	if err != nil {
		return currentData{}, err
	}
	access := t.claimedStores().Access
	record, err := claim.Record(ctx, access)
	return currentData{claim: claim, access: access, record: record}, err
}

// claimedStores returns the tenant's DataStores. Call it only after Claim.Get has succeeded, which implies that Stores.Get does.
func (t Tenant) claimedStores() storage.Stores {
	stores, _ := t.Stores.Get()
	return stores
}

// connect opens a DataStore that the tenant may use, and checks that it answers.
func (t Tenant) connect(ctx context.Context, pass *pass, dataStore string) (storeaccess.Access, error) {
	access, err := storage.Open(ctx, pass, t.Opener, dataStore)
	if err != nil {
		return access, err
	}
	return access, access.Ping(ctx)
}

// savePlacement saves the placement even if ctx has timed out, so that a step which ran out of time can record its failure.
// It saves nothing once ctx is cancelled: while the operator shuts down, every call fails, and those failures mean nothing.
func savePlacement(ctx context.Context, pass *pass, placement tenantdata.Placement) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	ctx, cancel := withFreshTimeout(ctx)
	defer cancel()
	return placement.Save(ctx, pass)
}

// withFreshTimeout returns a context with a short deadline of its own, even if the given one has expired.
func withFreshTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), pipeline.DefaultTimeout)
}

// failureText shortens an error so that it can be stored in the placement.
func failureText(cause error) string { return fmt.Sprintf("%.500s", cause.Error()) }

func unknownStepError(pass *pass, step string) error {
	return pipeline.Stall("PlacementCorrupt",
		"ConfigMap %s has the step %.32q, which this release of Tenon does not know", pass.Key(tenantdata.ResourcePlacement).Name, step)
}
