package controlplane

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/supervisor"
	"tenon.dev/tenon/internal/utilities"
)

// podTemplate renders the control plane's pod. One annotation has a checksum of all the files that its containers mount,
// so a new key or configuration file rolls the pods.
func (in Inputs) podTemplate(pass *pass) (corev1.PodTemplateSpec, error) {
	deployment := *pass.Owner.Spec.ControlPlane.Deployment.DeepCopy()
	in.InForce.Value().Copies.Redirect(&deployment)
	spec := pod.Restricted(pass.Labels())
	applyPodSettings(&spec, deployment, pass.Labels())
	components, err := in.components(pass.Owner, &spec)
	if err != nil {
		return corev1.PodTemplateSpec{}, err
	}
	var fileChecksums []string
	for _, component := range components {
		if err := addComponent(&spec, component); err != nil {
			return corev1.PodTemplateSpec{}, err
		}
		// The API server's checksum covers the storage proxy's files.
		if component.Name != storageproxy.Name {
			fileChecksums = append(fileChecksums, component.files.Checksum())
		}
	}
	in.addKonnectivityGate(&spec, pass.Owner)
	if err := addUserContainersAndVolumes(&spec, deployment); err != nil {
		return corev1.PodTemplateSpec{}, err
	}

	additional := deployment.PodAdditionalMetadata
	annotations := labels.Merge(labels.Set{"kubectl.kubernetes.io/default-container": apiServerName}, additional.Annotations)
	annotations[v1alpha1.AnnotationContentChecksum] = utilities.Checksum(fileChecksums...)
	annotations[v1alpha1.AnnotationVersion] = in.Version.Value()
	annotations[v1alpha1.AnnotationStorageProxy] = "true"
	metadata := metav1.ObjectMeta{Labels: labels.Merge(additional.Labels, pass.Labels()), Annotations: annotations}
	return corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: spec}, nil
}

// components returns the containers that Tenon runs in the pod. It adds the volumes that they share to the pod's spec.
func (in Inputs) components(tenant tenant, spec *corev1.PodSpec) ([]*component, error) {
	apiServer, err := in.apiServer(tenant)
	if err != nil {
		return nil, err
	}
	allowTimeForShutdown(spec, apiServer, tenant)
	proxy := in.storageProxy(tenant, apiServer)
	// The supervisor's volume is in memory, because a node may forbid running programs from the kubelet's disk.
	spec.Volumes = append(spec.Volumes, memoryVolume(storageSocketMount.Name), memoryVolume(supervisor.Name))
	components := []*component{proxy, apiServer, in.controllerManager(tenant), in.scheduler(tenant)}
	addSidecar := func(sidecar, client *component, socket corev1.VolumeMount, volume corev1.Volume) {
		components = append(components, sidecar)
		client.VolumeMounts = append(client.VolumeMounts, socket)
		spec.Volumes = append(spec.Volumes, volume)
	}
	if in.Login.Value().Driver.SQL() {
		addSidecar(in.kine(tenant), proxy, kineSocketMount, memoryVolume(kineSocketMount.Name))
	}
	if tenant.Spec.Addons.Konnectivity != nil {
		konnectivity, err := in.konnectivityServer(tenant)
		if err != nil {
			return nil, err
		}
		addSidecar(konnectivity, apiServer, konnectivitySocketMount, konnectivitySocketVolume())
	}
	return components, nil
}

// addComponent adds a component's container and the volume of its files to the pod.
func addComponent(spec *corev1.PodSpec, component *component) error {
	container, err := component.withOverrides()
	if err != nil {
		return err
	}
	if container.RestartPolicy == nil {
		spec.Containers = append(spec.Containers, container)
	} else {
		// A native sidecar is an init container with a restart policy.
		spec.InitContainers = append(spec.InitContainers, container)
	}
	volume := component.files.Volume()
	if spec.SecurityContext.FSGroup == nil {
		// Without an fsGroup the files belong to root alone, so the container's user can read them only if everyone can.
		volume.Projected.DefaultMode = new(int32(0o444))
	}
	spec.Volumes = append(spec.Volumes, volume)
	return nil
}

