package v1alpha1

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TenantControlPlane is a Kubernetes control plane that runs as pods.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tcp;tenant,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=.spec.dataStore
// +kubebuilder:subresource:scale:specpath=.spec.controlPlane.deployment.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=.spec.kubernetes.version
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=.status.phase
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=.status.controlPlaneEndpoint
// +kubebuilder:printcolumn:name=Kubeconfig,type=string,JSONPath=.status.kubeconfig.admin.secretName
// +kubebuilder:printcolumn:name=Datastore,type=string,JSONPath=.spec.dataStore
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$')",message="metadata.name also names a Service: use at most 63 lower-case letters, digits and hyphens, and start with a letter"
type TenantControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec TenantControlPlaneSpec `json:"spec"`

	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status TenantControlPlaneStatus `json:"status,omitzero"`
}

// TenantControlPlaneList is a list of TenantControlPlanes.
//
// +kubebuilder:object:root=true
type TenantControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenantControlPlane `json:"items"`
}

// TenantControlPlaneSpec is the control plane that is asked for.
//
// +kubebuilder:validation:XValidation:rule="has(self.dataStoreSchema) == has(oldSelf.dataStoreSchema)",message="can't be added or removed: the tenant's data is stored under it",fieldPath=.dataStoreSchema
// +kubebuilder:validation:XValidation:rule="has(self.dataStoreUsername) == has(oldSelf.dataStoreUsername)",message="can't be added or removed",fieldPath=.dataStoreUsername
type TenantControlPlaneSpec struct {
	// Kubernetes says what to run.
	Kubernetes KubernetesSpec `json:"kubernetes"`

	// ControlPlane says how to run it.
	// +kubebuilder:default={}
	// +optional
	ControlPlane ControlPlaneSpec `json:"controlPlane,omitzero"`

	// NetworkProfile holds the tenant's names and address ranges.
	// +kubebuilder:default={}
	// +optional
	NetworkProfile NetworkProfile `json:"networkProfile,omitzero"`

	// Certificates configures the tenant's certificates.
	// +kubebuilder:default={}
	// +optional
	Certificates CertificatesSpec `json:"certificates,omitzero"`

	// DataStore names the DataStore that holds the tenant's data.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: the tenant's data is stored there"
	// +optional
	DataStore string `json:"dataStore,omitempty"`

	// DataStoreSchema is the tenant's etcd prefix, without the slash. The default is derived from its namespace and name.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_a-zA-Z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: the tenant's data is stored under it"
	// +optional
	DataStoreSchema string `json:"dataStoreSchema,omitempty"`

	// DataStoreUsername starts the name of each of the tenant's logins. The default is derived from its namespace and name.
	// +kubebuilder:validation:MaxLength=47
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_a-zA-Z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change"
	// +optional
	DataStoreUsername string `json:"dataStoreUsername,omitempty"`

	// DeletionPolicy says whether deleting the tenant destroys its data and Secrets.
	// +kubebuilder:default=Delete
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// DeletionPolicy says what becomes of a deleted tenant's data and Secrets.
//
// +kubebuilder:validation:Enum=Delete;Retain
type DeletionPolicy string

const (
	// DeletionPolicyDelete destroys them.
	DeletionPolicyDelete DeletionPolicy = "Delete"
	// DeletionPolicyRetain keeps them for a later tenant of the same name.
	DeletionPolicyRetain DeletionPolicy = "Retain"
)

// KubernetesSpec says which Kubernetes to run.
type KubernetesSpec struct {
	// Version is a Kubernetes release from 1.33 to 1.37, with or without the "v". Only its patch number can change.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?1[.]3[3-7][.](0|[1-9][0-9]{0,2})$')",message="must be a Kubernetes release from 1.33 to 1.37, written in full, such as v1.34.3"
	// +kubebuilder:validation:XValidation:rule="self.find('[.][0-9]+[.]') == oldSelf.find('[.][0-9]+[.]')",message="only the patch number can change: moving to another minor version is not supported"
	Version string `json:"version"`
}

// Tag is the version with its "v", as images and status write it.
func (k KubernetesSpec) Tag() string {
	return "v" + strings.TrimPrefix(k.Version, "v")
}

// ControlPlaneSpec says how the control plane runs.
type ControlPlaneSpec struct {
	// Deployment configures its pods.
	// +kubebuilder:default={}
	// +optional
	Deployment DeploymentSpec `json:"deployment,omitzero"`
}

// DeploymentSpec configures the control plane's pods.
type DeploymentSpec struct {
	// Replicas is the number of pods. At zero the tenant sleeps and keeps its data.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Resources replace the default requests of each container that they are given for.
	// +optional
	Resources ComponentResources `json:"resources,omitzero"`
}

// ComponentResources holds the compute resources of each container.
type ComponentResources struct {
	// +optional
	APIServer *corev1.ResourceRequirements `json:"apiServer,omitempty"`
	// +optional
	ControllerManager *corev1.ResourceRequirements `json:"controllerManager,omitempty"`
	// +optional
	Scheduler *corev1.ResourceRequirements `json:"scheduler,omitempty"`
}

// NetworkProfile holds the tenant's names and address ranges.
//
// +kubebuilder:validation:XValidation:rule="!has(self.serviceCidr) || !has(self.podCidr) || !isCIDR(self.serviceCidr) || !isCIDR(self.podCidr) || !(cidr(self.serviceCidr).containsCIDR(self.podCidr) || cidr(self.podCidr).containsCIDR(self.serviceCidr))",message="overlaps serviceCidr",fieldPath=.podCidr
type NetworkProfile struct {
	// CertSANs are further DNS names and IP addresses for the API server's certificate.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="isIP(self) || self.matches('^([*][.])?[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*$')",message="must be an IP address or a DNS name, with no scheme and no port"
	// +listType=atomic
	// +optional
	CertSANs []string `json:"certSANs,omitempty"`

	// ClusterDomain is the tenant's DNS domain.
	// +kubebuilder:default=cluster.local
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: issued tokens name it"
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// ServiceCIDR is the IPv4 range of the tenant's Services.
	// +kubebuilder:default="10.96.0.0/16"
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self) == cidr(self).masked() && cidr(self).ip().family() == 4 && cidr(self).prefixLength() >= 12 && cidr(self).prefixLength() <= 28",message="must be an IPv4 network from /12 to /28, such as 10.96.0.0/16"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: Services have addresses from it"
	// +optional
	ServiceCIDR string `json:"serviceCidr,omitempty"`

	// PodCIDR is the IPv4 range of the tenant's pods. Each node gets a /24 of it.
	// +kubebuilder:default="10.244.0.0/16"
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self) == cidr(self).masked() && cidr(self).ip().family() == 4 && cidr(self).prefixLength() >= 8 && cidr(self).prefixLength() <= 24",message="must be an IPv4 network from /8 to /24, such as 10.244.0.0/16"
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: nodes have ranges from it"
	// +optional
	PodCIDR string `json:"podCidr,omitempty"`
}

