package tenantdata

import (
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
)

// ResourceMigration names the handler that migrates a tenant.
const ResourceMigration = "migration"

// DrainState says why a tenant still uses a DataStore that is draining. Its values are shown to users.
type DrainState string

// These states end without anyone's help.
const (
	DrainMigrating DrainState = "migrating"
	DrainWaiting   DrainState = "waiting to migrate"
	DrainDeleting  DrainState = "being deleted"
)

// In these states, a person must act.
const (
	DrainNamed    DrainState = "kept here by spec.dataStore or its default"
	DrainOverride DrainState = "kept here by spec.dataStoreOverrides"
	DrainNoTarget DrainState = "without another DataStore to go to"
	DrainStalled  DrainState = "stalled in a migration"
	DrainPaused   DrainState = "paused"
)

// In these states, the tenant doesn't run on the DataStore.
const (
	// DrainOldCopy means that the DataStore holds only data that the user has yet to release.
	DrainOldCopy DrainState = "old copy"
	DrainGone    DrainState = ""
)

// Remains reports whether the tenant still needs the DataStore to run.
func (s DrainState) Remains() bool { return s != DrainOldCopy && s != DrainGone }

// EndsByItself reports whether the operator is taking the tenant off the DataStore.
func (s DrainState) EndsByItself() bool {
	return s == DrainMigrating || s == DrainWaiting || s == DrainDeleting
}

// DrainStateOf works out a tenant's DrainState for a DataStore, from the tenant's spec and status alone.
func DrainStateOf(tenant *v1alpha1.TenantControlPlane, dataStore string) DrainState {
	data, isNamed := tenant.Status.Data, tenant.NamedDataStore() == dataStore
	isOverride := slices.ContainsFunc(tenant.Spec.DataStoreOverrides, func(override v1alpha1.DataStoreOverride) bool {
		return override.DataStore == dataStore
	})
	runsHere := isNamed || isOverride || slices.Contains([]string{data.DataStore, data.Source, data.Target}, dataStore)
	placementReason := tenant.Status.Resource(ResourcePlacement).Reason
	switch {
	case !runsHere && slices.Contains(data.Kept, dataStore):
		return DrainOldCopy
	case !runsHere:
		return DrainGone
	case tenant.Annotations[v1alpha1.AnnotationPaused] == "true":
		return DrainPaused
	case tenant.DeletionTimestamp != nil:
		return DrainDeleting
	case isOverride:
		return DrainOverride
	case isNamed:
		return DrainNamed
	case tenant.Status.ObservedGeneration != tenant.Generation:
		return DrainWaiting // The rest of the status is about an earlier spec.
	case tenant.Status.Resource(ResourceMigration).State == v1alpha1.StateStalled:
		return DrainStalled
	case data.Step != "":
		return DrainMigrating
	case placementReason == ReasonNoMatch, placementReason == ReasonClosed:
		return DrainNoTarget
	}
	return DrainWaiting
}
