package controlplane

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/resources/tenant/keys"
)

const apiServerName = "kube-apiserver"

// reservedAPIServerFlags are those that extraArgs may not set, in addition to the flags that are reserved in every component.
var reservedAPIServerFlags = []string{
	"service-cluster-ip-range", "endpoint-reconciler-type",
	"etcd-servers", "etcd-servers-overrides", "etcd-prefix", "etcd-cafile", "etcd-certfile", "etcd-keyfile", "encryption-provider-config",
	"tls-cert-file", "tls-private-key-file", "kubelet-client-certificate", "kubelet-client-key",
	"proxy-client-cert-file", "proxy-client-key-file", "service-account-signing-key-file", "service-account-signing-endpoint",
}

func (in Inputs) apiServer(tenant tenant) (*component, error) {
	spec := tenant.Spec.ControlPlane.Deployment
	server := in.newKubernetesComponent(apiServerName, spec.RegistrySettings.APIServerImage, tenant, overrides{
		field:           "apiServer",
		extraArgs:       spec.ExtraArgs.APIServer,
		resources:       spec.Resources.APIServer,
		securityContext: spec.ContainerSecurityContexts.APIServer,
		volumeMounts:    spec.AdditionalVolumeMounts.APIServer,
		probes:          []v1alpha1.ProbeSet{spec.Probes.ProbeSet, spec.Probes.APIServer},
	})
	server.Args = slices.Concat(
		in.apiServerFlags(server, tenant), shutdownFlags(tenant), in.requestHeaderFlags(server), in.datastoreFlags(server))
	server.flagRules.Reserved = append(server.flagRules.Reserved, reservedAPIServerFlags...)
	// The probes, and the first request of a joining node, are anonymous.
	server.flagRules.AllowedValues["anonymous-auth"] = []string{"", "true"}
	server.flagRules.Additive = []string{"service-account-key-file", "enable-admission-plugins"}
	server.flagRules.Excludes = map[string]string{"authorization-config": "authorization-mode"}

	server.probePort = resources.APIServerPort
	server.Ports = []corev1.ContainerPort{pod.Port(resources.APIServerPortName, resources.APIServerPort)}
	server.Resources = pod.Requests("15m", "256Mi")
	// The upstream binary has this file capability, so Linux refuses to run it in a container that has dropped the capability.
	server.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	addAPIServerProbes(server, spec.Probes)
	server.execThroughSupervisor()
	return server, in.addConfigFiles(server, tenant)
}

func (in Inputs) apiServerFlags(server *component, tenant tenant) []string {
	cluster := in.Config.Value()
	addressTypes := tenant.Spec.Kubernetes.Kubelet.PreferredAddressTypes
	if len(addressTypes) == 0 {
		addressTypes = []string{"InternalIP", "ExternalIP", "Hostname"}
	}
	return []string{
		"--secure-port=" + strconv.Itoa(resources.APIServerPort),
		"--advertise-address=" + in.Endpoint.Value().Service().Host,
		"--service-cluster-ip-range=" + cluster.ServiceCIDR,
		"--allow-privileged=true",
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=" + strings.Join(admissionPlugins(tenant), ","),
		"--enable-bootstrap-token-auth=true",
		"--profiling=false",

		"--encryption-provider-config=" + server.mountKey(in.EncryptionKey, keys.EncryptionKeyInUse(tenant)),

		"--client-ca-file=" + in.mountCABundle(server),
		"--tls-cert-file=" + server.mountKey(in.Serving, keys.APIServerFiles.Certificate),
		"--tls-private-key-file=" + server.mountKey(in.Serving, keys.APIServerFiles.Key),
		"--kubelet-client-certificate=" + server.mountKey(in.KubeletClient, keys.KubeletClientFiles.Certificate),
		"--kubelet-client-key=" + server.mountKey(in.KubeletClient, keys.KubeletClientFiles.Key),
		"--kubelet-preferred-address-types=" + strings.Join(addressTypes, ","),
		"--proxy-client-cert-file=" + server.mountKey(in.FrontProxyClient, keys.FrontProxyClientFiles.Certificate),
		"--proxy-client-key-file=" + server.mountKey(in.FrontProxyClient, keys.FrontProxyClientFiles.Key),
		"--service-account-issuer=https://kubernetes.default.svc." + cluster.ClusterDomain,
		"--service-account-jwks-uri=https://kubernetes.default.svc." + cluster.ClusterDomain + "/openid/v1/jwks",
		"--service-account-key-file=" + server.mountKey(in.ServiceAccountKey, keys.KeyVerifying),
		"--service-account-signing-key-file=" + server.mountKey(in.ServiceAccountKey, keys.KeySigning),

		// All replicas advertise one address, and a replica that stops would remove it from the Service "kubernetes".
		// So the operator writes that Service's endpoints.
		"--endpoint-reconciler-type=none",
	}
}

// admissionPlugins returns the plugins to enable. It leaves out those that extraArgs disables,
// because the API server refuses to start if a plugin is both enabled and disabled.
func admissionPlugins(tenant tenant) []string {
	plugins := append([]string{"NodeRestriction"}, tenant.Spec.Kubernetes.AdmissionControllers...)
	for _, flag := range tenant.Spec.ControlPlane.Deployment.ExtraArgs.APIServer {
		if name, value := pod.SplitFlag(flag); name == "disable-admission-plugins" {
			disabled := strings.Split(value, ",")
			plugins = slices.DeleteFunc(plugins, func(plugin string) bool { return slices.Contains(disabled, plugin) })
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(plugins)))
}

// addConfigFiles mounts each optional configuration file that the spec turns on, and reserves the flag that names the file.
func (in Inputs) addConfigFiles(server *component, tenant tenant) error {
	options := []struct {
		flag string
		file *pipeline.Handle[config.File]
	}{
		{"audit-policy-file", in.Audit},
		{"authentication-config", in.Authentication},
		{"egress-selector-config-file", in.EgressSelector},
	}
	for _, option := range options {
		file, wanted, err := option.file.IfWanted()
		if err != nil {
			return err
		}
		if wanted {
			server.Args = append(server.Args, "--"+option.flag+"="+server.files.AddConfigMap(file.ConfigMap, file.Key, file.Content))
			server.flagRules.Reserved = append(server.flagRules.Reserved, option.flag)
		}
	}
	if tenant.Spec.Kubernetes.Audit != nil {
		server.Args = append(server.Args, "--audit-log-path=-")
	}
	if tenant.Spec.Kubernetes.Authentication != nil {
		// The API server refuses to start if it has both an AuthenticationConfiguration and an --oidc-* flag.
		for _, flag := range server.overrides.extraArgs {
			if name, _ := pod.SplitFlag(flag); strings.HasPrefix(name, "oidc-") {
				server.flagRules.Reserved = append(server.flagRules.Reserved, name)
			}
		}
	}
	return nil
}
