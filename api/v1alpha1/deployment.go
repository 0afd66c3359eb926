package v1alpha1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeploymentSpec configures the Deployment that runs a tenant's control plane in the management cluster.
type DeploymentSpec struct {
	// Replicas is the number of control plane pods. With 0, the tenant sleeps: its API is down, and it keeps its data.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Strategy is the Deployment's update strategy. The default starts a new pod before it stops an old one.
	// +optional
	Strategy appsv1.DeploymentStrategy `json:"strategy,omitzero"`

	// ShutdownDelay is how long a terminating pod's API server goes on serving, so that proxies and load balancers can
	// stop sending it connections. It is from 0s to 10m. The default is 2m10s if the service type is LoadBalancer, and
	// 5s otherwise. The pod's termination grace period is 25 seconds longer. If this field is set, `extraArgs` may not
	// set `--shutdown-delay-duration`.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +optional
	ShutdownDelay *metav1.Duration `json:"shutdownDelay,omitempty"`

	// NodeSelector limits the pods to those nodes of the management cluster that have these labels.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Affinity sets the pods' affinity and anti-affinity rules. By default, the operator adds a podAntiAffinity
	// that prefers different nodes and zones. It adds none if you set podAntiAffinity or topologySpreadConstraints.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// Tolerations let the pods run on tainted nodes of the management cluster.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// TopologySpreadConstraints replace the default constraints, which spread the pods over nodes and zones. A
	// constraint with no label selector applies to this tenant's pods.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=topologyKey
	// +listMapKey=whenUnsatisfiable
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`

	// RuntimeClassName is the RuntimeClass that the pods run with.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	RuntimeClassName string `json:"runtimeClassName,omitempty"`

	// ServiceAccountName is the ServiceAccount in the tenant's namespace that the pods run as.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// AutomountServiceAccountToken gives the pods a token for the management cluster's API. By default, they have none.
	// +optional
	AutomountServiceAccountToken *bool `json:"automountServiceAccountToken,omitempty"`

	// PodSecurityContext replaces the pods' default security context, which meets the `restricted` Pod Security
	// Standard.
	// +optional
	PodSecurityContext *corev1.PodSecurityContext `json:"podSecurityContext,omitempty"`

	// ContainerSecurityContexts replace the default security contexts, container by container. The API server always
	// keeps the capability NET_BIND_SERVICE.
	// +optional
	ContainerSecurityContexts ComponentSecurityContexts `json:"containerSecurityContexts,omitzero"`

	// AdditionalContainers are added to each pod, beside the control plane's containers.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	AdditionalContainers []corev1.Container `json:"additionalContainers,omitempty"`

	// AdditionalInitContainers are added to each pod, and run before the control plane starts.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	AdditionalInitContainers []corev1.Container `json:"additionalInitContainers,omitempty"`

	// AdditionalVolumes are added to each pod. The pods read a copy of each ConfigMap and Secret, so changing one
	// rolls them.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	AdditionalVolumes []corev1.Volume `json:"additionalVolumes,omitempty"`

	// AdditionalVolumeMounts mount the `additionalVolumes` in the control plane's containers.
	// +optional
	AdditionalVolumeMounts ComponentVolumeMounts `json:"additionalVolumeMounts,omitzero"`

	// AdditionalMetadata adds labels and annotations to the Deployment.
	// +optional
	AdditionalMetadata Metadata `json:"additionalMetadata,omitzero"`

	// PodAdditionalMetadata adds labels and annotations to the pods.
	// +optional
	PodAdditionalMetadata Metadata `json:"podAdditionalMetadata,omitzero"`

	// Resources replace the default resource requests, container by container.
	// +optional
	Resources ComponentResources `json:"resources,omitzero"`

	// ExtraArgs are more flags for the containers, each written `--name` or `--name=value`. A flag replaces Tenon's
	// flag of the same name. Variables in a value are not expanded. A flag that would override what Tenon must control,
	// such as a port, a key or the datastore, stalls the tenant with the reason FlagRefused.
	// +optional
	ExtraArgs ComponentArgs `json:"extraArgs,omitzero"`

	// Probes change the timing of the probes of the API server, the controller manager and the scheduler. `liveness`,
	// `readiness` and `startup` apply to all three. A container's own setting overrides those, field by field.
	// +optional
	Probes Probes `json:"probes,omitzero"`

	// RegistrySettings change where the control plane's images come from. An image's full name is
	// `<registry>/<image>:<version><tagSuffix>`.
	// +optional
	RegistrySettings RegistrySettings `json:"registrySettings,omitzero"`

	// ImagePullPolicy is the pull policy of the containers that Tenon defines. The default is IfNotPresent, which
	// the containers tenon-storage-proxy and konnectivity-gate always have.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImagePullSecrets name the Secrets with the credentials for pulling the pods' images.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
}

// ComponentResources holds the compute resources of each container.
type ComponentResources struct {
	// APIServer holds the requests and limits of kube-apiserver.
	// +optional
	APIServer *corev1.ResourceRequirements `json:"apiServer,omitempty"`

	// ControllerManager holds the requests and limits of kube-controller-manager.
	// +optional
	ControllerManager *corev1.ResourceRequirements `json:"controllerManager,omitempty"`

	// Scheduler holds the requests and limits of kube-scheduler.
	// +optional
	Scheduler *corev1.ResourceRequirements `json:"scheduler,omitempty"`

	// Kine holds the requests and limits of kine, the sidecar through which a tenant reaches a SQL DataStore.
	// +optional
	Kine *corev1.ResourceRequirements `json:"kine,omitempty"`

	// StorageProxy holds the requests and limits of the container tenon-storage-proxy, through which the API server
	// reaches the datastore. If the API server has a limit, the default limit is half of it.
	// +optional
	StorageProxy *corev1.ResourceRequirements `json:"storageProxy,omitempty"`

	// KonnectivityGate holds the requests and limits of the container konnectivity-gate, which is nearly idle once the
	// pod has started. Set them if a LimitRange refuses the small defaults.
	// +optional
	KonnectivityGate *corev1.ResourceRequirements `json:"konnectivityGate,omitempty"`
}

// Args are command-line flags, each written --name or --name=value. Variables in a value are not expanded.
//
// +kubebuilder:validation:MaxItems=128
// +kubebuilder:validation:items:MaxLength=4096
// +kubebuilder:validation:items:Pattern=`^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)`
// +listType=atomic
type Args []string

// ComponentArgs holds the extra flags of each container.
type ComponentArgs struct {
	// APIServer lists extra flags for kube-apiserver.
	// +optional
	APIServer Args `json:"apiServer,omitempty"`

	// ControllerManager lists extra flags for kube-controller-manager.
	// +optional
	ControllerManager Args `json:"controllerManager,omitempty"`

	// Scheduler lists extra flags for kube-scheduler.
	// +optional
	Scheduler Args `json:"scheduler,omitempty"`

	// Kine lists extra flags for kine, the sidecar through which a tenant reaches a SQL DataStore.
	// +optional
	Kine Args `json:"kine,omitempty"`
}

// VolumeMounts are the additional volume mounts of one container.
//
// +kubebuilder:validation:MaxItems=64
// +listType=map
// +listMapKey=mountPath
type VolumeMounts []corev1.VolumeMount

// ComponentVolumeMounts holds the additional volume mounts of each container.
type ComponentVolumeMounts struct {
	// APIServer lists additional volume mounts for kube-apiserver.
	// +optional
	APIServer VolumeMounts `json:"apiServer,omitempty"`

	// ControllerManager lists additional volume mounts for kube-controller-manager.
	// +optional
	ControllerManager VolumeMounts `json:"controllerManager,omitempty"`

	// Scheduler lists additional volume mounts for kube-scheduler.
	// +optional
	Scheduler VolumeMounts `json:"scheduler,omitempty"`
}

// ComponentSecurityContexts holds the security context of each container.
type ComponentSecurityContexts struct {
	// APIServer is the security context of kube-apiserver.
	// +optional
	APIServer *corev1.SecurityContext `json:"apiServer,omitempty"`

	// ControllerManager is the security context of kube-controller-manager.
	// +optional
	ControllerManager *corev1.SecurityContext `json:"controllerManager,omitempty"`

	// Scheduler is the security context of kube-scheduler.
	// +optional
	Scheduler *corev1.SecurityContext `json:"scheduler,omitempty"`
}

// Probes holds probe timings for all three containers, and for each one. A container's own timing overrides the shared
// one, field by field. The kubelet probes only the API server. Tenon's supervisor probes the controller manager and the
// scheduler, so their failures never make the pod unready.
type Probes struct {
	ProbeSet `json:",inline"`

	// APIServer overrides the shared timings for kube-apiserver.
	// +optional
	APIServer ProbeSet `json:"apiServer,omitzero"`

	// ControllerManager overrides the shared timings for kube-controller-manager.
	// +optional
	ControllerManager ProbeSet `json:"controllerManager,omitzero"`

	// Scheduler overrides the shared timings for kube-scheduler.
	// +optional
	Scheduler ProbeSet `json:"scheduler,omitzero"`
}

// ProbeSet holds the timings of a container's three probes.
type ProbeSet struct {
	// Liveness changes the timing of the liveness probe. Its `successThreshold` must be 1.
	// +kubebuilder:validation:XValidation:rule="self.?successThreshold.orValue(1) == 1",message="must be 1",fieldPath=.successThreshold
	// +optional
	Liveness *ProbeTiming `json:"liveness,omitempty"`

	// Readiness changes the timing of the readiness probe. By default, only the API server has that probe. The controller
	// manager or the scheduler gets one only if its own `readiness` is set. Its result then goes to the container's log, and
	// decides when the program has recovered from a failure. For the API server, setting this field replaces Tenon's cheaper
	// probe with an ordinary one, whose defaults are a period of 1, a timeout of 5 and a failure threshold of 3.
	// +optional
	Readiness *ProbeTiming `json:"readiness,omitempty"`

	// Startup changes the timing of the startup probe. Its `successThreshold` must be 1. By default, only the API
	// server has that probe. Setting this field adds it to a container that has none.
	// +kubebuilder:validation:XValidation:rule="self.?successThreshold.orValue(1) == 1",message="must be 1",fieldPath=.successThreshold
	// +optional
	Startup *ProbeTiming `json:"startup,omitempty"`
}

// ProbeTiming changes the timing of a probe. A field that is not set keeps Tenon's default.
type ProbeTiming struct {
	// InitialDelaySeconds is the time from the container's start to the first probe.
	// +kubebuilder:validation:Minimum=0
	// +optional
	InitialDelaySeconds *int32 `json:"initialDelaySeconds,omitempty"`

	// TimeoutSeconds is how long a probe may take before it fails.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`

	// PeriodSeconds is the time between probes.
	// +kubebuilder:validation:Minimum=1
	// +optional
	PeriodSeconds *int32 `json:"periodSeconds,omitempty"`

	// SuccessThreshold is how many probes in a row must succeed before the container counts as healthy again.
	// +kubebuilder:validation:Minimum=1
	// +optional
	SuccessThreshold *int32 `json:"successThreshold,omitempty"`

	// FailureThreshold is how many probes in a row must fail before the container counts as unhealthy.
	// +kubebuilder:validation:Minimum=1
	// +optional
	FailureThreshold *int32 `json:"failureThreshold,omitempty"`
}

