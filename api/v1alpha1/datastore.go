package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The longer validation rules of these types are in rules/datastore.yaml.

// DataStore is a database in which tenants store their Kubernetes objects. It is either an etcd cluster that Tenon
// runs, or an external etcd, PostgreSQL or MySQL. Many tenants can share one DataStore. Each tenant is confined to its
// own part of it, which is called a schema.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=tenon
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Driver,type=string,JSONPath=.spec.driver
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type DataStore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which database this is, and which tenants may use it.
	Spec DataStoreSpec `json:"spec"`

	// Status is what the operator last observed.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status DataStoreStatus `json:"status,omitzero"`
}

// DataStoreList is a list of DataStores.
//
// +kubebuilder:object:root=true
type DataStoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DataStore `json:"items"`
}

// Driver is a kind of database.
//
// +kubebuilder:validation:Enum=etcd;PostgreSQL;MySQL
type Driver string

const (
	// DriverEtcd is etcd, with authentication enabled.
	DriverEtcd Driver = "etcd"
	// DriverPostgreSQL is PostgreSQL. Tenants reach it through kine, a sidecar that serves etcd's API from a SQL
	// database.
	DriverPostgreSQL Driver = "PostgreSQL"
	// DriverMySQL is MySQL or MariaDB. Tenants reach it through kine.
	DriverMySQL Driver = "MySQL"
)

// SQL reports whether the driver is for a SQL database, which tenants reach through kine.
func (d Driver) SQL() bool { return d == DriverPostgreSQL || d == DriverMySQL }

// DataStoreSpec either asks Tenon to run an etcd cluster, or says how to reach an external datastore.
type DataStoreSpec struct {
	// Driver is the kind of database. MySQL also covers MariaDB. The driver can't be changed.
	// +kubebuilder:default=etcd
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change"
	// +optional
	Driver Driver `json:"driver,omitempty"`

	// Managed asks Tenon to run an etcd cluster in the operator's namespace. Set either `managed` or `endpoints`. The
	// choice can't be changed.
	// +optional
	Managed *ManagedEtcd `json:"managed,omitempty"`

	// Endpoints are the addresses of an external datastore, each written as host:port. For etcd, list every member. For
	// a SQL database, give the one address that leads to its primary.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=260
	// +listType=atomic
	// +optional
	Endpoints []string `json:"endpoints,omitempty"`

	// BasicAuth is the operator's login to a SQL database. The user must be able to create databases and users. It is
	// required for a SQL database, and not allowed for etcd.
	// +optional
	BasicAuth *BasicAuth `json:"basicAuth,omitempty"`

	// TLSConfig holds the certificates for connecting to an external datastore. It is required with `endpoints`.
	// +optional
	TLSConfig *TLSConfig `json:"tlsConfig,omitempty"`

	// NamespaceSelector selects the namespaces whose tenants may use this DataStore. By default, tenants in every
	// namespace may use it.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`

	// TenantQuota is the quota of each tenant that doesn't set `storage.quota`. The default is an eighth of the
	// DataStore's capacity.
	// +optional
	TenantQuota *resource.Quantity `json:"tenantQuota,omitempty"`

	// MaxConnections is how many connections to a SQL database the operator and all tenants may have together. The
	// default is the server's own limit. Set it if other programs use the server too, or if a pooler is in between.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxConnections int32 `json:"maxConnections,omitempty"`

	// Closed refuses new tenants, and migrations to this DataStore. The tenants that already use it stay.
	// +optional
	Closed bool `json:"closed,omitempty"`

	// Draining closes the DataStore, and migrates each tenant that has a `dataStoreSelector` to another DataStore that
	// matches. `tenon datastore drain` also migrates the other tenants.
	// +optional
	Draining bool `json:"draining,omitempty"`

	// Adopt lets tenants take over schemas that the datastore does not record as theirs, such as a deleted tenant's
	// retained data. Retained data comes with its keys. Remove an entry once its tenant is Ready.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=map
	// +listMapKey=schema
	// +optional
	Adopt []Adoption `json:"adopt,omitempty"`
}

// ManagedEtcd configures an etcd cluster that Tenon runs.
type ManagedEtcd struct {
	// Replicas is the number of etcd members. It can be raised from 1 to 3, but not lowered.
	// +kubebuilder:default=3
	// +kubebuilder:validation:Enum=1;3
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="can grow from 1 to 3, but not shrink"
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// Size is the size of each member's volume. It must be at least 1Gi. etcd's storage quota is 40% of the size, and at
	// most 8Gi. The size can grow if the StorageClass can expand volumes. It can't go below `status.volumeSize`.
	// +kubebuilder:default="8Gi"
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// StorageClassName is the StorageClass of the members' volumes, and can't be changed. By default, the management
	// cluster's default StorageClass applies.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change"
	// +optional
	StorageClassName *string `json:"storageClassName,omitempty"`

	// Resources replace the default resource requests of each member. Those are 100m of CPU, and 256Mi of memory plus a
	// tenth of etcd's storage quota.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// NodeSelector limits the members to those nodes of the management cluster that have these labels.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations let the members run on tainted nodes of the management cluster.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// PriorityClassName is the PriorityClass of the members. The default is `tenon-datastore`, which the operator
	// creates. With an empty string, the members name no class.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]*[a-z0-9])?)?$`
	// +optional
	PriorityClassName *string `json:"priorityClassName,omitempty"`

	// DisableNetworkPolicy removes the NetworkPolicy that lets only Tenon's own pods reach the members. To let in
	// another client, add a NetworkPolicy of your own instead.
	// +optional
	DisableNetworkPolicy bool `json:"disableNetworkPolicy,omitempty"`

	// Image replaces the default etcd image. It must contain etcd 3.6 or later, at /usr/local/bin/etcd.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Image string `json:"image,omitempty"`
}

