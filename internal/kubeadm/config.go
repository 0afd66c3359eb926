// Package kubeadm is the only importer of k8s.io/kubernetes. It takes certificate profiles, kubeconfigs and phases
// from kubeadm, and keeps every key in memory.
package kubeadm

import (
	"fmt"
	"net"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/scheme"
	"k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm/v1beta4"
	"k8s.io/kubernetes/cmd/kubeadm/app/constants"
	configutil "k8s.io/kubernetes/cmd/kubeadm/app/util/config"
)

// Config is what kubeadm needs to know of a cluster.
type Config struct {
	ClusterName string
	// Version is the cluster's own, never that of the linked kubeadm.
	Version string
	// Host and Port are where nodes and users reach the API server.
	Host string
	Port int32
	// ClusterIP is an IP address of the API server's, which Host need not be.
	ClusterIP string
	// SANs are the API server's names, beside those that kubeadm gives it.
	SANs          []string
	ClusterDomain string
	// ServiceCIDR and PodCIDR have a range for each IP family, with commas between.
	ServiceCIDR, PodCIDR string
	// DNSServiceIPs, if given, replace the name server that kubeadm would choose.
	DNSServiceIPs []string
	// Validity is the lifetime of a certificate that is not a CA.
	Validity time.Duration
}

// ConfigKey is where a ConfigMap holds the result of Config.YAML.
const ConfigKey = constants.ClusterConfigurationConfigMapKey

// Endpoint is the API server's host and port.
func (c Config) Endpoint() string { return net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) }

// URL is the API server's.
func (c Config) URL() string { return URL(c.Host, c.Port) }

// URL is that of an API server at any host, which may be an IPv6 address.
func URL(host string, port int32) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// YAML is the ClusterConfiguration, in v1beta4, which the kubeadm of every supported version reads.
func (c Config) YAML() (string, error) {
	configuration, err := c.internal()
	if err != nil {
		return "", err
	}
	encoded, err := configutil.MarshalKubeadmConfigObject(&configuration.ClusterConfiguration, v1beta4.SchemeGroupVersion)
	return string(encoded), err
}

// internal applies only kubeadm's static defaults. Its dynamic ones would describe the operator's own host.
func (c Config) internal() (*kubeadmapi.InitConfiguration, error) {
	versioned := &v1beta4.ClusterConfiguration{
		ClusterName:               c.ClusterName,
		KubernetesVersion:         c.Version,
		ControlPlaneEndpoint:      c.Endpoint(),
		APIServer:                 v1beta4.APIServer{CertSANs: c.SANs},
		Networking:                v1beta4.Networking{DNSDomain: c.ClusterDomain, ServiceSubnet: c.ServiceCIDR, PodSubnet: c.PodCIDR},
		EncryptionAlgorithm:       v1beta4.EncryptionAlgorithmType(defaultAlgorithm),
		CertificateValidityPeriod: &metav1.Duration{Duration: c.Validity},
	}
	scheme.Scheme.Default(versioned)
	configuration := &kubeadmapi.InitConfiguration{LocalAPIEndpoint: kubeadmapi.APIEndpoint{AdvertiseAddress: c.ClusterIP, BindPort: c.Port}}
	if err := scheme.Scheme.Convert(versioned, &configuration.ClusterConfiguration, nil); err != nil {
		return nil, fmt.Errorf("converting the kubeadm configuration: %w", err)
	}
	return configuration, nil
}
