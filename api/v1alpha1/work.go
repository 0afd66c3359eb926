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
	// RemoveFrom names the members from which the Work's objects are deleted, once the selector no longer chooses them.
	// A member that stops matching, and is not named here, keeps the objects.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=set
	// +optional
	RemoveFrom []string `json:"removeFrom,omitempty"`
	// DeletionPolicy says what becomes of the objects when the Work is deleted, or is removed from a member.
	// Even with Delete, an object that holds data, such as a Namespace, a CustomResourceDefinition or a
	// PersistentVolumeClaim, stays unless its manifest had the annotation `tenon.dev/prune: "true"`.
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
	// LeftBehind lists the first 50 objects that the Work no longer delivers, and has not deleted.
	// +listType=atomic
	// +optional
	LeftBehind []WorkLeftBehind `json:"leftBehind,omitempty"`
}

// WorkLeftBehind is an object that a Work has left on a member.
type WorkLeftBehind struct {
	// Cluster is the MemberCluster's name.
	Cluster string `json:"cluster"`
	// Object names the object. It is "all objects" for a member that the selector no longer chooses.
	Object string `json:"object"`
	// Reason is one of Protected, HoldsObjects, ManifestFailed, UnknownToHub and NotSelected.
	Reason string `json:"reason"`
	// Message says why the object stays, and how to delete it.
	Message string `json:"message"`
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
