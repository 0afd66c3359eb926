// Package pod has what all the pods that Tenon runs have in common: their security settings, their mounted keys,
// their spreading over nodes, the merging of a user's flags, their pending updates, and the reading of their status.
package pod

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tenon.dev/tenon/api/v1alpha1"
)

// Restricted returns a pod spec, without containers, that meets the Pod Security Standard "restricted".
// The scheduler is asked to spread the pods that have the given labels over nodes and zones.
func Restricted(podLabels map[string]string) corev1.PodSpec {
	spec := corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	IDs{User: nonRootID, Group: nonRootID}.ApplyTo(spec.SecurityContext)
	for _, topology := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey:       topology,
			MaxSkew:           1,
			WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector:     &metav1.LabelSelector{MatchLabels: podLabels},
		})
	}
	return spec
}

// ApartFromEachOther prefers another node, and then another zone, for each pod that has the given labels. It requires neither, so the
// pods can run on one node. Topology spread constraints are not enough, because the scheduler ignores all of them on a node without
// a zone label. With matchLabelKeys, a pod avoids only the pods that have the same values for those labels.
func ApartFromEachOther(podLabels map[string]string, matchLabelKeys ...string) *corev1.PodAntiAffinity {
	avoid := func(topology string, weight int32) corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey:    topology,
			LabelSelector:  &metav1.LabelSelector{MatchLabels: podLabels},
			MatchLabelKeys: matchLabelKeys,
		}}
	}
	return &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
		avoid(corev1.LabelHostname, 100),
		avoid(corev1.LabelTopologyZone, 50),
	}}
}

// Container returns a container that meets the Pod Security Standard "restricted", and has a read-only root filesystem.
func Container(name, image string) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    image,
		ImagePullPolicy:          corev1.PullIfNotPresent,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// TenonCommand returns the spec of a pod that runs a tenon command for a tenant.
// The pod has the node selector, tolerations, pull Secrets and security context of the tenant's control plane, so it can run beside that.
func TenonCommand(tenant *v1alpha1.TenantControlPlane, image string, args ...string) corev1.PodSpec {
	container := Container("tenon", image)
	container.Command = []string{"/tenon"}
	container.Resources = Requests("10m", "64Mi")
	for _, arg := range args {
		container.Args = append(container.Args, escapeArg(arg))
	}

	deployment := tenant.Spec.ControlPlane.Deployment
	spec := Restricted(nil)
	// Tenon's image has a non-root user of its own. With no IDs in the pod, OpenShift is free to assign others.
	spec.SecurityContext.RunAsUser, spec.SecurityContext.RunAsGroup, spec.SecurityContext.FSGroup = nil, nil, nil
	spec.Containers = []corev1.Container{container}
	spec.NodeSelector = deployment.NodeSelector
	spec.Tolerations = deployment.Tolerations
	spec.ImagePullSecrets = deployment.ImagePullSecrets
	spec.SecurityContext = cmp.Or(deployment.PodSecurityContext, spec.SecurityContext)
	spec.TopologySpreadConstraints = nil
	return spec
}

// Port returns a named TCP port.
func Port(name string, number int32) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: number, Protocol: corev1.ProtocolTCP}
}

// Requests returns requests for CPU and memory, with no limits.
func Requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

// Probe returns an HTTP GET probe.
func Probe(scheme corev1.URIScheme, port int32, path string, periodSeconds, failureThreshold int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Port: intstr.FromInt32(port), Path: path}},
		PeriodSeconds:    periodSeconds,
		TimeoutSeconds:   5,
		FailureThreshold: failureThreshold,
	}
}

// DisruptionBudget returns a PodDisruptionBudget that lets a drain evict one of the pods with these labels at a time.
// A pod that isn't ready can always be evicted.
func DisruptionBudget(podLabels map[string]string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:                   &metav1.LabelSelector{MatchLabels: podLabels},
		MaxUnavailable:             new(intstr.FromInt32(1)),
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}
}
