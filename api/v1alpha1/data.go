package v1alpha1

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Storage limits how much a tenant may store.
type Storage struct {
	// Quota is the total size of the objects that the tenant may store in its DataStore. At the quota, writes that add
	// data are refused. It must be from 4Mi to 1Ti. The default is the DataStore's `tenantQuota`.
	// +optional
	Quota *resource.Quantity `json:"quota,omitempty"`

	// WriteBytesPerSecond is how fast the tenant may write to its DataStore in the long run. A datastore keeps each
	// write for up to ten minutes, so a high rate lets the tenant fill the DataStore for its neighbours. The default is
	// an eighth of the DataStore's capacity in ten minutes.
	// +optional
	WriteBytesPerSecond *resource.Quantity `json:"writeBytesPerSecond,omitempty"`
}

// DataStoreOverride stores one of a tenant's resources in another etcd than the rest of its data.
type DataStoreOverride struct {
	// Resource is a built-in resource, written as group/resource. Examples are `/events` and
	// `coordination.k8s.io/leases`.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^(|apps|batch|policy|autoscaling|[a-z.]+[.]k8s[.]io)/[a-z]+$`
	Resource string `json:"resource"`

	// DataStore is the name of the DataStore that stores the resource.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	DataStore string `json:"dataStore"`
}

// DataStatus reports where a tenant's data is.
type DataStatus struct {
	// DataStore is the DataStore that the tenant runs on. During a migration, it differs from `spec.dataStore`.
	// +optional
	DataStore string `json:"dataStore,omitempty"`

	// Size is the total size of the objects that the tenant stores in that DataStore. It leaves out their history.
	// It is accurate to a few percent.
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// Quota is the size at which writes that add data are refused. It is absent while the tenant has no quota yet.
	// +optional
	Quota *resource.Quantity `json:"quota,omitempty"`

	// Source is the DataStore that the tenant is migrating from.
	// +optional
	Source string `json:"source,omitempty"`

	// Target is the DataStore that the tenant is migrating to.
	// +optional
	Target string `json:"target,omitempty"`

	// Step is the current step of a migration: Prepare, Copy, Verify, Stop, Switch, Resume or Failed.
	// +optional
	Step string `json:"step,omitempty"`

	// Kept lists the DataStores that still hold the tenant's data from before a migration or a `tenon restore
	// --replace`. The annotation `tenon.dev/release-source` erases that data.
	// +listType=atomic
	// +optional
	Kept []string `json:"kept,omitempty"`

	// Pause is how long the tenant's API was stopped during the last migration.
	// +optional
	Pause *metav1.Duration `json:"pause,omitempty"`

	// LastReplacement is the ID of the last run of `tenon restore --replace` that replaced the tenant's data.
	// +optional
	LastReplacement string `json:"lastReplacement,omitempty"`

	// RelayImage is the image of the short-lived pod through which `tenon backup` and `tenon restore` reach the
	// datastore. The pod runs in the tenant's namespace.
	// +optional
	RelayImage string `json:"relayImage,omitempty"`
}

// NamedDataStore returns the DataStore that the spec asks for, which is DefaultDataStore if the spec names none.
// It returns "" for a tenant with a selector, because the operator chooses that tenant's DataStore.
func (t *TenantControlPlane) NamedDataStore() string {
	if t.Spec.DataStoreSelector != nil {
		return ""
	}
	return cmp.Or(t.Spec.DataStore, DefaultDataStore)
}

// DataStores returns the sorted names of all the DataStores that the tenant's spec or status refers to.
func (t *TenantControlPlane) DataStores() []string {
	data := t.Status.Data
	names := append([]string{t.NamedDataStore(), data.DataStore, data.Source, data.Target}, data.Kept...)
	for _, override := range t.Spec.DataStoreOverrides {
		names = append(names, override.DataStore)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
