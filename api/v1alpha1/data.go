package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DataStoreOverride keeps one resource in another etcd.
type DataStoreOverride struct {
	// Resource is a built-in one, as group/resource: /events, or coordination.k8s.io/leases.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^(|apps|batch|policy|autoscaling|[a-z.]+[.]k8s[.]io)/[a-z]+$`
	Resource string `json:"resource"`
	// DataStore names the one that holds it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	DataStore string `json:"dataStore"`
}

// Backup is a schedule of archives in S3-compatible storage.
type Backup struct {
	// Schedule is in a CronJob's format, and in UTC.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Schedule string `json:"schedule"`
	// To is a bucket and a folder, such as s3://backups/tenants?region=eu-west-1.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^s3://[^/?#@\s]+(/[^?#\s]*)?([?][^#\s]*)?$`
	To string `json:"to"`
	// Recipient is the age public key that archives are encrypted to. The cluster never has the private one.
	// +kubebuilder:validation:MaxLength=62
	// +kubebuilder:validation:Pattern=`^age1[a-z0-9]{58}$`
	Recipient string `json:"recipient"`
	// Retention is how many of the tenant's archives stay in the folder.
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Retention int32 `json:"retention,omitempty"`
	// SecretRef names a Secret whose keys become the Job's environment, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
	// +kubebuilder:validation:XValidation:rule="has(self.name) && size(self.name) > 0",message="needs a name"
	SecretRef corev1.LocalObjectReference `json:"secretRef"`
}

// DataStatus says where a tenant's data is.
type DataStatus struct {
	// DataStore is the one that it runs on, which in a migration is not yet the spec's.
	// +optional
	DataStore string `json:"dataStore,omitempty"`
	// Target is the one that it is moving to.
	// +optional
	Target string `json:"target,omitempty"`
	// Step is that of a migration: Prepare, Stop, Copy, Verify, Switch, Resume or Failed.
	// +optional
	Step string `json:"step,omitempty"`
	// Kept are those that still hold its earlier data, after a migration or `tenon restore --replace`.
	// +listType=atomic
	// +optional
	Kept []string `json:"kept,omitempty"`
	// Pause is how long the last migration stopped the API for.
	// +optional
	Pause *metav1.Duration `json:"pause,omitempty"`
	// LastReplacement is the ID of the last run of `tenon restore --replace` whose data was put in place.
	// +optional
	LastReplacement string `json:"lastReplacement,omitempty"`
	// RelayImage is what `tenon backup` and `tenon restore` run in the tenant's namespace, to reach the DataStore.
	// +optional
	RelayImage string `json:"relayImage,omitempty"`
}

// DataStores lists each that the spec or the status names.
func (t *TenantControlPlane) DataStores() []string {
	names := append([]string{t.Spec.DataStore, t.Status.Data.DataStore, t.Status.Data.Target}, t.Status.Data.Kept...)
	for _, override := range t.Spec.DataStoreOverrides {
		names = append(names, override.DataStore)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
