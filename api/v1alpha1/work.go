package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Work delivers manifests to the MemberClusters that it selects in its own namespace, and keeps them applied. Anyone
// who can write a Work can in effect read the Secrets of that namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Matched,type=integer,JSONPath=.status.matched
// +kubebuilder:printcolumn:name=Applied,type=integer,JSONPath=.status.applied
// +kubebuilder:printcolumn:name=Healthy,type=integer,JSONPath=.status.healthy
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may have at most 63 characters"
type Work struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which manifests go to which member clusters.
	Spec WorkSpec `json:"spec"`

	// Status sums up what the member clusters last reported.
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

// WorkSpec says which manifests go to which member clusters.
type WorkSpec struct {
	// ClusterSelector selects the MemberClusters that get the manifests, by their labels. An empty selector selects
	// every member in the namespace.
	ClusterSelector metav1.LabelSelector `json:"clusterSelector"`

	// Manifests are the Kubernetes objects to apply on each selected member.
	// +kubebuilder:validation:MaxItems=500
	// +listType=atomic
	// +optional
	Manifests []runtime.RawExtension `json:"manifests,omitempty"`

	// SecretRefs name Secrets with more manifests to apply. Every key of such a Secret must hold manifests, in YAML or
	// JSON.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	SecretRefs []LocalSecret `json:"secretRefs,omitempty"`

	// Helm adds the objects of a Helm chart, which the hub renders for each member. The chart's hooks are not run.
	// +optional
	Helm *HelmChart `json:"helm,omitempty"`

	// TargetNamespace is the namespace of each object whose manifest names none, and of the Helm release. The Work
	// doesn't create it.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// Values replace the placeholders in the strings of the manifests, and of `helm.values`. A placeholder is a dollar
	// sign, followed by a value's name in braces. A member's own `spec.values` take precedence. Without this field,
	// nothing is replaced. Set it to `{}` to take every value from the members.
	// +optional
	Values Values `json:"values,omitzero"`

	// Rollout gives a new version to one batch of members at a time. The next batch starts when the last one is healthy.
	// Without it, all members get a new version at once.
	// +optional
	Rollout *WorkRollout `json:"rollout,omitempty"`

	// DependsOn names other Works that must be healthy on a member before that member gets a version of this one.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	DependsOn []WorkReference `json:"dependsOn,omitempty"`

	// RemoveFrom names the members from which to delete the Work's objects. It applies only to members that
	// `clusterSelector` does not select. A member that stops matching the selector keeps the objects until it is named
	// here. A ClusterWork names a member as NAMESPACE/NAME.
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=127
	// +listType=set
	// +optional
	RemoveFrom []string `json:"removeFrom,omitempty"`

	// DeletionPolicy says what happens to the delivered objects when the Work is deleted, or is removed from a member.
	// Orphan leaves them, and Delete deletes them. Even with Delete, an object that holds data stays unless its
	// manifest had the annotation `tenon.dev/prune: "true"`. Examples are a Namespace, a CustomResourceDefinition and a
	// PersistentVolumeClaim.
	// +kubebuilder:default=Delete
	// +optional
	DeletionPolicy RemovalPolicy `json:"deletionPolicy,omitempty"`
}

// Values are texts for a Work's placeholders, by name. The validation rules are in rules/work.yaml.
//
// +kubebuilder:validation:MaxProperties=64
type Values map[string]string

// HelmChart is a Helm chart in an OCI registry, with its values.
type HelmChart struct {
	// Chart is the chart's address, such as oci://registry.example.com/charts/shop. The registry must serve HTTPS.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.startsWith('oci://')",message="must begin with oci://"
	Chart string `json:"chart"`

	// Version is the chart's exact version, such as 1.4.2. It can't be a range.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[0-9A-Za-z][-+._0-9A-Za-z]*$`
	Version string `json:"version"`

	// Values override the chart's own values, as a file for `helm --values` does. If the Work has `spec.values`, their
	// strings may contain placeholders.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`

	// PullSecretRef names a Secret with the registry's login in the key `.dockerconfigjson`, the registry's CA in the
	// key `ca.crt`, or both.
	// +optional
	PullSecretRef *LocalSecret `json:"pullSecretRef,omitempty"`
}

// WorkRollout divides the members into batches.
//
// +kubebuilder:validation:XValidation:rule="has(self.batchSize) || has(self.byLabel)",message="set batchSize, byLabel or both"
type WorkRollout struct {
	// BatchSize is the most members that get a new version at a time. Without it, a batch has all members with the same
	// value of `byLabel`.
	// +kubebuilder:validation:Minimum=1
	// +optional
	BatchSize int32 `json:"batchSize,omitempty"`

	// ByLabel is the key of a label on the members. They get a new version in the alphabetical order of its values, and
	// a batch never mixes two values. Members that lack the label come last.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9][-.a-z0-9]*/)?[A-Za-z0-9][-._A-Za-z0-9]*$`
	// +optional
	ByLabel string `json:"byLabel,omitempty"`
}

// WorkReference names a Work or a ClusterWork.
type WorkReference struct {
	// Name is the name of a ClusterWork, or of a Work in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Kind is Work or ClusterWork. By default, it is the kind of the object that has this reference.
	// +kubebuilder:validation:Enum=Work;ClusterWork
	// +optional
	Kind string `json:"kind,omitempty"`
}

// Report returns the part of status that every kind has.
func (w *Work) Report() *Report { return &w.Status.Report }

// WorkSpec returns the part of the spec that a Work and a ClusterWork share.
func (w *Work) WorkSpec() *WorkSpec { return &w.Spec }

// WorkStatus returns the status, which is the same for a Work and a ClusterWork.
func (w *Work) WorkStatus() *WorkStatus { return &w.Status }
