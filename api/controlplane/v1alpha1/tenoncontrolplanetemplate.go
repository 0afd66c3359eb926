package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TenonControlPlaneTemplate is what a Cluster API `ClusterClass` makes each Cluster's TenonControlPlane from. Its API
// version is `controlplane.cluster.x-k8s.io/v1alpha1`.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=cluster-api;tenon
// +kubebuilder:metadata:labels="cluster.x-k8s.io/v1beta2=v1alpha1"
// +kubebuilder:metadata:labels="clusterctl.cluster.x-k8s.io="
type TenonControlPlaneTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the template. A change to it reaches every Cluster of the ClusterClass.
	Spec TenonControlPlaneTemplateSpec `json:"spec"`
}

// TenonControlPlaneTemplateList is a list of TenonControlPlaneTemplates.
//
// +kubebuilder:object:root=true
type TenonControlPlaneTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenonControlPlaneTemplate `json:"items"`
}

// TenonControlPlaneTemplateSpec holds a template.
type TenonControlPlaneTemplateSpec struct {
	// Template describes each TenonControlPlane.
	Template Template `json:"template"`
}

// Template describes the TenonControlPlanes of a ClusterClass.
type Template struct {
	// Metadata holds labels and annotations for each TenonControlPlane.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`

	// Spec is the spec of each TenonControlPlane. The version and the replicas come from the Cluster's topology.
	Spec Settings `json:"spec"`
}

// TemplateMetadata holds the labels and annotations of an object that is made from a template.
type TemplateMetadata struct {
	// Labels are added to the object.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are added to the object.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}
