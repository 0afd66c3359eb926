package controlplane

import (
	"net/netip"
	"strconv"

	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/keys"
)

const controllerManagerPort = 10257

func (in Inputs) controllerManager(tenant tenant) *component {
	spec := tenant.Spec.ControlPlane.Deployment
	manager := in.newKubernetesComponent("kube-controller-manager", spec.RegistrySettings.ControllerManagerImage, tenant, overrides{
		field:           "controllerManager",
		extraArgs:       spec.ExtraArgs.ControllerManager,
		resources:       spec.Resources.ControllerManager,
		securityContext: spec.ContainerSecurityContexts.ControllerManager,
		volumeMounts:    spec.AdditionalVolumeMounts.ControllerManager,
		probes:          supervisedProbes(spec.Probes.ProbeSet, spec.Probes.ControllerManager),
	})
	in.configureAPIClient(manager, manager.mountKey(in.ControllerManager, keys.KeyControllerManager), controllerManagerPort)

	cluster, caSecret := in.Config.Value(), in.CA.Value().Secret
	manager.Args = append(manager.Args,
		"--controllers=*,bootstrapsigner,tokencleaner",
		"--use-service-account-credentials=true",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
		"--cluster-name="+cluster.ClusterName,
		"--allocate-node-cidrs=true",
		"--cluster-cidr="+cluster.PodCIDR,
		"--service-cluster-ip-range="+cluster.ServiceCIDR,
		"--root-ca-file="+in.mountCABundle(manager),
		"--cluster-signing-cert-file="+manager.files.Add(caSecret, pki.CAFiles.Certificate, "ca.crt"),
		"--cluster-signing-key-file="+manager.files.Add(caSecret, pki.CAFiles.Key, "ca.key"),
		"--cluster-signing-duration="+tenant.NodeValidity().String(),
		"--service-account-private-key-file="+manager.mountKey(in.ServiceAccountKey, keys.KeySigning),
	)
	for _, podRange := range tenant.Spec.NetworkProfile.PodRanges() {
		// By default each node gets an IPv6 /64, so a pod range of /64 or smaller would have room for one node at most.
		if prefix, err := netip.ParsePrefix(podRange); err == nil && prefix.Bits() >= 64 {
			manager.Args = append(manager.Args, "--node-cidr-mask-size-ipv6="+strconv.Itoa(prefix.Bits()+8))
		}
	}
	manager.flagRules.Reserved = append(manager.flagRules.Reserved, "cluster-cidr", "service-cluster-ip-range", "root-ca-file",
		"cluster-signing-cert-file", "cluster-signing-key-file", "service-account-private-key-file")
	manager.flagRules.Excludes = map[string]string{"node-cidr-mask-size": "node-cidr-mask-size-ipv6"}
	manager.Resources = pod.Requests("5m", "64Mi")
	return manager
}
