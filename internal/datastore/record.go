package datastore

import (
	"encoding/json"
	"fmt"
	"slices"
)

// recordVersion is the version of a Record's stored format.
const recordVersion = 1

// Record is an ownership record: it says which tenant a schema belongs to.
// It is stored in the same datastore as the schema, where no tenant's login can read or change it.
type Record struct {
	Version  int    `json:"version"`
	Schema   string `json:"schema"`
	Username string `json:"username"`
	Owner    Owner  `json:"owner"`
	// Started is set once an API server has run on the schema. From then on, an empty schema means that data was lost.
	Started bool `json:"started,omitempty"`
	// KubernetesVersion is the latest version that has run on the schema. An earlier minor version may be unable to read the data.
	KubernetesVersion string `json:"kubernetes,omitempty"`
	// Overrides lists the tenant's resources that are stored in other DataStores.
	Overrides string `json:"overrides,omitempty"`
	// IsOverride is set if the schema stores only some of the tenant's resources, and the rest are in its main DataStore.
	IsOverride bool `json:"override,omitempty"`
	// ID differs between a tenant's records in two databases. If two DataStores return the same ID, they are the same database.
	ID string `json:"id,omitempty"`
	// CopyState is set if no API server may run on the data. Its value gives the reason, and is one of the Copy constants.
	CopyState string `json:"copy,omitempty"`
	// Restoring is the ID of an archive that is being loaded. While it is set, the schema may have only part of the archive.
	Restoring string `json:"restoring,omitempty"`
	// Replacing is the ID of a replacement that has begun to overwrite the data and has not finished.
	Replacing string `json:"replacing,omitempty"`
	// Parent names the schema whose staged or replaced data this schema stores. Erasing the parent also erases this schema.
	Parent string `json:"parent,omitempty"`
	// NamespaceUID distinguishes the owner's namespace from a later namespace with the same name.
	NamespaceUID string `json:"namespaceUID,omitempty"`
	// Revisions says how the tenant's clients see the datastore's revisions.
	Revisions Revisions `json:"revisions,omitzero"`
	// Allowance is what the operator has decided about the size of the data.
	Allowance Allowance `json:"allowance,omitzero"`
	// Connections is how many connections a SQL server keeps for the tenant's pods.
	Connections int `json:"connections,omitempty"`
	// Logins lists every login that may exist. A login is added before it is created and removed after it is deleted,
	// so an interruption never leaves an unlisted login behind.
	Logins []string `json:"logins,omitempty"`
	// PreviousLogin is the login of another program, such as Kamaji, from which the schema was adopted. It is set until
	// that login has been deleted.
	PreviousLogin string `json:"previousLogin,omitempty"`

	// Stored is for drivers only. It is zero for a record that has never been saved.
	Stored StoredState `json:"-"`
}

// StoredState is what the datastore contained when a Record was last read or saved.
type StoredState struct {
	// Revision lets a driver detect a concurrent write, as an object's resourceVersion does in Kubernetes.
	Revision int64
	// Username is the username that the record had reserved. Only a driver that stores reservations separately sets it.
	Username string
}

// The reasons why no API server may run on a schema.
const (
	// CopyIncomplete is set on the target of a copy until its data has been verified.
	CopyIncomplete = "incomplete"
	// CopyMigratedAway is set on the source of a migration once the tenant has switched to the target.
	CopyMigratedAway = "left"
	// CopyStaged is set on data that will replace the data of its parent schema.
	CopyStaged = "staged"
	// CopyReplaced is set on the data that its parent schema had before a replacement.
	CopyReplaced = "replaced"
)

// Owner identifies the tenant that owns a schema.
type Owner struct {
	Installation string `json:"installation"`
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	// Nonce is also stored with the tenant's Secrets. It proves ownership after a restore, which gives the tenant a new UID.
	Nonce string `json:"nonce"`
	// UID belongs to the TenantControlPlane that last proved ownership. It proves ownership if the Secrets are lost.
	UID string `json:"uid"`
}

// Is reports whether the claimant is this owner. Besides the names, either the UID or the nonce must match,
// because a namespace's name can be reused by someone else.
func (o Owner) Is(claimant Owner) bool {
	sameNames := o.Installation == claimant.Installation && o.Namespace == claimant.Namespace && o.Name == claimant.Name
	sameUID := o.UID != "" && o.UID == claimant.UID
	sameNonce := o.Nonce != "" && o.Nonce == claimant.Nonce
	return sameNames && (sameUID || sameNonce)
}

// PartitionLogins divides the record's logins into those that are listed in keep and the others.
func (r *Record) PartitionLogins(keep []string) (kept, others []string) {
	for _, login := range r.Logins {
		if slices.Contains(keep, login) {
			kept = append(kept, login)
		} else {
			others = append(others, login)
		}
	}
	return kept, others
}

// Encode sets the record's version to the current one, and returns the record in its stored format.
func (r *Record) Encode() ([]byte, error) {
	r.Version = recordVersion
	return json.Marshal(r)
}

// ParseRecord decodes the record that was stored under a schema's name.
func ParseRecord(schema string, encoded []byte) (*Record, error) {
	record := &Record{}
	if err := json.Unmarshal(encoded, record); err != nil {
		return nil, fmt.Errorf("the ownership record of schema %s is corrupt: %w", schema, err)
	}
	if record.Version != recordVersion {
		return nil, fmt.Errorf("the ownership record of schema %s has version %d, but this release of Tenon reads only version %d",
			schema, record.Version, recordVersion)
	}
	if record.Schema != schema {
		return nil, fmt.Errorf("the ownership record of schema %s is corrupt: it names another schema", schema)
	}
	return record, nil
}
