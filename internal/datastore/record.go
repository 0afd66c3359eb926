package datastore

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"tenon.dev/tenon/internal/utilities"
)

// recordVersion is the version of the stored form of a Record.
const recordVersion = 1

// Record says whose a schema is. It is stored in the database, out of every tenant's reach.
type Record struct {
	Version  int    `json:"version"`
	Schema   string `json:"schema"`
	Username string `json:"username"`
	Owner    Owner  `json:"owner"`
	// Started is set once an API server has run on the schema, which must not be empty from then on.
	Started bool `json:"started,omitempty"`
	// Kubernetes is the latest version that has run on the schema. An earlier minor version may not read what it wrote.
	Kubernetes string `json:"kubernetes,omitempty"`
	// Logins may exist. Each is listed before it is made and until it is gone, so none is ever forgotten.
	Logins []string `json:"logins,omitempty"`

	// revision and reserved are what the database held when the record was read.
	revision int64
	reserved string
}

// Owner identifies a tenant.
type Owner struct {
	Installation string `json:"installation"`
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	// Nonce is also kept with the tenant's Secrets. It proves a claim after a restore, which changes the UID.
	Nonce string `json:"nonce"`
	// UID is that of the object that last proved the claim. It proves it again when the Secrets are gone.
	UID string `json:"uid"`
}

// Is reports whether a claimant is this owner. A name alone is not enough: a namespace can change hands.
func (o Owner) Is(claimant Owner) bool {
	return o.Installation == claimant.Installation && o.Namespace == claimant.Namespace && o.Name == claimant.Name &&
		(o.UID != "" && o.UID == claimant.UID || o.Nonce != "" && o.Nonce == claimant.Nonce)
}

func parseRecord(schema string, encoded []byte) (*Record, error) {
	record := &Record{}
	if err := json.Unmarshal(encoded, record); err != nil {
		return nil, fmt.Errorf("the ownership record of schema %s is corrupt: %w", schema, err)
	}
	if record.Version != recordVersion {
		return nil, fmt.Errorf("the ownership record of schema %s has version %d, and this operator reads version %d", schema, record.Version, recordVersion)
	}
	if record.Schema != schema {
		return nil, fmt.Errorf("the ownership record of schema %s names another schema", schema)
	}
	return record, nil
}

var (
	validSchema = regexp.MustCompile(`^[a-zA-Z0-9][-_a-zA-Z0-9]{0,62}$`)
	loginSuffix = regexp.MustCompile(`^_[0-9a-f]{16}$`)
)

// ValidSchema reports whether a name could be a schema's. None holds a slash, so no two overlap.
func ValidSchema(schema string) bool { return validSchema.MatchString(schema) }

// NewLogin names one generation of a user's credential. etcd knows a certificate only by its name,
// so only a new name lets the old certificate be shut out.
func NewLogin(username string) string { return username + "_" + utilities.RandomHex(8) }

// IsLoginOf reports whether NewLogin could have given this login to this user.
func IsLoginOf(username, login string) bool {
	suffix, ok := strings.CutPrefix(login, username)
	return ok && loginSuffix.MatchString(suffix)
}
