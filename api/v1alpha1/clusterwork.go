package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterWork is a Work for the MemberClusters of many namespaces, such as a platform team's baseline. The Secrets that
// it names are in the operator's namespace. Anyone who can write a ClusterWork is in effect an administrator of every
// member, and can read the Secrets of the operator's namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Matched,type=integer,JSONPath=.status.matched
// +kubebuilder:printcolumn:name=Applied,type=integer,JSONPath=.status.applied
// +kubebuilder:printcolumn:name=Healthy,type=integer,JSONPath=.status.healthy
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may have at most 63 characters"
type ClusterWork struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which manifests go to which member clusters.
	Spec ClusterWorkSpec `json:"spec"`

	// Status sums up what the member clusters last reported.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status WorkStatus `json:"status,omitzero"`
}

// ClusterWorkList is a list of ClusterWorks.
//
// +kubebuilder:object:root=true
type ClusterWorkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterWork `json:"items"`
}

// ClusterWorkSpec is a Work's spec, and the namespaces to which it applies. The validation rules are in rules/clusterwork.yaml.
type ClusterWorkSpec struct {
	// NamespaceSelector selects the namespaces on the hub in which `clusterSelector` looks for members, by their labels.
	// An empty selector selects every namespace.
	NamespaceSelector metav1.LabelSelector `json:"namespaceSelector"`

	WorkSpec `json:",inline"`
}

// Report returns the part of status that every kind has.
func (w *ClusterWork) Report() *Report { return &w.Status.Report }

// WorkSpec returns the part of the spec that a Work and a ClusterWork share.
func (w *ClusterWork) WorkSpec() *WorkSpec { return &w.Spec.WorkSpec }

// WorkStatus returns the status, which is the same for a Work and a ClusterWork.
func (w *ClusterWork) WorkStatus() *WorkStatus { return &w.Status }
