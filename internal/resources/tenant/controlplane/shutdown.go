package controlplane

import (
	"math"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/resources/pod"
)

const shutdownDelayFlag = "shutdown-delay-duration"

const (
	// inClusterShutdownDelay is enough for kube-proxy, and for other proxies that watch the Service's endpoints.
	inClusterShutdownDelay = 5 * time.Second
	// loadBalancerShutdownDelay is enough for a cloud load balancer that sends connections straight to pods.
	// The slowest is AWS's Network Load Balancer, which goes on using a target for about two minutes after it is deregistered.
	loadBalancerShutdownDelay = 130 * time.Second
	// exitTime is how long a pod has after its shutdown delay, to finish its requests and then to stop its sidecars.
	exitTime = 25 * time.Second
)

// shutdownFlags make a terminating API server go on serving until proxies have stopped sending it new connections.
// Then it ends its watches gradually, and tells the remaining clients to retry.
func shutdownFlags(tenant tenant) []string {
	return []string{
		"--" + shutdownDelayFlag + "=" + ShutdownDelay(tenant).String(),
		"--shutdown-watch-termination-grace-period=2s",
		"--shutdown-send-retry-after=true",
		"--goaway-chance=0.001",
	}
}

// ShutdownDelay returns the field shutdownDelay, or its default for the tenant's type of Service.
func ShutdownDelay(tenant tenant) time.Duration {
	switch spec := tenant.Spec.ControlPlane; {
	case spec.Deployment.ShutdownDelay != nil:
		return spec.Deployment.ShutdownDelay.Duration
	case spec.Service.ServiceType == corev1.ServiceTypeLoadBalancer:
		return loadBalancerShutdownDelay
	}
	return inClusterShutdownDelay
}

// allowTimeForShutdown sets the pod's grace period, so that the kubelet doesn't kill an API server during its shutdown delay.
func allowTimeForShutdown(spec *corev1.PodSpec, apiServer *component, tenant tenant) {
	if tenant.Spec.ControlPlane.Deployment.ShutdownDelay != nil {
		// The user's flag would replace Tenon's, and the field would then have no effect.
		apiServer.flagRules.Reserved = append(apiServer.flagRules.Reserved, shutdownDelayFlag)
	}
	delay := ShutdownDelay(tenant)
	for _, flag := range apiServer.overrides.extraArgs {
		name, value := pod.SplitFlag(flag)
		// A value that isn't a duration keeps the API server from starting, so such a pod needs no more time.
		if usersDelay, err := time.ParseDuration(value); name == shutdownDelayFlag && err == nil {
			delay = max(usersDelay, 0)
		}
	}
	spec.TerminationGracePeriodSeconds = new(int64(math.Ceil(delay.Seconds() + exitTime.Seconds())))
}