// CertificatesSpec configures the tenant's certificates.
type CertificatesSpec struct {
	// Validity is the lifetime of each certificate but the CAs, such as 720h. They are renewed at two thirds of it.
	// +kubebuilder:default="8760h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}[hms]){1,3}$') && duration(self) >= duration('10m') && duration(self) <= duration('87600h')",message="must be from 10m to 87600h, in hours, minutes and seconds"
	// +optional
	Validity *metav1.Duration `json:"validity,omitempty"`
}

// Phase sums up a tenant in one word.
type Phase string

// The phases of a tenant.
const (
	PhaseProvisioning Phase = "Provisioning"
	PhaseReady        Phase = "Ready"
	PhaseUpgrading    Phase = "Upgrading"
	PhaseSleeping     Phase = "Sleeping"
	PhaseNotReady     Phase = "NotReady"
	PhaseDeleting     Phase = "Deleting"
)

// TenantControlPlaneStatus is what the operator last saw.
type TenantControlPlaneStatus struct {
	Report `json:",inline"`

	// Phase is Provisioning, Ready, Upgrading, Sleeping, NotReady or Deleting.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Version is the Kubernetes version that runs: in a rollout, the one that is being replaced.
	// +optional
	Version string `json:"version,omitempty"`

	// ControlPlaneEndpoint is the API server's host and port.
	// +optional
	ControlPlaneEndpoint string `json:"controlPlaneEndpoint,omitempty"`

	// Kubeconfig names the Secrets that hold the kubeconfigs.
	// +optional
	Kubeconfig KubeconfigsStatus `json:"kubeconfig,omitzero"`

	// Replicas is the number of pods.
	// +optional
	Replicas int32 `json:"replicas"`

	// Selector selects the pods.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// KubeconfigsStatus names the Secrets that hold a tenant's kubeconfigs.
type KubeconfigsStatus struct {
	// +optional
	Admin KubeconfigStatus `json:"admin,omitzero"`
	// +optional
	ControllerManager KubeconfigStatus `json:"controllerManager,omitzero"`
	// +optional
	Scheduler KubeconfigStatus `json:"scheduler,omitzero"`
}

// KubeconfigStatus names the Secret that holds a kubeconfig.
type KubeconfigStatus struct {
	// SecretName is a Secret in the tenant's namespace.
	SecretName string `json:"secretName"`
}

// Report returns the part of status that every kind has.
func (t *TenantControlPlane) Report() *Report { return &t.Status.Report }

// Replicas is the number of pods that the spec asks for.
func (t *TenantControlPlane) Replicas() int32 {
	if replicas := t.Spec.ControlPlane.Deployment.Replicas; replicas != nil {
		return *replicas
	}
	return 2
}

// Validity is the lifetime that the spec asks for each certificate but the CAs.
func (t *TenantControlPlane) Validity() time.Duration {
	if validity := t.Spec.Certificates.Validity; validity != nil {
		return validity.Duration
	}
	return 365 * 24 * time.Hour
}
