package controlplane

import (
	"path"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/supervisor"
)

// leastGatePatience gives a single agent 20 tries to reach a new pod through the Service, which picks a pod at random.
const leastGatePatience = 20 * time.Second

// addKonnectivityGate adds the container that makes a new API server's calls into the tenant wait for the first konnectivity agent.
// It does nothing to a pod without a konnectivity server.
//
// The gate has no probe, so it never keeps the pod out of the Service. As a regular container that follows the others,
// it doesn't delay their start.
func (in Inputs) addKonnectivityGate(spec *corev1.PodSpec, tenant tenant) {
	i := slices.IndexFunc(spec.InitContainers, func(container corev1.Container) bool { return container.Name == konnectivityServerName })
	if i < 0 {
		return
	}
	gate := pod.Container("konnectivity-gate", in.SupervisorImage)
	gate.Command = []string{supervisor.PathInImage, supervisor.CommandGate}
	gate.Args = supervisor.GateConfig{
		Kubeconfig:       path.Join(keysDirectory, keys.KeyKonnectivity),
		Socket:           config.KonnectivitySocket,
		ServerSocket:     konnectivityServerSocket,
		ServerHealthPort: konnectivityHealthPort,
		LeaseNamespace:   config.KonnectivityNamespace,
		Patience:         gatePatience(tenant),
	}.Args()
	// The gate uses the server's kubeconfig and socket, so it runs as the server's user.
	server := spec.InitContainers[i].DeepCopy()
	gate.VolumeMounts, gate.SecurityContext = server.VolumeMounts, server.SecurityContext
	apiServer := slices.IndexFunc(spec.Containers, func(container corev1.Container) bool { return container.Name == apiServerName })
	defaults := followAPIServer(pod.Requests("5m", "16Mi"), spec.Containers[apiServer].Resources, leastLimit)
	gate.Resources = ptr.Deref(tenant.Spec.ControlPlane.Deployment.Resources.KonnectivityGate, defaults)
	spec.Containers = append(spec.Containers, gate)
}

// gatePatience grows with the shutdown delay, because a load balancer that is slow to drop a pod is also slow to add one.
// It has a limit, because a tenant whose nodes are down waits that long for calls that are bound to fail.
func gatePatience(tenant tenant) time.Duration {
	return min(max(ShutdownDelay(tenant), leastGatePatience), loadBalancerShutdownDelay)
}
