package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The longer validation rules of these types are in rules/tenantclaim.yaml.

// LabelHeartbeat makes a TenantClaim end early, unless the label's value changes at least every 30 seconds.
// It isn't a field, because each change of the spec would cause a write of status.
const LabelHeartbeat = "tenon.dev/heartbeat"

// TenantClaim is one job's exclusive use of a tenant from a TenantPool. `tenon claim` creates these objects, and users
// don't need to. Deleting the claim deletes its tenant, with all of the tenant's data.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Pool,type=string,JSONPath=.spec.pool
// +kubebuilder:printcolumn:name=Tenant,type=string,JSONPath=.status.tenant
// +kubebuilder:printcolumn:name=Claimed by,type=string,JSONPath=.spec.claimedBy.username
// +kubebuilder:printcolumn:name=Expires,type=string,JSONPath=.status.expiresAt
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may have at most 63 characters"
type TenantClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says who wants a tenant, from which pool and for how long. It can't be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change"
	Spec TenantClaimSpec `json:"spec"`

	// Status names the tenant, and holds its kubeconfig.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status TenantClaimStatus `json:"status,omitzero"`
}

// TenantClaimList is a list of TenantClaims.
//
// +kubebuilder:object:root=true
type TenantClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []TenantClaim `json:"items"`
}

// TenantClaimSpec says who wants a tenant, from which pool and for how long.
type TenantClaimSpec struct {
	// Pool is the name of a TenantPool in the claim's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=54
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	Pool string `json:"pool"`

	// TTL is how long the claim lasts once it has its tenant, up to 168h.
	// +kubebuilder:default="1h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +optional
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// PublicKey is an X25519 public key, in base64. The tenant's kubeconfig is encrypted for it.
	PublicKey PublicKey `json:"publicKey"`

	// ClaimedBy is whoever has created the claim, as the API server knows them. Nobody else can change or delete the
	// claim, except for those who may delete the namespace's tenants.
	ClaimedBy Claimer `json:"claimedBy"`
}

// Claimer identifies a job.
type Claimer struct {
	// Username is the job's user in the management cluster.
	// +kubebuilder:validation:MaxLength=1024
	Username string `json:"username"`

	// PodUID is the UID of the job's pod, if the job uses that pod's service-account token. It tells apart the jobs that
	// share a ServiceAccount.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	PodUID string `json:"podUID,omitempty"`
}

// TenantClaimStatus names a claim's tenant, and holds its kubeconfig.
type TenantClaimStatus struct {
	Report `json:",inline"`

	// Tenant is the name of the claimed TenantControlPlane.
	// +optional
	Tenant string `json:"tenant,omitempty"`

	// ExpiresAt is the time at which the claim and its tenant are deleted.
	// +optional
	ExpiresAt *metav1.Time `json:"expiresAt,omitempty"`

	// SealedKubeconfig is the tenant's admin kubeconfig. It is encrypted, so that only the private half of
	// `spec.publicKey` can open it.
	// +optional
	SealedKubeconfig []byte `json:"sealedKubeconfig,omitempty"`
}

// Report returns the part of status that every kind has.
func (c *TenantClaim) Report() *Report { return &c.Status.Report }
