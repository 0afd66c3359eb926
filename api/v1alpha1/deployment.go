package v1alpha1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// DeploymentSpec configures the control plane's pods.
type DeploymentSpec struct {
	// Replicas is the number of pods. At zero the tenant sleeps and keeps its data.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=32
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`

	// Strategy replaces the default, which starts one more pod before it stops one.
	// +optional
	Strategy appsv1.DeploymentStrategy `json:"strategy,omitzero"`

	// NodeSelector is the pods'.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Affinity is the pods'.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// Tolerations are the pods'.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// TopologySpreadConstraints replace the default spread over nodes and zones. One with no selector selects the tenant's pods.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=topologyKey
	// +listMapKey=whenUnsatisfiable
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`

	// RuntimeClassName is the pods'.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	RuntimeClassName string `json:"runtimeClassName,omitempty"`

	// ServiceAccountName is the pods'.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// AutomountServiceAccountToken gives the pods a token for the management cluster. By default they have none.
	// +optional
	AutomountServiceAccountToken *bool `json:"automountServiceAccountToken,omitempty"`

	// PodSecurityContext replaces the default, which passes the restricted Pod Security level.
	// +optional
	PodSecurityContext *corev1.PodSecurityContext `json:"podSecurityContext,omitempty"`

	// ContainerSecurityContexts replace the default of each container that they are given for. The API server keeps NET_BIND_SERVICE.
	// +optional
	ContainerSecurityContexts ComponentSecurityContexts `json:"containerSecurityContexts,omitzero"`

	// AdditionalContainers run beside the control plane.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	AdditionalContainers []corev1.Container `json:"additionalContainers,omitempty"`

	// AdditionalInitContainers run before it.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	AdditionalInitContainers []corev1.Container `json:"additionalInitContainers,omitempty"`

	// AdditionalVolumes are added to the pods. A change to what they hold replaces no pod.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	AdditionalVolumes []corev1.Volume `json:"additionalVolumes,omitempty"`

	// AdditionalVolumeMounts put those volumes into the control plane's containers.
	// +optional
	AdditionalVolumeMounts ComponentVolumeMounts `json:"additionalVolumeMounts,omitzero"`

	// AdditionalMetadata goes on the Deployment.
	// +optional
	AdditionalMetadata Metadata `json:"additionalMetadata,omitzero"`

	// PodAdditionalMetadata goes on the pods.
	// +optional
	PodAdditionalMetadata Metadata `json:"podAdditionalMetadata,omitzero"`

	// Resources replace the default requests of each container that they are given for.
	// +optional
	Resources ComponentResources `json:"resources,omitzero"`

	// ExtraArgs replace Tenon's flags of the same names. One that would break the tenant's wiring stalls it.
	// +optional
	ExtraArgs ComponentArgs `json:"extraArgs,omitzero"`

	// Probes change the timing of the containers' probes.
	// +optional
	Probes Probes `json:"probes,omitzero"`

	// RegistrySettings name the images.
	// +optional
	RegistrySettings RegistrySettings `json:"registrySettings,omitzero"`

	// ImagePullPolicy is that of Tenon's containers. The default is IfNotPresent.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImagePullSecrets are the pods'.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`
}

// ComponentResources holds the compute resources of each container.
type ComponentResources struct {
	// APIServer is for kube-apiserver.
	// +optional
	APIServer *corev1.ResourceRequirements `json:"apiServer,omitempty"`
	// ControllerManager is for kube-controller-manager.
	// +optional
	ControllerManager *corev1.ResourceRequirements `json:"controllerManager,omitempty"`
	// Scheduler is for kube-scheduler.
	// +optional
	Scheduler *corev1.ResourceRequirements `json:"scheduler,omitempty"`
	// Kine is for the sidecar of a tenant on a SQL DataStore.
	// +optional
	Kine *corev1.ResourceRequirements `json:"kine,omitempty"`
}

// Args are flags, each as --name or --name=value. A value is taken as it is: no variable in it is expanded.
//
// +kubebuilder:validation:MaxItems=128
// +kubebuilder:validation:items:MaxLength=4096
// +kubebuilder:validation:items:Pattern=`^--?[a-zA-Z0-9][-_.a-zA-Z0-9]*(=|$)`
// +listType=atomic
type Args []string

// ComponentArgs holds the flags of each container.
type ComponentArgs struct {
	// APIServer is for kube-apiserver.
	// +optional
	APIServer Args `json:"apiServer,omitempty"`
	// ControllerManager is for kube-controller-manager.
	// +optional
	ControllerManager Args `json:"controllerManager,omitempty"`
	// Scheduler is for kube-scheduler.
	// +optional
	Scheduler Args `json:"scheduler,omitempty"`
	// Kine is for the sidecar of a tenant on a SQL DataStore.
	// +optional
	Kine Args `json:"kine,omitempty"`
}

