package resources

import (
	"cmp"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
)

// What konnectivity's server, its agents and the API server must agree on.
const (
	// KonnectivityPort is where the server listens for agents, in its pod.
	KonnectivityPort = 8132
	// KonnectivitySocket is where it listens for the API server.
	KonnectivitySocket = "/run/konnectivity/server.sock"
	// KonnectivityUser is the server in the tenant, and the audience of the agents' tokens.
	KonnectivityUser = "system:konnectivity-server"
	// KonnectivityAgent names the agents' ServiceAccount and workload, in kube-system.
	KonnectivityAgent = "konnectivity-agent"
	// KonnectivityNamespace holds a Lease for each server, by which agents count them. In kube-system,
	// the right to write those would also be the right to depose the controller manager.
	KonnectivityNamespace = "tenon-konnectivity"
	// KeyKonnectivity is the key of the server's kubeconfig Secret.
	KeyKonnectivity = "konnectivity-server.conf"
)

const egressSelector = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection:
      proxyProtocol: GRPC
      transport:
        uds:
          udsName: ` + KonnectivitySocket + "\n"

func hasKonnectivity(pass *pass) bool { return pass.Owner.Spec.Addons.Konnectivity != nil }

// KonnectivityImage is that of the part "proxy-server" or "proxy-agent".
func KonnectivityImage(part string, asked v1alpha1.KonnectivityContainer) string {
	return cmp.Or(string(asked.Image), "registry.k8s.io/kas-network-proxy/"+part) + ":" + cmp.Or(string(asked.Version), v1alpha1.DefaultKonnectivityVersion)
}

// EgressSelector has the API server reach the cluster through konnectivity.
func EgressSelector() pipeline.Resource[tenant, File] {
	wanted := func(t tenant) bool { return t.Spec.Addons.Konnectivity != nil }
	return ConfigFile("egress-selector", "egress-selector.yaml", wanted, func() string { return egressSelector })
}

// KonnectivityCertificate is the one that the server shows its agents.
func KonnectivityCertificate(ca *pipeline.Handle[pki.CA], endpoint *pipeline.Handle[Endpoint]) pipeline.Resource[tenant, pipeline.Secret] {
	return &pipeline.Credential[tenant]{
		Base:   pipeline.Named(v1alpha1.ResourceKonnectivityCertificate, ca, endpoint),
		Wanted: hasKonnectivity,
		Describe: func(pass *pass) (pipeline.Recipe, error) {
			profile := kubeadm.Server(pass.Owner.Validity(), "konnectivity-server", endpoint.Value().Hosts...)
			return pki.Certificate(ca.Value().Bridged(), profile, pki.TLSFiles, pass.Now), nil
		},
	}
}

// KonnectivityKubeconfig lets the server check its agents' tokens.
func KonnectivityKubeconfig(ca *pipeline.Handle[pki.CA], config *pipeline.Handle[kubeadm.Config]) pipeline.Resource[tenant, pipeline.Secret] {
	profile := func(c kubeadm.Config) kubeadm.Profile { return kubeadm.Client(c.Validity, KonnectivityUser) }
	kubeconfig := localKubeconfig(v1alpha1.ResourceKonnectivityKubeconfig, ca, config, profile, KeyKonnectivity)
	kubeconfig.Wanted = hasKonnectivity
	return kubeconfig
}
