package v1alpha1

// Labels on the objects that Tenon manages.
const (
	// LabelManagedBy has the value ManagedBy.
	LabelManagedBy = "app.kubernetes.io/managed-by"
	// LabelKind holds the kind of the object's owner, which is the custom resource that Tenon made the object for.
	LabelKind = "tenon.dev/kind"
	// LabelName holds the name of the object's owner.
	LabelName = "tenon.dev/name"
	// LabelResource holds the name of the handler that manages the object.
	LabelResource = "tenon.dev/resource"
	// LabelSecret says whether a Secret holds a leaf credential (SecretLeaf) or a root key (SecretRoot). A root key is
	// a CA, the service-account key or the encryption key.
	LabelSecret = "tenon.dev/secret"
)

// The values of LabelManagedBy and LabelSecret.
const (
	ManagedBy  = "tenon"
	SecretLeaf = "leaf"
	SecretRoot = "root"
)

// Annotations that users set.
const (
	// AnnotationRotate, on a Secret, asks for new keys if its value is empty or "true". The operator removes it in the
	// same write that stores the new keys. A root key's Secret also accepts RotateComplete and RotateNow.
	AnnotationRotate = "tenon.dev/rotate"
	// AnnotationKamajiRotate is Kamaji's annotation for the same request. It counts only if its value is empty.
	AnnotationKamajiRotate = "certs.kamaji.clastix.io/rotate"
	// AnnotationPaused, with the value "true", stops the operator from writing anything for the object but its Paused
	// condition.
	AnnotationPaused = "tenon.dev/paused"
	// AnnotationReconcile forces a full reconcile pass each time its value changes.
	AnnotationReconcile = "tenon.dev/reconcile"
	// AnnotationReleaseSource, on a tenant, names a DataStore that still holds the tenant's earlier data. The operator
	// erases that data, and then removes the annotation.
	AnnotationReleaseSource = "tenon.dev/release-source"
	// AnnotationErase, on a DataStore, holds the ID of retained data. The operator erases that data, and then removes
	// the annotation.
	AnnotationErase = "tenon.dev/erase"
)

// The values of AnnotationRotate that only the Secret of a root key accepts.
const (
	// RotateComplete asks to finish a rotation by retiring the old key, as soon as that is safe.
	RotateComplete = "complete"
	// RotateNow replaces a stolen key at once, with no overlap. Everything that relies on the old key stops working.
	RotateNow = "now"
)

// Annotations that Tenon sets.
const (
	// AnnotationRotationStep, on a root key's Secret, holds the RotationStep while that key is being rotated.
	AnnotationRotationStep = "tenon.dev/rotation-step"
	// AnnotationIssuingSince, on a root key's Secret, holds the time since which no pod signs with the old key,
	// in RFC 3339.
	AnnotationIssuingSince = "tenon.dev/issuing-since"
	// AnnotationNodeCA, on a tenant's Node, holds the SHA-256 fingerprint of a CA that the node is ready to switch to.
	// Users may set it too.
	AnnotationNodeCA = "tenon.dev/ca"
	// AnnotationRotatedAt holds the time at which a Secret's keys were generated, in RFC 3339.
	AnnotationRotatedAt = "tenon.dev/rotated-at"
	// AnnotationReason holds the reason why a Secret's keys were generated.
	AnnotationReason = "tenon.dev/reason"
	// AnnotationAdopted marks the Secret of a root key that a user supplied. That Secret stays when its owner is
	// deleted.
	AnnotationAdopted = "tenon.dev/adopted"
	// AnnotationChecksum holds the SHA-256 of the inputs that an object was made from.
	AnnotationChecksum = "tenon.dev/checksum"
	// AnnotationContentChecksum, on a Secret, holds the SHA-256 of its keys. On a pod, it holds the SHA-256 of the keys
	// that the pod reads when it starts.
	AnnotationContentChecksum = "tenon.dev/content-checksum"
	// AnnotationTemplate, on a tenant's Deployment and pods, holds the SHA-256 of the pod template as the operator rendered it.
	AnnotationTemplate = "tenon.dev/template"
	// AnnotationTemplateCauses, on a tenant's Deployment, holds the SHA-256 of the pod template's inputs, such as the
	// spec and the keys. If the template changes and this checksum does not, the change comes from the operator alone.
	AnnotationTemplateCauses = "tenon.dev/template-causes"
	// AnnotationFurtherCauses, on a tenant's Deployment, is like AnnotationTemplateCauses for the inputs that it leaves
	// out. Those are the content of the user's files, and the shutdown delay.
	AnnotationFurtherCauses = "tenon.dev/further-causes"
	// AnnotationRevisions is on the Deployment of a tenant whose data has been moved or restored. It repeats how the pods
	// translate each DataStore's revisions, for `tenon plan`, which can't read the ownership records.
	AnnotationRevisions = "tenon.dev/revisions"
	// AnnotationHeldAt is on a tenant's Deployment while an update of its pods is pending. It holds the value that the
	// tenant's AnnotationReconcile had when the update was postponed, so a new value there starts the update.
	// A managed etcd's StatefulSet has this annotation, AnnotationTemplate and AnnotationTemplateCauses too.
	AnnotationHeldAt = "tenon.dev/held-at"
	// AnnotationStorageProxy is on each control plane pod whose API server reaches its datastore through the storage
	// proxy. Pods from before the proxy lack it, and are not held to a quota.
	AnnotationStorageProxy = "tenon.dev/storage-proxy"
	// AnnotationFormat holds the version of the format of a Secret, or of other stored state.
	AnnotationFormat = "tenon.dev/format"
	// AnnotationRestore is on a tenant that is being restored. It holds the archive's ID while the data is loaded, and
	// RestoreLoaded afterwards. The tenant runs no pod until the data is loaded.
	AnnotationRestore = "tenon.dev/restore"
	// AnnotationRestoreRun identifies the last run of `tenon restore` that began to load the tenant's data. Only that
	// run may set RestoreLoaded.
	AnnotationRestoreRun = "tenon.dev/restore-run"
	// AnnotationReplace is on a tenant whose data `tenon restore --replace` is replacing. It holds the ID of that run,
	// which appends ReplaceLoadedSuffix once it has staged the new data. The operator removes the annotation when the
	// data is in place.
	AnnotationReplace = "tenon.dev/replace"
	// AnnotationVersion, on a tenant's pod, holds the Kubernetes version that the pod runs.
	AnnotationVersion = "tenon.dev/version"
)

