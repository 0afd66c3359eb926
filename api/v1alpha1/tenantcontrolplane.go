package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The longer validation rules of these types are in rules/tenantcontrolplane.yaml.

// TenantControlPlane is the control plane of one Kubernetes cluster, which is called a tenant. Its API server,
// controller manager and scheduler run as pods in the management cluster, and its data is in a DataStore. Nodes join it
// as they would join any kubeadm cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tcp;tenant,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.controlPlane.deployment.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=.spec.kubernetes.version
// +kubebuilder:printcolumn:name=Phase,type=string,JSONPath=.status.phase
// +kubebuilder:printcolumn:name=Endpoint,type=string,JSONPath=.status.controlPlaneEndpoint
// +kubebuilder:printcolumn:name=Kubeconfig,type=string,JSONPath=.status.kubeconfig.admin.secretName
// +kubebuilder:printcolumn:name=Datastore,type=string,JSONPath=.status.data.dataStore
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type TenantControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the control plane to run. Only `kubernetes.version` is required.
	Spec TenantControlPlaneSpec `json:"spec"`

	// Status is what the operator last observed.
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

// TenantControlPlaneSpec describes the control plane to run.
type TenantControlPlaneSpec struct {
	// Kubernetes sets the version of Kubernetes, and configures admission, audit, authentication and the kubelets.
	Kubernetes KubernetesSpec `json:"kubernetes"`

	// ControlPlane configures the control plane's pods, and how clients reach them.
	// +kubebuilder:default={}
	// +optional
	ControlPlane ControlPlaneSpec `json:"controlPlane,omitzero"`

	// NetworkProfile sets the API server's addresses, and the address ranges and DNS settings inside the tenant.
	// +kubebuilder:default={}
	// +optional
	NetworkProfile NetworkProfile `json:"networkProfile,omitzero"`

	// Addons are the components that Tenon installs in the tenant. Set an addon's field to switch it on, to `{}` if its
	// defaults will do. Removing the field removes only the objects that Tenon made for the addon.
	// +optional
	Addons Addons `json:"addons,omitzero"`

	// Admins are the users and groups that get the role cluster-admin in the tenant. Write each name as the tenant's
	// API server sees it, including any prefix such as `oidc:`.
	// +optional
	Admins Admins `json:"admins,omitzero"`

	// WritePermissions make the tenant refuse its users' writes, such as while its datastore is nearly full. Nodes and
	// Kubernetes' own controllers can still write.
	// +optional
	WritePermissions WritePermissions `json:"writePermissions,omitzero"`

	// Certificates sets the key algorithm and the lifetimes of the tenant's certificates, and can name a CA of your
	// own.
	// +kubebuilder:default={}
	// +optional
	Certificates CertificatesSpec `json:"certificates,omitzero"`

	// Registration makes the tenant a member cluster of a hub, so that Works can deliver manifests to it. Its
	// MemberCluster has the tenant's name.
	// +optional
	Registration *Registration `json:"registration,omitempty"`

	// Backup writes encrypted archives of the tenant to S3-compatible storage, on a schedule.
	// +optional
	Backup *Backup `json:"backup,omitempty"`

	// Storage limits how much the tenant may store.
	// +optional
	Storage Storage `json:"storage,omitzero"`

	// DataStore is the name of the DataStore that holds the tenant's data. Changing it migrates the data. The tenant
	// serves while the data is copied, and its API then pauses for a few seconds. A tenant that has neither
	// `dataStore` nor `dataStoreSelector` uses the DataStore named `default`.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	// +optional
	DataStore string `json:"dataStore,omitempty"`

	// DataStoreSelector lets the operator choose the tenant's DataStore. It places a new tenant on the matching DataStore
	// that has the most room, unless the tenant has retained data elsewhere. Changing it migrates the data if the
	// tenant's DataStore doesn't match the new selector. Set either `dataStore` or `dataStoreSelector`.
	// +optional
	DataStoreSelector *metav1.LabelSelector `json:"dataStoreSelector,omitempty"`

	// DataStoreOverrides store some resources, such as Events, in other DataStores. Those DataStores and the
	// tenant's main one must all be etcd. The list can't be changed after the tenant is created.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: the tenant's data is stored there"
	// +listType=map
	// +listMapKey=resource
	// +optional
	DataStoreOverrides []DataStoreOverride `json:"dataStoreOverrides,omitempty"`

	// DataStoreSchema is the name of the tenant's schema, which is its part of the datastore. On SQL, the schema is a
	// database. On etcd, it is a key prefix, written here without slashes. The default is derived from the tenant's
	// namespace and name. It can't be changed after the tenant is created.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_a-zA-Z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: the tenant's data is stored under it"
	// +optional
	DataStoreSchema string `json:"dataStoreSchema,omitempty"`

	// DataStoreUsername is the prefix of the names of the tenant's logins to the datastore. The default is derived from
	// the tenant's namespace and name. It can't be changed after the tenant is created.
	// +kubebuilder:validation:MaxLength=47
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_a-zA-Z0-9]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change"
	// +optional
	DataStoreUsername string `json:"dataStoreUsername,omitempty"`

	// DeletionPolicy says what happens to the tenant's data and Secrets when the tenant is deleted. Delete erases them.
	// Retain keeps them for a later tenant of the same name.
	// +kubebuilder:default=Delete
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`
}

// Admins are the users and groups that get the role cluster-admin in a tenant.
type Admins struct {
	// Users are the names of the users.
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=set
	// +optional
	Users []string `json:"users,omitempty"`

	// Groups are the names of the groups.
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=set
	// +optional
	Groups []string `json:"groups,omitempty"`
}

// WritePermissions says which kinds of write a tenant refuses.
type WritePermissions struct {
	// BlockCreation refuses requests that create objects.
	// +optional
	BlockCreation bool `json:"blockCreation,omitempty"`

	// BlockUpdate refuses requests that change objects.
	// +optional
	BlockUpdate bool `json:"blockUpdate,omitempty"`

	// BlockDeletion refuses requests that delete objects or evict pods.
	// +optional
	BlockDeletion bool `json:"blockDeletion,omitempty"`
}

// DeletionPolicy says what happens to a tenant's data and Secrets when the tenant is deleted.
//
// +kubebuilder:validation:Enum=Delete;Retain
type DeletionPolicy string

const (
	// DeletionPolicyDelete erases the data and deletes the Secrets.
	DeletionPolicyDelete DeletionPolicy = "Delete"
	// DeletionPolicyRetain keeps the data and the Secrets for a later tenant of the same name.
	DeletionPolicyRetain DeletionPolicy = "Retain"
)

// Phase sums up a tenant's state in one word.
type Phase string

// The phases of a tenant.
const (
	PhaseProvisioning Phase = "Provisioning"
	PhaseReady        Phase = "Ready"
	PhaseUpgrading    Phase = "Upgrading"
	PhaseMigrating    Phase = "Migrating"
	PhaseSleeping     Phase = "Sleeping"
	PhaseNotReady     Phase = "NotReady"
	PhaseDeleting     Phase = "Deleting"
)

// TenantControlPlaneStatus is what the operator last observed of a tenant.
type TenantControlPlaneStatus struct {
	Report `json:",inline"`

	// Phase sums up the tenant's state: Provisioning, Ready, Upgrading, Migrating, Sleeping, NotReady or Deleting.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Version is the Kubernetes version that the tenant runs. During an upgrade, it stays at the old version until the
	// last old pod has gone.
	// +optional
	Version string `json:"version,omitempty"`

	// ControlPlaneEndpoint is the host and port at which users and kubelets reach the API server.
	// +optional
	ControlPlaneEndpoint string `json:"controlPlaneEndpoint,omitempty"`

	// AdvertisedEndpoint is the address at which the tenant's pods reach the API server. It bypasses any Ingress or
	// Gateway, so every node must be able to reach it directly.
	// +optional
	AdvertisedEndpoint string `json:"advertisedEndpoint,omitempty"`

	// BridgeNotAfter is when the oldest bridge certificate expires. After a CA rotation, a bridge certificate lets
	// nodes and pods that know only an earlier CA verify the API server. They must have the current CA by this time.
	// +optional
	BridgeNotAfter *metav1.Time `json:"bridgeNotAfter,omitempty"`

	// WakeBy is set while the tenant sleeps with 0 replicas, when its kubelets can't renew their certificates. It is
	// the earliest time at which one of those certificates may expire, so scale the tenant up before then.
	// +optional
	WakeBy *metav1.Time `json:"wakeBy,omitempty"`

	// Data reports which DataStores hold the tenant's data, and the progress of a migration.
	// +optional
	Data DataStatus `json:"data,omitzero"`

	// LastBackup is when a scheduled backup last succeeded.
	// +optional
	LastBackup *metav1.Time `json:"lastBackup,omitempty"`

	// Kubeconfig names the Secrets that hold the tenant's kubeconfigs.
	// +optional
	Kubeconfig KubeconfigsStatus `json:"kubeconfig,omitzero"`

	// Replicas is the current number of control plane pods.
	// +optional
	Replicas int32 `json:"replicas"`

	// Selector is the label selector of the control plane's pods, for the scale subresource.
	// +optional
	Selector string `json:"selector,omitempty"`
}

// KubeconfigsStatus names the Secrets that hold a tenant's kubeconfigs.
type KubeconfigsStatus struct {
	// Admin names the Secret with the administrator's kubeconfig, which is under the key `admin.conf`.
	// +optional
	Admin KubeconfigStatus `json:"admin,omitzero"`

	// ControllerManager names the Secret with the kubeconfig of kube-controller-manager.
	// +optional
	ControllerManager KubeconfigStatus `json:"controllerManager,omitzero"`

	// Scheduler names the Secret with the kubeconfig of kube-scheduler.
	// +optional
	Scheduler KubeconfigStatus `json:"scheduler,omitzero"`
}

// KubeconfigStatus names the Secret that holds a kubeconfig.
type KubeconfigStatus struct {
	// SecretName is the name of the Secret, which is in the tenant's namespace.
	SecretName string `json:"secretName"`
}

// Report returns the part of status that every kind has.
func (t *TenantControlPlane) Report() *Report { return &t.Status.Report }

// Replicas returns the number of control plane pods that the spec asks for, or the default.
func (t *TenantControlPlane) Replicas() int32 {
	if replicas := t.Spec.ControlPlane.Deployment.Replicas; replicas != nil {
		return *replicas
	}
	return 2
}
