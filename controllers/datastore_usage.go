package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/resource"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/datastore"
)

// reportUsage fills in a DataStore's capacity and use. While the datastore doesn't answer, status keeps the last capacity.
func (o *Operator) reportUsage(ctx context.Context, pass *pipeline.Pass[dataStore], capacity *pipeline.Handle[int64]) error {
	status := &pass.Owner.Status
	if bytes, err := capacity.Get(); err == nil {
		status.Capacity = resource.NewQuantity(bytes, resource.BinarySI)
	}
	tenants, err := datastore.Tenants(ctx, pass)
	if err != nil {
		return err
	}
	var used int64
	for i := range tenants {
		if data := tenants[i].Status.Data; data.DataStore == pass.Owner.Name && data.Size != nil {
			used += data.Size.Value()
		}
	}
	status.Used = resource.NewQuantity(used, resource.BinarySI)
	return nil
}