const (
	// Finalizer delays the deletion of a custom resource until the operator has cleaned up what it owns.
	Finalizer = "tenon.dev/cleanup"
	// FieldManager is the field manager of Tenon's writes.
	FieldManager = "tenon"
	// DefaultNamespace is the operator's namespace, unless Tenon is installed in another.
	DefaultNamespace = "tenon-system"
	// DefaultDataStore is the name of the DataStore for tenants that don't name one.
	DefaultDataStore = "default"
	// DefaultKonnectivityVersion is the tag of konnectivity's images, unless a tenant sets another.
	DefaultKonnectivityVersion = "v0.36.0"
	// RestoreLoaded is the value of AnnotationRestore once the data is in place.
	RestoreLoaded = "loaded"
	// ReplaceLoadedSuffix follows the ID in AnnotationReplace once the new data is staged.
	ReplaceLoadedSuffix = ":loaded"
	// DefaultKineImage is the image of the kine sidecar of a tenant on a SQL DataStore, unless the tenant sets another.
	DefaultKineImage = "ghcr.io/k3s-io/kine:v0.17.6"
	// DefaultEtcdImage is the image of a managed etcd, unless its DataStore sets another.
	DefaultEtcdImage = "gcr.io/etcd-development/etcd:v3.6.17"
	// DefaultEtcdPriorityClass is the PriorityClass of a managed etcd, unless its DataStore sets another. The operator creates it.
	DefaultEtcdPriorityClass = "tenon-datastore"
)

// The names of the handlers that manage a tenant's Secrets. Each Secret is named <tenant>-<handler>.
const (
	ResourceCA                          = "ca"
	ResourceFrontProxyCA                = "front-proxy-ca-certificate"
	ResourceServiceAccountKey           = "sa-certificate"
	ResourceEncryptionKey               = "encryption-key"
	ResourceAPIServerCertificate        = "api-server-certificate"
	ResourceKubeletClientCertificate    = "api-server-kubelet-client-certificate"
	ResourceFrontProxyClientCertificate = "front-proxy-client-certificate"
	ResourceAdminKubeconfig             = "admin-kubeconfig"
	ResourceControllerManagerKubeconfig = "controller-manager-kubeconfig"
	ResourceSchedulerKubeconfig         = "scheduler-kubeconfig"
	ResourceKonnectivityCertificate     = "konnectivity-certificate"
	ResourceKonnectivityKubeconfig      = "konnectivity-kubeconfig"
	ResourceMetricsCertificate          = "metrics-certificate"
	ResourceDataStoreConfig             = "datastore-config"
	ResourceDataStoreCertificate        = "datastore-certificate"
	// ResourceReplacement holds the login to the schema in which new data is staged, while AnnotationReplace is set.
	ResourceReplacement = "replacement"
)

// ResourceRetainedKeys is the handler of the Secrets that hold a copy of a tenant's root keys, so that the keys outlive
// the tenant's namespace. These Secrets are in the operator's namespace. The retained data of each deleted tenant has
// one.
const ResourceRetainedKeys = "retained-keys"

// The keys of a tenant's admin kubeconfig Secret. The two kubeconfigs that end in .svc reach the API server by the
// DNS name of its Service, for clients inside the management cluster.
const (
	KeyAdminConf      = "admin.conf"
	KeySuperAdminConf = "super-admin.conf"
	KeyAdminSvc       = "admin.svc"
	KeySuperAdminSvc  = "super-admin.svc"
)

// ForeignRotateAnnotations are the annotations of other operators that Tenon also takes as a request for new keys, if
// their value is empty.
var ForeignRotateAnnotations = []string{AnnotationKamajiRotate}
