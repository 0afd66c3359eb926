package datastore

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tenon.dev/tenon/api/v1alpha1"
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
	// Overrides lists the resources that are kept in other DataStores.
	Overrides string `json:"overrides,omitempty"`
	// Override is set where only some of a tenant's resources are kept.
	Override bool `json:"override,omitempty"`
	// ID differs between a tenant's records in two databases. Two DataStores that give the same one are the same database.
	ID string `json:"id,omitempty"`
	// Copy is set on data that no API server may run on, and says why.
	Copy string `json:"copy,omitempty"`
	// Restoring is the ID of an archive whose loading has begun, and has not ended. The data may be only part of it.
	Restoring string `json:"restoring,omitempty"`
	// Replacing is the ID of a replacement that has begun to overwrite the data, and has not ended.
	Replacing string `json:"replacing,omitempty"`
	// Parent is set on a schema that holds the staged or the replaced data of another. It is erased with that schema.
	Parent string `json:"parent,omitempty"`
	// NamespaceUID tells the owner's namespace from a later one of the same name.
	NamespaceUID string `json:"namespaceUID,omitempty"`
	// Logins may exist. Each is listed before it is made and until it is gone, so none is ever forgotten.
	Logins []string `json:"logins,omitempty"`

	// revision and reserved are what the database held when the record was read.
	revision int64
	reserved string
}

// The values of a Record's Copy.
const (
	// CopyIncomplete is the target of a copy, until its data is verified.
	CopyIncomplete = "incomplete"
	// CopyLeft is the source of a migration that has switched.
	CopyLeft = "left"
	// CopyStaged is the data that is to replace its Parent's.
	CopyStaged = "staged"
	// CopyReplaced is the data that its Parent had before a replacement.
	CopyReplaced = "replaced"
)

func (r *Record) split(keep []string) (kept, others []string) {
	for _, login := range r.Logins {
		if slices.Contains(keep, login) {
			kept = append(kept, login)
		} else {
			others = append(others, login)
		}
	}
	return kept, others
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

var validSchema = regexp.MustCompile(`^[a-zA-Z0-9][-_a-zA-Z0-9]{0,62}$`)

// ValidSchema reports whether a name could be a schema's. None holds a slash, so no two overlap.
func ValidSchema(schema string) bool { return validSchema.MatchString(schema) }

// CheckNames says which of a tenant's names a driver can't take.
func CheckNames(driver v1alpha1.Driver, schema, username string) error {
	const longestOnMySQL = 25
	switch {
	case driver.SQL() && schema != strings.ToLower(schema):
		return fmt.Errorf("spec.dataStoreSchema must be in lower case on %s", driver)
	case driver == v1alpha1.DriverMySQL && len(username) > longestOnMySQL:
		return fmt.Errorf("spec.dataStoreUsername may have at most %d characters on %s", longestOnMySQL, driver)
	}
	return nil
}

// suffixBytes is short on SQL, as MySQL allows a user 32 characters.
func suffixBytes(driver v1alpha1.Driver) int {
	if driver.SQL() {
		return 3
	}
	return 8
}

// NewLogin names one generation of a user's credential. etcd knows a certificate only by its name,
// so only a new name lets the old certificate be shut out.
func NewLogin(driver v1alpha1.Driver, username string) string {
	return username + "_" + utilities.RandomHex(suffixBytes(driver))
}

// IsLoginOf reports whether NewLogin could have given this login to this user.
func IsLoginOf(driver v1alpha1.Driver, username, login string) bool {
	suffix, ok := strings.CutPrefix(login, username+"_")
	return ok && len(suffix) == 2*suffixBytes(driver) && isHex(suffix)
}

// NewPassword makes one that needs no quoting, in SQL or in a URL.
func NewPassword() string { return utilities.RandomHex(24) }

// ValidPassword reports whether NewPassword could have made it.
func ValidPassword(password string) bool { return len(password) == 48 && isHex(password) }

func isHex(text string) bool { return strings.Trim(text, "0123456789abcdef") == "" }
