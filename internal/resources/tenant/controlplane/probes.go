package controlplane

import (
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/storageproxy"
)

// probeRelayPort is where the storage proxy relays the kubelet's probes to the API server.
const probeRelayPort = 10268

// addAPIServerProbes gives the API server its three probes.
func addAPIServerProbes(server *component, timings v1alpha1.Probes) {
	server.StartupProbe = pod.Probe(corev1.URISchemeHTTP, probeRelayPort, storageproxy.StartupPath, 1, 300)
	// Restarting an API server doesn't help when the datastore or the storage proxy is down, so liveness involves neither.
	server.LivenessProbe = pod.Probe(corev1.URISchemeHTTPS, server.probePort, "/livez?exclude=etcd", 10, 8)
	if timings.Readiness != nil || timings.APIServer.Readiness != nil {
		// The user's timings are those of an ordinary probe, which overrideProbes adds.
		server.ReadinessProbe = pod.Probe(corev1.URISchemeHTTPS, server.probePort, "/readyz", 1, 3)
		return
	}
	// The relay repeats a failed check for a second, so one failed probe is enough. The pod leaves the Service
	// within 3 s if its API server reports a fault, and within 15 s if its API server hangs.
	server.ReadinessProbe = pod.Probe(corev1.URISchemeHTTP, probeRelayPort, storageproxy.ReadinessPath, 2, 1)
	server.ReadinessProbe.TimeoutSeconds = 13
}
