package tenantdata

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
)

// ResourcePlacement names the handler of the placement, the suffix of its ConfigMap, and the one key in that ConfigMap.
// A tenant has the ConfigMap only if it has a selector, or from its first migration or replacement on.
const ResourcePlacement = "placement"

// Placement is the record of where a tenant's data is, and of any migration or replacement that is under way.
type Placement struct {
	// DataStore is the DataStore that the pods use.
	DataStore string `json:"dataStore"`
	// Kept lists the DataStores in which a migration has left a copy of the data, until the user releases it.
	Kept []string `json:"kept,omitempty"`
	// Pause is how long the last migration stopped the tenant's API.
	Pause *metav1.Duration `json:"pause,omitempty"`
	// Migration is zero unless a migration is under way or has failed.
	Migration `json:"migration,omitzero"`
	// Replacement is zero until the operator accepts a replacement whose data has been staged.
	Replacement Replacement `json:"replacement,omitzero"`
	// Replaced lists the DataStores that have a copy of the data from before a replacement, until the user releases it.
	Replaced []string `json:"replaced,omitempty"`
	// LastReplacement is the ID of the last replacement that succeeded.
	LastReplacement string `json:"lastReplacement,omitempty"`
	// Selection is zero unless the tenant has spec.dataStoreSelector.
	Selection Selection `json:"selection,omitzero"`
	// Wanted is the DataStore that the tenant should run on. If it differs from DataStore, a migration is due.
	// It is not stored in the ConfigMap.
	Wanted string `json:"-"`
	// Restore is the value of the tenant's AnnotationRestore. It is not stored in the ConfigMap.
	Restore string `json:"-"`

	// configMap is shared by all copies of the Placement, so each of them sees what another has saved.
	configMap *corev1.ConfigMap
}

// ReadPlacement reads the tenant's placement. If the tenant has none stored, DataStore is empty.
func ReadPlacement(ctx context.Context, pass *pass) (Placement, error) {
	placement := Placement{configMap: &corev1.ConfigMap{}, Restore: pass.Owner.Annotations[v1alpha1.AnnotationRestore]}
	found, err := pass.Find(ctx, pass.Key(ResourcePlacement), placement.configMap)
	if !found || !pass.Owns(ResourcePlacement, placement.configMap) {
		placement.configMap = &corev1.ConfigMap{ObjectMeta: secrets.StoredMeta(pass, ResourcePlacement)}
		return placement, err
	}
	if err := secrets.CheckFormat(placement.configMap); err != nil {
		return placement, err
	}
	err = json.Unmarshal([]byte(placement.configMap.Data[ResourcePlacement]), &placement)
	if err != nil || placement.DataStore == "" {
		return placement, pipeline.Stall("PlacementCorrupt",
			"ConfigMap %s, which records where the tenant's data is, can't be read: delete it. Any migration then starts over",
			placement.configMap.Name)
	}
	return placement, nil
}

// Save stores the placement. It fails with a conflict if the ConfigMap has changed since it was read.
func (p Placement) Save(ctx context.Context, pass *pass) error {
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	updated := p.configMap.DeepCopy()
	updated.Data = map[string]string{ResourcePlacement: string(encoded)}
	if err := kube.Save(ctx, pass, updated); err != nil {
		return err
	}
	*p.configMap = *updated
	return nil
}

// Stopped reports whether the tenant must have no control plane pod.
func (p Placement) Stopped() bool {
	return p.Pausing() || p.Restore != "" || p.Replacement.Step == ReplaceStop || p.Replacement.accessesData()
}

// LoginRevoked reports whether the tenant's login must not work, because the operator is copying its data.
func (p Placement) LoginRevoked() bool { return p.Replacement.accessesData() }

// EarlierData lists the DataStores with data that the tenant doesn't run on, and that the user has not released.
func (p Placement) EarlierData() []string {
	names := slices.Clone(p.Kept)
	for _, name := range p.Replaced {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// Status returns the placement as the tenant's status shows it, including any change that this pass has saved.
func (p Placement) Status() v1alpha1.DataStatus {
	var saved Placement
	if err := json.Unmarshal([]byte(p.configMap.Data[ResourcePlacement]), &saved); err == nil {
		p = saved
	}
	return v1alpha1.DataStatus{
		DataStore:       p.DataStore,
		Source:          p.Source,
		Target:          p.Target,
		Step:            string(p.Step),
		Kept:            p.EarlierData(),
		Pause:           p.Pause,
		LastReplacement: p.LastReplacement,
	}
}
