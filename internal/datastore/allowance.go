package datastore

import "time"

// Allowance is what the operator has decided about a schema's size. It is stored in the ownership record, where a tenant's
// author can't change it. All sizes are in bytes.
//
// It is zero for data that has never been held to a quota here: data from before quotas, and data that has just been moved or restored.
type Allowance struct {
	// Floor is the least that the default quota may be. It is set if the data was near or over that quota when it was first measured.
	Floor int64 `json:"floor,omitempty"`
	// Quota is the quota that Ceiling was chosen for.
	Quota int64 `json:"quota,omitempty"`
	// Ceiling is the size above which the schema becomes read-only. It is zero until the tenant's pods have surely read a new quota.
	Ceiling int64 `json:"ceiling,omitempty"`
	// ChangedAt is when the quota changed. It is set while Ceiling is zero.
	ChangedAt time.Time `json:"changedAt,omitzero"`
	// ReadOnly is set before the schema is made read-only, and cleared after it is made writable again.
	ReadOnly bool `json:"readOnly,omitempty"`
}