// BasicAuth is the login of a SQL user who can create databases and users.
type BasicAuth struct {
	// Username is the name of the database user.
	Username Value `json:"username"`

	// Password is the password of the database user.
	Password Value `json:"password"`
}

// TLSConfig holds the certificates for connecting to an external datastore.
type TLSConfig struct {
	// CertificateAuthority is the CA that verifies the server. Tenon signs each tenant's client certificate with its
	// private key. etcd requires that key, and a SQL database needs it only if it asks for client certificates. etcd's
	// peer port must not trust this CA, because that port checks no permissions.
	CertificateAuthority KeyPair `json:"certificateAuthority"`

	// ClientCertificate is the certificate and private key with which the operator logs in. etcd requires it, and its
	// etcd user needs the `root` role.
	// +kubebuilder:validation:XValidation:rule="has(self.privateKey)",message="needs privateKey"
	// +optional
	ClientCertificate KeyPair `json:"clientCertificate,omitzero"`
}

// KeyPair is a certificate and its private key.
type KeyPair struct {
	// Certificate is the certificate, in PEM format.
	Certificate Value `json:"certificate"`

	// PrivateKey is the certificate's private key, in PEM format.
	// +optional
	PrivateKey Value `json:"privateKey,omitzero"`
}

// Value is given either inline, or as a reference to a Secret.
//
// +kubebuilder:validation:XValidation:rule="has(self.content) != has(self.secretReference)",message="set either content or secretReference"
type Value struct {
	// Content is the value itself, encoded in base64. Anyone who can read the DataStore can read it. Set either
	// `content` or `secretReference`.
	// +kubebuilder:validation:MaxLength=131072
	// +optional
	Content []byte `json:"content,omitempty"`

	// SecretReference names the key of a Secret that holds the value.
	// +optional
	SecretReference *SecretReference `json:"secretReference,omitempty"`
}

// SecretReference names one key of a Secret in any namespace.
type SecretReference struct {
	// Name is the name of the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Namespace is the namespace of the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// KeyPath is the key in the Secret's data.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	KeyPath string `json:"keyPath"`
}

// Adoption lets one tenant take over one schema.
type Adoption struct {
	// Schema is the name of the schema to take over. For retained data, `tenon datastore list` shows it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Schema string `json:"schema"`

	// Namespace is the namespace of the tenant that may take the schema over.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// Name is the name of the tenant that may take the schema over.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// PreviousLogin is the datastore user with which another program has been using the schema. It keeps its access
	// until the tenant runs on the schema, and any takeover from Kamaji has finished. The operator then deletes that
	// user. `tenon adopt` sets this field.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	PreviousLogin string `json:"previousLogin,omitempty"`
}

// DataStoreStatus is what the operator last observed of a DataStore.
type DataStoreStatus struct {
	Report `json:",inline"`

	// Capacity is how much the datastore can store, rounded down to whole mebibytes. For etcd, that is etcd's own quota.
	// +optional
	Capacity *resource.Quantity `json:"capacity,omitempty"`

	// Used is the total size of the objects that tenants store in this DataStore. It leaves out their history.
	// +optional
	Used *resource.Quantity `json:"used,omitempty"`

	// VolumeSize is the size from which a managed etcd's quota is derived. It follows `spec.managed.size` once every
	// member's volume has that size.
	// +optional
	VolumeSize *resource.Quantity `json:"volumeSize,omitempty"`

	// Retained lists the schemas that deleted tenants have left in this DataStore. It shows up to 2,000.
	// +listType=atomic
	// +optional
	Retained []RetainedData `json:"retained,omitempty"`
}

// RetainedData is a schema whose tenant no longer exists.
type RetainedData struct {
	// ID identifies the deleted tenant. Another tenant with the same name has a different ID.
	ID string `json:"id"`

	// Schema is the name of the schema that holds the data.
	Schema string `json:"schema"`

	// Namespace is the namespace of the deleted tenant.
	Namespace string `json:"namespace"`

	// Name is the name of the deleted tenant.
	Name string `json:"name"`

	// Content says what the schema holds. Whole is the data that the tenant last ran on. Override is the resources of
	// its `dataStoreOverrides`. OldCopy is what a migration left behind. UnfinishedRestore is part of an archive.
	Content RetainedContent `json:"content"`
}

// RetainedContent says what a retained schema holds.
type RetainedContent string

const (
	// RetainedWhole is the data that the tenant last ran on.
	RetainedWhole RetainedContent = "Whole"
	// RetainedOverride is the resources that spec.dataStoreOverrides stored in this DataStore.
	RetainedOverride RetainedContent = "Override"
	// RetainedOldCopy is the data that a migration left behind in its source.
	RetainedOldCopy RetainedContent = "OldCopy"
	// RetainedUnfinishedRestore is the part of an archive that an interrupted restore had loaded.
	RetainedUnfinishedRestore RetainedContent = "UnfinishedRestore"
)

// Report returns the part of status that every kind has.
func (d *DataStore) Report() *Report { return &d.Status.Report }
