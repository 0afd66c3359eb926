package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The longer validation rules of these types are in rules/membercluster.yaml.

// MemberCluster is a cluster in the hub's inventory. The hub is the management cluster: it checks each member's health,
// and delivers Works to it. Anyone who can write a MemberCluster can in effect read the Secrets of its namespace.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=member,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=.spec.publicKey
// +kubebuilder:selectablefield:JSONPath=.spec.clusterID
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=.status.version
// +kubebuilder:printcolumn:name=Nodes,type=integer,JSONPath=.status.nodes
// +kubebuilder:printcolumn:name=Kubeconfig,type=string,JSONPath=.status.kubeconfigSecret
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name may have at most 63 characters"
type MemberCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says where the cluster comes from. Set exactly one of `hosted`, `referenced`, `imported` and `agent`. The
	// choice can't be changed.
	Spec MemberClusterSpec `json:"spec"`

	// Status is what the hub last observed.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status MemberClusterStatus `json:"status,omitzero"`
}

// AnnotationTenant is on a MemberCluster, and with the same value on a TenantClaim.
// It holds <name>/<UID> of the tenant that the member created or claimed. Deleting
// the member never deletes any other tenant.
const AnnotationTenant = "tenon.dev/tenant"

// MemberClusterList is a list of MemberClusters.
//
// +kubebuilder:object:root=true
type MemberClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MemberCluster `json:"items"`
}

// MemberClusterSpec says where a member cluster comes from, and whether the hub accepts it.
type MemberClusterSpec struct {
	// Hosted makes a tenant in this namespace the member. It either creates the tenant from a template, or names an
	// existing one.
	// +optional
	Hosted *HostedSource `json:"hosted,omitempty"`

	// Referenced claims a tenant from a pool. The pool is the Ready tenants in this namespace that have the label
	// `tenon.dev/pool`.
	// +optional
	Referenced *ReferencedSource `json:"referenced,omitempty"`

	// Imported makes an existing cluster the member, using a kubeconfig that you supply.
	// +optional
	Imported *ImportedSource `json:"imported,omitempty"`

	// Agent is set, to `{}`, for a cluster whose agent joins by itself with a JoinToken.
	// +optional
	Agent *AgentSource `json:"agent,omitempty"`

	// Description is free text for people. A tenant that is created from `hosted.template` gets it as the annotation
	// `tenon.dev/description`.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Description string `json:"description,omitempty"`

	// Values replace the placeholders in the Works that have `spec.values`, and take precedence over a Work's own values.
	// +optional
	Values Values `json:"values,omitempty"`

	// PublicKey is the public key that identifies the member's agent. The hub sets it when the agent joins, and then
	// accepts no other agent. Remove it to let another agent take that one's place.
	// +optional
	PublicKey PublicKey `json:"publicKey,omitempty"`

	// ClusterID identifies the cluster, usually by the UID of its namespace kube-system. The hub sets it at first
	// contact, and then refuses a cluster with another ID. Remove it to accept a cluster that was rebuilt.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ClusterID string `json:"clusterID,omitempty"`

	// Accepted is false while the member awaits approval, and can be set to false to cut the member off. The hub then
	// revokes the agent's credential and the member's kubeconfig, and delivers no Work. If the member is deleted in
	// that state, its cluster needs approval to register again.
	// +kubebuilder:default=true
	// +optional
	Accepted *bool `json:"accepted,omitempty"`

	// DeletionPolicy says what happens when the MemberCluster is deleted. Delete removes the hub's accounts or agent
	// from the cluster, and deletes a tenant that the member created or claimed. Orphan leaves all of those in place.
	// +kubebuilder:default=Delete
	// +optional
	DeletionPolicy RemovalPolicy `json:"deletionPolicy,omitempty"`
}

// PublicKey is an X25519 public key, in base64.
//
// +kubebuilder:validation:MaxLength=44
// +kubebuilder:validation:Pattern=`^[A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=$`
type PublicKey string

// RemovalPolicy says what happens to the objects that the hub created for a MemberCluster or a Work, when that is
// removed.
//
// +kubebuilder:validation:Enum=Delete;Orphan
type RemovalPolicy string

const (
	// RemovalDelete deletes the objects.
	RemovalDelete RemovalPolicy = "Delete"
	// RemovalOrphan leaves the objects in place.
	RemovalOrphan RemovalPolicy = "Orphan"
)

// Mode says which side opens the connection between the hub and a member cluster.
//
// +kubebuilder:validation:Enum=Direct;Agent
type Mode string

const (
	// ModeDirect means that the hub calls the member's API server.
	ModeDirect Mode = "Direct"
	// ModeAgent means that an agent on the member calls the hub's API server.
	ModeAgent Mode = "Agent"
)

// HostedSource creates a tenant for a member, or names an existing one.
type HostedSource struct {
	// Template is the spec of a TenantControlPlane to create. That tenant gets the member's name and labels. Set either
	// `template` or `name`.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Template *runtime.RawExtension `json:"template,omitempty"`

	// Name is the name of an existing tenant, and can't be changed. Deleting the member leaves that tenant in place.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// Mode says how Works reach the tenant. With Direct, the hub calls its API server. With Agent, they go through the
	// agent that the tenant's `spec.registration` installs. A `template` needs Direct.
	// +kubebuilder:default=Direct
	// +optional
	Mode Mode `json:"mode,omitempty"`
}