// ImageName is an image's name or a part of it, without a tag.
//
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$`
type ImageName string

// ImageTag is an image's tag. It may end in a digest.
//
// +kubebuilder:validation:MaxLength=200
// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$`
type ImageTag string

// RegistrySettings name the control plane's images. An image's full name is <registry>/<image>:<version><tagSuffix>.
type RegistrySettings struct {
	// Registry is the registry of the three Kubernetes images. The default is the Kubernetes project's registry.
	// +optional
	Registry ImageName `json:"registry,omitempty"`

	// APIServerImage is the name of the API server's image in the registry. The default is kube-apiserver.
	// +optional
	APIServerImage ImageName `json:"apiServerImage,omitempty"`

	// ControllerManagerImage is the name of the controller manager's image in the registry. The default is
	// kube-controller-manager.
	// +optional
	ControllerManagerImage ImageName `json:"controllerManagerImage,omitempty"`

	// SchedulerImage is the name of the scheduler's image in the registry. The default is kube-scheduler.
	// +optional
	SchedulerImage ImageName `json:"schedulerImage,omitempty"`

	// KineImage is the full name of kine's image, with its registry and its tag. Only a tenant on a SQL DataStore runs
	// kine.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_./:@a-zA-Z0-9]*$`
	// +optional
	KineImage string `json:"kineImage,omitempty"`

	// TagSuffix is appended to the Kubernetes version in the tags of the three Kubernetes images.
	// +optional
	TagSuffix ImageTag `json:"tagSuffix,omitempty"`
}
