package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The longer validation rules of these types are in rules/tenantpool.yaml.

// AnnotationPoolEntry is on each tenant that a TenantPool has created.
// It holds <the tenant's name>/<the pool's UID>/<the template's SHA-256>.
const AnnotationPoolEntry = "tenon.dev/pool-entry"

// TenantPool keeps tenants ready for CI jobs and member clusters to claim. Each tenant is handed out once, and is never
// reused. Deleting the pool deletes only its unclaimed tenants.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.size,statuspath=.status.available
// +kubebuilder:printcolumn:name=Size,type=integer,JSONPath=.spec.size
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=.status.available
// +kubebuilder:printcolumn:name=Claimed,type=integer,JSONPath=.status.claimed
// +kubebuilder:printcolumn:name=Waiting,type=integer,JSONPath=.status.waiting
// +kubebuilder:printcolumn:name=Max,type=integer,JSONPath=.spec.max
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type TenantPool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says how many tenants to keep, and what they are like.
	Spec TenantPoolSpec `json:"spec"`

	// Status counts the pool's tenants. The pool is Ready while it is full.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status TenantPoolStatus `json:"status,omitzero"`
}

// TenantPoolList is a list of TenantPools.
//
// +kubebuilder:object:root=true
type TenantPoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenantPool `json:"items"`
}

// TenantPoolSpec says how many tenants a pool keeps, and what they are like.
//
// +kubebuilder:validation:XValidation:rule="self.size <= self.max",message="can't be more than spec.max: raise that too",fieldPath=.size
type TenantPoolSpec struct {
	// Size is how many tenants are kept Ready and unclaimed. `kubectl scale` changes it. With 0, a tenant is created
	// only when a claim asks for one.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	Size int32 `json:"size"`

	// Max is the most tenants that the pool may have, including those that are claimed or being deleted. Claims wait
	// while the pool is at this limit. Lowering it never deletes a claimed tenant.
	// +kubebuilder:default=100
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Max int32 `json:"max,omitempty"`

	// Template is the spec of each TenantControlPlane. Changing it replaces the unclaimed tenants, and leaves the
	// claimed ones as they are. It can't have a field that tenants can't share, such as a hostname or a CA.
	// +kubebuilder:pruning:PreserveUnknownFields
	Template runtime.RawExtension `json:"template"`
}

// TenantPoolStatus counts a pool's tenants.
type TenantPoolStatus struct {
	Report `json:",inline"`

	// Available is the number of tenants that are Ready and unclaimed.
	// +optional
	Available int32 `json:"available"`

	// Starting is the number of unclaimed tenants that are not Ready.
	// +optional
	Starting int32 `json:"starting"`

	// Claimed is the number of tenants that have been handed out, and are not being deleted yet.
	// +optional
	Claimed int32 `json:"claimed"`

	// Waiting is the number of TenantClaims that have no tenant yet.
	// +optional
	Waiting int32 `json:"waiting"`
}

// Report returns the part of status that every kind has.
func (p *TenantPool) Report() *Report { return &p.Status.Report }