// ReferencedSource claims a tenant from the pool of a namespace.
type ReferencedSource struct {
	// Selector limits which tenants of the pool may be claimed, by their labels. Changing it has no effect once a
	// tenant is claimed.
	// +optional
	Selector metav1.LabelSelector `json:"selector,omitzero"`
}

// AgentSource marks a member whose agent joins by itself. It has no settings.
type AgentSource struct{}

// The values of an ImportedSource's Scope and OnExisting.
const (
	ScopeCluster    = "Cluster"
	ScopeNamespace  = "Namespace"
	OnExistingAdopt = "Adopt"
	OnExistingFail  = "Fail"
)

// ImportedSource joins an existing cluster to the hub, using a kubeconfig for that cluster.
type ImportedSource struct {
	// SecretRef names the Secret with a kubeconfig for the cluster, whose credentials must be inline. After the join,
	// the hub needs that kubeconfig only to repair its access, and to remove an agent.
	SecretRef KubeconfigSecret `json:"secretRef"`

	// Mode says how the hub and the cluster connect, and can't be changed. With Direct, the hub calls the cluster's API
	// server. With Agent, the hub installs an agent there, which calls the hub.
	// +kubebuilder:default=Direct
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Scope says where the hub gets full rights: in the whole cluster, or only in `namespace`. It can't be changed.
	// +kubebuilder:default=Cluster
	// +kubebuilder:validation:Enum=Cluster;Namespace
	// +optional
	Scope string `json:"scope,omitempty"`

	// Namespace is the namespace on the member to which the hub is confined. Set it only with the scope Namespace,
	// which requires it. It can't be changed.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change"
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// OnExisting says what to do if the hub needs to create an object on the member, and one with that name already
	// exists. Adopt takes the object over, unless another hub created it. Fail stops the join.
	// +kubebuilder:default=Adopt
	// +kubebuilder:validation:Enum=Adopt;Fail
	// +optional
	OnExisting string `json:"onExisting,omitempty"`

	// DryRun writes nothing on the member, and lists in `status.plan` what the join would write.
	// +optional
	DryRun bool `json:"dryRun,omitempty"`

	// InsecureSkipTLSVerify turns off the check of the member's server certificate. The operator must run with
	// `--allow-insecure-members`.
	// +optional
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
}

// KubeconfigSecret names the key of a Secret that holds a kubeconfig. The Secret is in the MemberCluster's namespace.
type KubeconfigSecret struct {
	LocalSecret `json:",inline"`

	// Key is the key of the kubeconfig in the Secret's data.
	// +kubebuilder:default=value
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`
}

// MemberClusterStatus is what the hub last observed of a member cluster.
type MemberClusterStatus struct {
	Report `json:",inline"`

	// Provisioned becomes true when the member is first usable. It stays true through an outage.
	// +optional
	Provisioned bool `json:"provisioned,omitempty"`

	// Tenant is the name of the TenantControlPlane of a `hosted` or `referenced` member.
	// +optional
	Tenant string `json:"tenant,omitempty"`

	// Endpoint is the URL of the member's API server, if the hub knows it.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// ClusterID is the ID that the cluster last reported.
	// +optional
	ClusterID string `json:"clusterID,omitempty"`

	// Version is the member's Kubernetes version.
	// +optional
	Version string `json:"version,omitempty"`

	// Nodes is the number of the member's nodes.
	// +optional
	Nodes int32 `json:"nodes"`

	// ConfinedTo is the namespace to which the member's agent says that it is confined.
	// +optional
	ConfinedTo string `json:"confinedTo,omitempty"`

	// KubeconfigSecret is the name of a Secret with a kubeconfig for the member, under the key `value`.
	// +optional
	KubeconfigSecret string `json:"kubeconfigSecret,omitempty"`

	// Plan lists what the join would write on the member, while `spec.imported.dryRun` is set.
	// +listType=atomic
	// +optional
	Plan []string `json:"plan,omitempty"`
}

// Report returns the part of status that every kind has.
func (m *MemberCluster) Report() *Report { return &m.Status.Report }

// IsAccepted reports whether the member is neither awaiting approval nor revoked.
func (m *MemberCluster) IsAccepted() bool { return m.Spec.Accepted == nil || *m.Spec.Accepted }

// HasAgent reports whether the member talks to the hub through an agent.
func (m *MemberCluster) HasAgent() bool {
	hostedWithAgent := m.Spec.Hosted != nil && m.Spec.Hosted.Mode == ModeAgent
	importedWithAgent := m.Spec.Imported != nil && m.Spec.Imported.Mode == ModeAgent
	return m.Spec.Agent != nil || hostedWithAgent || importedWithAgent
}

// Registration makes a tenant a member cluster of a hub.
type Registration struct {
	// Labels are put on the tenant's MemberCluster. With `hubSecretRef`, the other hub takes only the labels that its
	// JoinToken allows.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Mode says how the hub and the tenant connect. With Direct, the hub calls the tenant's API server. With Agent,
	// Tenon runs an agent on the tenant's nodes, which calls the hub.
	// +kubebuilder:default=Direct
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// HubSecretRef makes the tenant join another hub instead of this management cluster. It names a copy of that hub's
	// bootstrap Secret, and needs the mode Agent.
	// +optional
	HubSecretRef *LocalSecret `json:"hubSecretRef,omitempty"`
}
