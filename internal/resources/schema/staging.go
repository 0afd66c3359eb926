package schema

import (
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
)

// KeyReplacementID is where the Secret of a staging schema says which run of `tenon restore --replace` it is for.
const KeyReplacementID = "id"

// OpenReplacement reaches a staging schema with the content of its Secret, and nothing else.
func OpenReplacement(secret pipeline.Data, dial datastore.Dialer) (datastore.Keyspace, error) {
	return OpenData(secret, secret, dial)
}
