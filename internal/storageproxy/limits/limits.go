// Package limits is the format of the file through which the operator tells a tenant's storage proxies what to allow.
//
// The file is a key of a ConfigMap, so a new limit reaches running pods without a restart.
package limits

import (
	"encoding/json"
	"fmt"
)

const (
	// Resource names the handler of the ConfigMap, and is the suffix of the ConfigMap's name.
	Resource = "storage-limits"
	// FileName is the key in the ConfigMap.
	FileName = "limits.json"

	formatVersion = 1
)

// Limits are what a tenant may do in one DataStore.
type Limits struct {
	// QuotaBytes is the size from which writes that add data are refused. The size of a tenant's data is the sum of
	// the lengths of its keys and values. The length of a key leaves out the API server's --etcd-prefix.
	QuotaBytes int64 `json:"quotaBytes"`
	// WriteBytesPerSecond is how fast the tenant may write in the long run. Every write stays in the datastore's history for minutes.
	WriteBytesPerSecond int64 `json:"writeBytesPerSecond"`
	// CeilingBytes is the size above which the operator revokes the tenant's writes, or zero. It is at least twice the quota.
	CeilingBytes int64 `json:"ceilingBytes,omitempty"`
}

type file struct {
	Version int      `json:"version"`
	Schemas []Limits `json:"schemas"`
}

// Encode returns the file for the limits in each of a tenant's DataStores. The main DataStore comes first.
func Encode(schemas []Limits) string {
	encoded, _ := json.Marshal(file{Version: formatVersion, Schemas: schemas}) // Encoding numbers can't fail.
	return string(encoded)
}

// Parse is the reverse of Encode.
func Parse(encoded []byte) ([]Limits, error) {
	var parsed file
	if err := json.Unmarshal(encoded, &parsed); err != nil {
		return nil, fmt.Errorf("the storage limits are corrupt: %w", err)
	}
	if parsed.Version != formatVersion {
		return nil, fmt.Errorf("the storage limits have version %d, but this release of Tenon reads only version %d",
			parsed.Version, formatVersion)
	}
	for _, schema := range parsed.Schemas {
		if schema.QuotaBytes <= 0 || schema.WriteBytesPerSecond <= 0 {
			return nil, fmt.Errorf("the storage limits must be positive, but one DataStore has a quota of %d bytes and %d bytes a second",
				schema.QuotaBytes, schema.WriteBytesPerSecond)
		}
	}
	return parsed.Schemas, nil
}