// applyPodSettings applies the user's settings for scheduling the pod, and for its ServiceAccount and security context.
func applyPodSettings(spec *corev1.PodSpec, deployment v1alpha1.DeploymentSpec, podLabels map[string]string) {
	spec.NodeSelector = deployment.NodeSelector
	spec.Tolerations = deployment.Tolerations
	spec.ImagePullSecrets = deployment.ImagePullSecrets
	spec.ServiceAccountName = deployment.ServiceAccountName
	// Tenon must own the deprecated field too. Otherwise the API server fills it in, and restores from it a name that the user removes.
	spec.DeprecatedServiceAccount = deployment.ServiceAccountName
	spec.AutomountServiceAccountToken = cmp.Or(deployment.AutomountServiceAccountToken, spec.AutomountServiceAccountToken)
	spec.SecurityContext = cmp.Or(deployment.PodSecurityContext, spec.SecurityContext)
	if deployment.RuntimeClassName != "" {
		spec.RuntimeClassName = &deployment.RuntimeClassName
	}
	spreadPods(spec, deployment, podLabels)
}

// spreadPods keeps a tenant's pods apart, unless the user has rules for that.
func spreadPods(spec *corev1.PodSpec, deployment v1alpha1.DeploymentSpec, podLabels map[string]string) {
	spec.Affinity = deployment.Affinity
	if len(deployment.TopologySpreadConstraints) > 0 {
		spec.TopologySpreadConstraints = slices.Clone(deployment.TopologySpreadConstraints)
		for i := range spec.TopologySpreadConstraints {
			constraint := &spec.TopologySpreadConstraints[i]
			constraint.LabelSelector = cmp.Or(constraint.LabelSelector, &metav1.LabelSelector{MatchLabels: podLabels})
		}
		return
	}
	// Spread the pods of each revision separately. If the old pods counted during a rollout, the new ones could end up together.
	const revision = appsv1.DefaultDeploymentUniqueLabelKey
	for i := range spec.TopologySpreadConstraints {
		spec.TopologySpreadConstraints[i].MatchLabelKeys = []string{revision}
	}
	affinity := ptr.Deref(deployment.Affinity, corev1.Affinity{})
	affinity.PodAntiAffinity = cmp.Or(affinity.PodAntiAffinity, pod.ApartFromEachOther(podLabels, revision))
	spec.Affinity = &affinity
}

// addUserContainersAndVolumes adds the user's own containers and volumes. It refuses a name that the pod already uses.
func addUserContainersAndVolumes(spec *corev1.PodSpec, deployment v1alpha1.DeploymentSpec) error {
	for _, container := range deployment.AdditionalInitContainers {
		if hasContainer(spec, container.Name) {
			return nameTaken("additionalInitContainers", container.Name)
		}
		spec.InitContainers = append(spec.InitContainers, container)
	}
	for _, container := range deployment.AdditionalContainers {
		if hasContainer(spec, container.Name) {
			return nameTaken("additionalContainers", container.Name)
		}
		spec.Containers = append(spec.Containers, container)
	}
	for _, volume := range deployment.AdditionalVolumes {
		if slices.ContainsFunc(spec.Volumes, func(existing corev1.Volume) bool { return existing.Name == volume.Name }) {
			return nameTaken("additionalVolumes", volume.Name)
		}
		spec.Volumes = append(spec.Volumes, volume)
	}
	return nil
}

func hasContainer(spec *corev1.PodSpec, name string) bool {
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	return slices.ContainsFunc(containers, func(container corev1.Container) bool { return container.Name == name })
}

func nameTaken(field, name string) error {
	return pipeline.Stall("NameTaken",
		"%s%s has an entry named %s, and the pod already uses that name: choose another", deploymentField, field, name)
}
