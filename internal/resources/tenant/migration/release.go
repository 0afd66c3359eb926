package migration

import (
	"context"
	"slices"
	"strings"
	"time"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// Release is the handler that erases the old data that a migration or a replacement has kept.
// The user asks for that with AnnotationReleaseSource. Until then, the condition SourceKept says where the data is.
func (t Tenant) Release() Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:    pipeline.Named("release", t.Placement).Raising(v1alpha1.ConditionSourceKept),
		Timeout: time.Minute,
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			placement := t.Placement.Value()
			earlier := placement.EarlierData()
			if len(earlier) > 0 {
				pass.Notice(v1alpha1.ConditionSourceKept, "SourceKept",
					"DataStore %s still has this tenant's earlier data: erase it with `kubectl annotate -n %s tcp %s %s=%s`",
					strings.Join(earlier, " and "), pass.Owner.Namespace, pass.Owner.Name, v1alpha1.AnnotationReleaseSource, earlier[0])
			}
			dataStore, requested := pass.Owner.Annotations[v1alpha1.AnnotationReleaseSource]
			switch {
			case !requested:
				return none, nil
			case placement.Step != "" || placement.DataStore != placement.Wanted:
				return none, pipeline.Hold(reasonMigrating, "no earlier data is released until the migration has ended")
			case placement.Replacement.Step != "":
				return none, pipeline.Hold(tenantdata.ReasonReplacing, "no earlier data is released until the replacement has ended")
			case slices.Contains(earlier, dataStore):
				if err := t.release(ctx, pass, placement, dataStore); err != nil {
					return none, err
				}
			}
			// If the annotation stayed, it would erase the source of a later migration as soon as that ended.
			return none, kube.Edit(ctx, pass, pass.Owner, func() { delete(pass.Owner.Annotations, v1alpha1.AnnotationReleaseSource) })
		},
	}
}

// release erases the tenant's old data in one DataStore, and removes that DataStore from the placement's lists.
func (t Tenant) release(ctx context.Context, pass *pass, placement tenantdata.Placement, dataStore string) error {
	// An unfinished replacement may need the old data to roll back. The login is granted only if there is no such replacement.
	if _, err := t.Login.Get(); err != nil {
		return err
	}
	if dataStore != placement.DataStore {
		if err := t.eraseCopy(ctx, pass, dataStore); err != nil {
			return err
		}
	}
	// The DataStores of spec.dataStoreOverrides have replaced data too, but the placement doesn't list them.
	// Their data is erased with that of the current DataStore, or with that of the last DataStore in the list.
	if dataStore == placement.DataStore || slices.Equal(placement.Replaced, []string{dataStore}) {
		if err := t.eraseSideSchemas(ctx, pass, isReplacedData); err != nil {
			return err
		}
	}
	isReleased := func(name string) bool { return name == dataStore }
	placement.Kept = slices.DeleteFunc(slices.Clone(placement.Kept), isReleased)
	placement.Replaced = slices.DeleteFunc(slices.Clone(placement.Replaced), isReleased)
	return placement.Save(ctx, pass)
}

// eraseCopy erases the tenant's schema in a DataStore that the tenant doesn't run on.
func (t Tenant) eraseCopy(ctx context.Context, pass *pass, dataStore string) error {
	current, err := t.readCurrentData(ctx)
	if err != nil {
		return err
	}
	return current.claim.EraseCopy(ctx, pass, t.Opener, dataStore, current.record)
}

// eraseSideSchemas erases the side schemas for which shouldErase returns true, in each DataStore that the tenant runs on.
func (t Tenant) eraseSideSchemas(ctx context.Context, pass *pass, shouldErase func(*datastore.Record) bool) error {
	claim, err := t.Claim.Get()
	if err != nil {
		return err
	}
	if err := pass.RequireLive(); err != nil {
		return err
	}
	for _, access := range t.claimedStores().All() {
		if err := claim.EraseSideSchemas(ctx, pass, access, shouldErase); err != nil {
			return err
		}
	}
	return nil
}

// isReplacedData selects the side schemas with a complete copy of the data from before a replacement. They stay until released.
func isReplacedData(side *datastore.Record) bool { return side.CopyState == datastore.CopyReplaced }

// isTemporary selects all other side schemas: staged data, and incomplete copies.
func isTemporary(side *datastore.Record) bool { return !isReplacedData(side) }
