package tenantdata

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
)

// The reasons with which the handler of the placement reports that a tenant can't go to a DataStore.
const (
	ReasonNoMatch = "NoDataStoreMatches"
	ReasonClosed  = "DataStoreClosed"
)

// Selection is what the operator has decided for a tenant with spec.dataStoreSelector. It is stored in the Placement.
type Selection struct {
	// Selector is the tenant's selector at the time when the operator accepted the DataStore that the tenant runs on.
	// The DataStore's labels are checked again only if the spec has another selector, so relabelling it moves no tenant.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// Next is the DataStore that the operator has chosen for the tenant to migrate to.
	Next string `json:"next,omitempty"`
}

// PlacedOn returns the DataStore in a tenant's stored placement, for a pass over another owner.
// It returns "" if the tenant has no placement that can be read.
func PlacedOn[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], tenant *v1alpha1.TenantControlPlane) (string, error) {
	configMap, placement := &corev1.ConfigMap{}, Placement{}
	owner := datastore.Owner{Namespace: tenant.Namespace, Name: tenant.Name}
	found, err := findTenantObject(ctx, pass, owner, ResourcePlacement, configMap)
	if found {
		_ = json.Unmarshal([]byte(configMap.Data[ResourcePlacement]), &placement) // The tenant reports a corrupt placement.
	}
	return placement.DataStore, err
}
