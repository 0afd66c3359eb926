package controllers

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

// reportUsage fills in a DataStore's capacity and use. While the datastore doesn't answer, status keeps the last capacity.
func (o *Operator) reportUsage(ctx context.Context, pass *pipeline.Pass[dataStore], capacity *pipeline.Handle[int64]) error {
	const mebibyte = 1 << 20
	status := &pass.Owner.Status
	if bytes, err := capacity.Get(); err == nil {
		// kubectl shows a Quantity as a count of bytes unless it is a whole number of a larger unit.
		status.Capacity = resource.NewQuantity(bytes/mebibyte*mebibyte, resource.BinarySI)
	}
	var tenants v1alpha1.TenantControlPlaneList
	if err := pass.Cache().List(ctx, &tenants, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the tenants: %w", err)
	}
	var used int64
	for i := range tenants.Items {
		// A tenant's status has its size even while the operator restarts, but only for its main DataStore.
		if data := tenants.Items[i].Status.Data; data.DataStore == pass.Owner.Name && data.Size != nil {
			used += data.Size.Value()
		} else {
			used += o.Meter.Size(client.ObjectKeyFromObject(&tenants.Items[i]), pass.Owner.Name)
		}
	}
	// Rounding spares the DataStore's status most of the changes of its tenants' sizes.
	status.Used = resource.NewQuantity((used+mebibyte-1)/mebibyte*mebibyte, resource.BinarySI)
	return nil
}
