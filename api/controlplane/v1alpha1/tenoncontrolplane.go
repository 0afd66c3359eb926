package v1alpha1

import (
	"net"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	tenonv1 "tenon.dev/tenon/api/v1alpha1"
)

// The longer validation rules of these types are in ../../v1alpha1/rules/tenoncontrolplane.yaml.

// AnnotationInitialized is on a TenonControlPlane from the moment that its tenant has first served. It holds the tenant's name.
// While it is present, the operator doesn't replace a missing tenant with a new and empty one.
const AnnotationInitialized = "tenon.dev/initialized"

// TenonControlPlane is the control plane of a Cluster API `Cluster`. It makes one TenantControlPlane, and publishes that
// tenant's CA and kubeconfig for Cluster API. Its API version is `controlplane.cluster.x-k8s.io/v1alpha1`.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api;tenon
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Cluster,type=string,JSONPath=`.metadata.labels.cluster\.x-k8s\.io/cluster-name`
// +kubebuilder:printcolumn:name=Tenant,type=string,JSONPath=.status.tenant
// +kubebuilder:printcolumn:name=Available,type=string,JSONPath=`.status.conditions[?(@.type=="Available")].status`
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Ready,type=integer,JSONPath=.status.readyReplicas
// +kubebuilder:printcolumn:name=Up-to-date,type=integer,JSONPath=.status.upToDateReplicas
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=.spec.version
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type TenonControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the control plane to run. Only `version` is required.
	Spec TenonControlPlaneSpec `json:"spec"`

	// Status is what the operator last observed.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status TenonControlPlaneStatus `json:"status,omitzero"`
}

// TenonControlPlaneList is a list of TenonControlPlanes.
//
// +kubebuilder:object:root=true
type TenonControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenonControlPlane `json:"items"`
}

// TenonControlPlaneSpec describes the control plane of a Cluster.
type TenonControlPlaneSpec struct {
	// Version is the tenant's Kubernetes release, such as v1.34.3. It has the same limits as `kubernetes.version` of a
	// TenantControlPlane.
	// +kubebuilder:validation:MaxLength=16
	Version string `json:"version"`

	// Replicas is the number of control plane pods. `kubectl scale` changes it. With 0, the tenant sleeps.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// ControlPlaneEndpoint is the tenant's address. The operator sets it if the Cluster has no endpoint, and Cluster API
	// then copies it to the Cluster. To choose an address yourself, set it on the Cluster or in `tenant`.
	// +optional
	ControlPlaneEndpoint APIEndpoint `json:"controlPlaneEndpoint,omitzero"`

	Settings `json:",inline"`
}

// Settings are the fields that the control planes of many Clusters can share through a template.
type Settings struct {
	// WaitForInfrastructure delays the tenant until the Cluster's infrastructure is provisioned, because the infrastructure
	// may bring the endpoint. Set it to false if your infrastructure provider waits for the control plane's endpoint. The
	// default is true.
	// +optional
	WaitForInfrastructure *bool `json:"waitForInfrastructure,omitempty"`

	// Tenant is the spec of the TenantControlPlane, without `kubernetes.version` and `controlPlane.deployment.replicas`.
	// The operator adds those, and the Cluster's network settings and endpoint.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Tenant *runtime.RawExtension `json:"tenant,omitempty"`
}

// APIEndpoint is an address of an API server.
type APIEndpoint struct {
	// Host is an IP address or a DNS name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Host string `json:"host"`

	// Port is a TCP port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// String returns the endpoint as host:port.
func (e APIEndpoint) String() string { return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))) }

// TenonControlPlaneStatus reports on a tenant in the terms of Cluster API's contract.
type TenonControlPlaneStatus struct {
	tenonv1.Report `json:",inline"`

	// Tenant is the name of the TenantControlPlane, which commands such as `tenon rotate` and `tenon backup` take.
	// +optional
	Tenant string `json:"tenant,omitempty"`

	// Initialization tells Cluster API when Machines can join.
	// +optional
	Initialization Initialization `json:"initialization,omitzero"`

	// ExternalManagedControlPlane is always true. It tells Cluster API that the control plane has no Machines or Nodes.
	// +optional
	ExternalManagedControlPlane bool `json:"externalManagedControlPlane,omitempty"`

	// Version is the Kubernetes version that the tenant runs. During an upgrade, it stays at the old version until the
	// last old pod has gone.
	// +optional
	Version string `json:"version,omitempty"`

	// Versions counts the control plane's pods by their Kubernetes version, oldest first.
	// +listType=map
	// +listMapKey=version
	// +optional
	Versions []VersionCount `json:"versions,omitempty"`

	// Replicas is the number of control plane pods that aren't terminating.
	// +optional
	Replicas int32 `json:"replicas"`

	// ReadyReplicas is the number of those pods that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// AvailableReplicas is the same as `readyReplicas`, because a pod gets requests as soon as it is ready.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`

	// UpToDateReplicas is the number of those pods that have the current version, configuration and keys.
	// +optional
	UpToDateReplicas int32 `json:"upToDateReplicas"`

	// Selector is the label selector of the control plane's pods, for the scale subresource.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// Initialization reports on a control plane's first start.
type Initialization struct {
	// ControlPlaneInitialized becomes true once the tenant serves, and its CA and kubeconfig are published. It then stays true.
	// +optional
	ControlPlaneInitialized bool `json:"controlPlaneInitialized,omitempty"`
}

// VersionCount counts the control plane pods of one Kubernetes version.
type VersionCount struct {
	// Version is a Kubernetes release.
	Version string `json:"version"`

	// Replicas is the number of pods, including those that are terminating.
	// +optional
	Replicas int32 `json:"replicas,omitempty"`
}

// Report returns the part of status that every kind has.
func (c *TenonControlPlane) Report() *tenonv1.Report { return &c.Status.Report }
