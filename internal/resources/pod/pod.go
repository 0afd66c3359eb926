// Package pod holds what every pod that Tenon runs has in common: how it is confined, given its keys, and watched.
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

// User is the number that distroless images call nonroot.
const User = 65532

// Restricted starts a pod that passes the Pod Security level of that name, and keeps apart from those with the same labels.
func Restricted(labels map[string]string) corev1.PodSpec {
	spec := corev1.PodSpec{
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(int64(User)),
			RunAsGroup:     new(int64(User)),
			FSGroup:        new(int64(User)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	for _, topology := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey:       topology,
			MaxSkew:           1,
			WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector:     &metav1.LabelSelector{MatchLabels: labels},
		})
	}
	return spec
}

// Container starts a container for a Restricted pod.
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

// Helper runs a command of Tenon's own where a tenant's pods may run.
func Helper(tenant *v1alpha1.TenantControlPlane, image string, args ...string) corev1.PodSpec {
	asked, spec, container := tenant.Spec.ControlPlane.Deployment, Restricted(nil), Container("tenon", image)
	spec.NodeSelector, spec.Tolerations, spec.ImagePullSecrets = asked.NodeSelector, asked.Tolerations, asked.ImagePullSecrets
	spec.SecurityContext, spec.TopologySpreadConstraints = cmp.Or(asked.PodSecurityContext, spec.SecurityContext), nil
	container.Command, container.Resources = []string{"/tenon"}, Requests("10m", "64Mi")
	for _, arg := range args {
		container.Args = append(container.Args, Literal(arg))
	}
	spec.Containers = []corev1.Container{container}
	return spec
}

// Port is a named TCP port.
func Port(name string, number int32) corev1.ContainerPort {
	return corev1.ContainerPort{Name: name, ContainerPort: number, Protocol: corev1.ProtocolTCP}
}

// Requests asks for CPU and memory, and sets no limit.
func Requests(cpu, memory string) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}}
}

// Probe asks a path every so many seconds, and gives up after that many failures in a row.
func Probe(scheme corev1.URIScheme, port int32, path string, seconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Scheme: scheme, Port: intstr.FromInt32(port), Path: path}},
		PeriodSeconds:    seconds,
		TimeoutSeconds:   5,
		FailureThreshold: failures,
	}
}

// OneAtATime lets a drain take one of the pods with these labels, and any that isn't ready.
func OneAtATime(labels map[string]string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:                   &metav1.LabelSelector{MatchLabels: labels},
		MaxUnavailable:             new(intstr.FromInt32(1)),
		UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
	}}
}