// VolumeMounts are those of one container.
//
// +kubebuilder:validation:MaxItems=64
// +listType=map
// +listMapKey=mountPath
type VolumeMounts []corev1.VolumeMount

// ComponentVolumeMounts holds the mounts of each container.
type ComponentVolumeMounts struct {
	// APIServer is for kube-apiserver.
	// +optional
	APIServer VolumeMounts `json:"apiServer,omitempty"`
	// ControllerManager is for kube-controller-manager.
	// +optional
	ControllerManager VolumeMounts `json:"controllerManager,omitempty"`
	// Scheduler is for kube-scheduler.
	// +optional
	Scheduler VolumeMounts `json:"scheduler,omitempty"`
}

// ComponentSecurityContexts holds the security context of each container.
type ComponentSecurityContexts struct {
	// APIServer is for kube-apiserver.
	// +optional
	APIServer *corev1.SecurityContext `json:"apiServer,omitempty"`
	// ControllerManager is for kube-controller-manager.
	// +optional
	ControllerManager *corev1.SecurityContext `json:"controllerManager,omitempty"`
	// Scheduler is for kube-scheduler.
	// +optional
	Scheduler *corev1.SecurityContext `json:"scheduler,omitempty"`
}

// Probes holds timings for all three containers, and for each: which win, field by field.
type Probes struct {
	ProbeSet `json:",inline"`

	// APIServer is for kube-apiserver.
	// +optional
	APIServer ProbeSet `json:"apiServer,omitzero"`
	// ControllerManager is for kube-controller-manager.
	// +optional
	ControllerManager ProbeSet `json:"controllerManager,omitzero"`
	// Scheduler is for kube-scheduler.
	// +optional
	Scheduler ProbeSet `json:"scheduler,omitzero"`
}

// ProbeSet holds the timing of each probe.
type ProbeSet struct {
	// Liveness is for the liveness probe.
	// +kubebuilder:validation:XValidation:rule="self.?successThreshold.orValue(1) == 1",message="must be 1",fieldPath=.successThreshold
	// +optional
	Liveness *ProbeTiming `json:"liveness,omitempty"`
	// Readiness is for the readiness probe. Only the API server has one, unless this is given.
	// +optional
	Readiness *ProbeTiming `json:"readiness,omitempty"`
	// Startup is for the startup probe. Only the API server has one, unless this is given.
	// +kubebuilder:validation:XValidation:rule="self.?successThreshold.orValue(1) == 1",message="must be 1",fieldPath=.successThreshold
	// +optional
	Startup *ProbeTiming `json:"startup,omitempty"`
}

// ProbeTiming replaces the fields of a probe that it sets.
type ProbeTiming struct {
	// InitialDelaySeconds pass before the first probe.
	// +kubebuilder:validation:Minimum=0
	// +optional
	InitialDelaySeconds *int32 `json:"initialDelaySeconds,omitempty"`
	// TimeoutSeconds is how long a probe may take.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
	// PeriodSeconds pass between probes.
	// +kubebuilder:validation:Minimum=1
	// +optional
	PeriodSeconds *int32 `json:"periodSeconds,omitempty"`
	// SuccessThreshold is how many successes in a row count as one.
	// +kubebuilder:validation:Minimum=1
	// +optional
	SuccessThreshold *int32 `json:"successThreshold,omitempty"`
	// FailureThreshold is how many failures in a row count as one.
	// +kubebuilder:validation:Minimum=1
	// +optional
	FailureThreshold *int32 `json:"failureThreshold,omitempty"`
}

// ImageName is part of an image's name, with no tag.
//
// +kubebuilder:validation:MaxLength=255
// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9][-_.:/a-zA-Z0-9]*)?$`
type ImageName string

// ImageTag is an image's tag, and may end in a digest.
//
// +kubebuilder:validation:MaxLength=200
// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]*(@sha256:[0-9a-f]{64})?$`
type ImageTag string

// RegistrySettings give each image as <registry>/<image>:<version><tagSuffix>.
type RegistrySettings struct {
	// Registry replaces Kubernetes' own.
	// +optional
	Registry ImageName `json:"registry,omitempty"`
	// APIServerImage replaces kube-apiserver.
	// +optional
	APIServerImage ImageName `json:"apiServerImage,omitempty"`
	// ControllerManagerImage replaces kube-controller-manager.
	// +optional
	ControllerManagerImage ImageName `json:"controllerManagerImage,omitempty"`
	// SchedulerImage replaces kube-scheduler.
	// +optional
	SchedulerImage ImageName `json:"schedulerImage,omitempty"`
	// KineImage is the whole name of kine's image, with its tag.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_./:@a-zA-Z0-9]*$`
	// +optional
	KineImage string `json:"kineImage,omitempty"`
	// TagSuffix follows the version.
	// +optional
	TagSuffix ImageTag `json:"tagSuffix,omitempty"`
}
