package datastore

import "context"

// Usage is what a schema held at one revision.
type Usage struct {
	// Size is the sum of the lengths of the live keys and their values, in bytes. A key's length leaves out EtcdPrefix.
	Size int64
	// Written is the same sum over all that was written since an earlier revision. Only a UsagePoller sets it.
	Written  int64
	Revision int64
}

// UsagePoller is a Store whose schemas are measured again and again. The SQL drivers implement it.
type UsagePoller interface {
	// PollUsage measures a schema with the tenant's login, for the reason that Keyspace gives, and leaves no connection open.
	// writtenAfter is the revision of the previous Usage. If it is zero, so is Written.
	PollUsage(ctx context.Context, schema string, login Credential, writtenAfter int64) (Usage, error)
}

// UsageWatcher is a Store whose schemas are measured once, and then followed with one watch. The etcd driver implements it.
type UsageWatcher interface {
	// ScanUsage measures a schema at the latest revision.
	ScanUsage(ctx context.Context, schema string) (Usage, error)
	// Position returns the latest revision.
	Position(ctx context.Context) (Position, error)
	// WatchUsage reports the changes in all schemas after a revision, until it fails or the context ends.
	// With each batch, it passes the revision up to which it has reported every change.
	// It returns ErrCompacted if the datastore no longer has those changes.
	WatchUsage(ctx context.Context, after int64, report func(changes []UsageChange, upTo int64)) error
}

// Position is a point in a datastore's history. Two revisions can be compared only if they are of the same cluster.
type Position struct {
	Cluster  uint64
	Revision int64
}

// UsageChange is the effect of writing or deleting one key.
type UsageChange struct {
	Schema   string
	Revision int64
	// Growth is negative if the schema has become smaller.
	Growth int64
	// GrowthUnknown is set if the key's previous value has been compacted. The schema must then be measured again.
	GrowthUnknown bool
	Written       int64
}
