package datastore

import (
	"context"
	"strconv"
	"time"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

// Capacity is the handler that asks the datastore how many bytes it can store. Tenants' default quotas follow from that.
func Capacity(connection *pipeline.Handle[storeaccess.Access]) pipeline.Resource[dataStore, int64] {
	return &pipeline.Action[dataStore, int64]{
		Base:     pipeline.Named("capacity", connection),
		Every:    30 * time.Second,
		Inputs:   func(*pass) (string, error) { return connection.Value().Checksum(), nil },
		Checksum: func(capacity int64) string { return strconv.FormatInt(capacity, 10) },
		Run: func(ctx context.Context, pass *pass) (int64, error) {
			access := connection.Value()
			access.DataStore = pass.Owner
			return access.Capacity(ctx)
		},
	}
}
