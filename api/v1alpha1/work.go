package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Work delivers manifests to MemberClusters of its namespace. Writing one is as strong as reading that namespace's Secrets.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Matched,type=integer,JSONPath=.status.matched
// +kubebuilder:printcolumn:name=Applied,type=integer,JSONPath=.status.applied
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may have at most 63 characters"
type Work struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec WorkSpec `json:"spec"`
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status WorkStatus `json:"status,omitzero"`
}

// WorkList is a list of Works.
//
// +kubebuilder:object:root=true
type WorkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Work `json:"items"`
}

// WorkSpec says what goes where.
type WorkSpec struct {
	// ClusterSelector chooses members by their labels. An empty one chooses all.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`
	// Manifests are Kubernetes objects.
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Manifests []runtime.RawExtension `json:"manifests,omitempty"`
	// SecretRefs name Secrets in which every key holds further manifests, in YAML or JSON.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	SecretRefs []LocalSecret `json:"secretRefs,omitempty"`
	// DeletionPolicy says what becomes of the objects when the Work is deleted, or a member no longer matches.
	// +kubebuilder:default=Delete
	// +optional
	DeletionPolicy RemovalPolicy `json:"deletionPolicy,omitempty"`
}

// WorkStatus sums up what the members last said.
type WorkStatus struct {
	Report `json:",inline"`

	// Matched is the number of accepted members that the selector chooses.
	// +optional
	Matched int32 `json:"matched"`
	// Applied is the number of those that have all of the present manifests.
	// +optional
	Applied int32 `json:"applied"`
	// Failures are the first 20.
	// +listType=atomic
	// +optional
	Failures []WorkFailure `json:"failures,omitempty"`
}

// WorkFailure is one manifest that one member could not apply or remove.
type WorkFailure struct {
	// Cluster is the MemberCluster's name.
	Cluster string `json:"cluster"`
	// Object names the manifest.
	Object string `json:"object"`
	// Message is the cause.
	Message string `json:"message"`
}

// Report returns the part of status that every kind has.
func (w *Work) Report() *Report { return &w.Status.Report }
