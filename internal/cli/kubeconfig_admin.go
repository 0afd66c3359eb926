package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

// adminLogin takes only the address and the keys from one kubeconfig in a tenant's admin Secret. Every command reads that Secret through it.
// Whoever can write the Secret must not get to run a credential plugin on this machine, or to have one of its files sent.
// A server with a host replaces the stored address.
func (c *cluster) adminLogin(kubeconfig []byte, key string, tenant *v1alpha1.TenantControlPlane, server *url.URL) (fleet.Login, error) {
	login, err := addressAndKeys(kubeconfig)
	if err != nil {
		return login, fmt.Errorf("reading %s of Secret %s: %w\nReissue the Secret with `tenon rotate%s %s %s`",
			key, c.key(tenant.Name+"-"+v1alpha1.ResourceAdminKubeconfig), err, c.flags, tenant.Name, v1alpha1.ResourceAdminKubeconfig)
	}
	if server.Host == "" {
		return login, nil
	}
	login.Server = server.String()
	// A host that the certificate names stays the TLS server name, since a proxy may route by it.
	certified := append([]string{"localhost", "127.0.0.1"}, tenant.Spec.NetworkProfile.CertSANs...)
	if !slices.Contains(certified, server.Hostname()) {
		login.ServerName = "kubernetes"
	}
	return login, nil
}

func addressAndKeys(text []byte) (fleet.Login, error) {
	kubeconfig, err := loadKubeconfig(text)
	if err != nil {
		return fleet.Login{}, err
	}
	current := ptr.Deref(kubeconfig.Contexts[kubeconfig.CurrentContext], clientcmdapi.Context{})
	target, user := kubeconfig.Clusters[current.Cluster], kubeconfig.AuthInfos[current.AuthInfo]
	if target == nil || user == nil || len(target.CertificateAuthorityData) == 0 || len(user.ClientCertificateData) == 0 || len(user.ClientKeyData) == 0 {
		return fleet.Login{}, errors.New("the kubeconfig lacks a CA, a client certificate or a key")
	}
	if err := fleet.CheckServer(target.Server); err != nil {
		return fleet.Login{}, fmt.Errorf("the kubeconfig %w", err)
	}
	return fleet.Login{Server: target.Server, CA: target.CertificateAuthorityData, Certificate: user.ClientCertificateData, Key: user.ClientKeyData}, nil
}

// loadKubeconfig parses a kubeconfig that someone other than the user may have written.
func loadKubeconfig(text []byte) (*clientcmdapi.Config, error) {
	if err := yamlsize.Check(text); err != nil {
		return nil, err
	}
	return clientcmd.Load(text)
}

// adminKubeconfig writes a login with the names that kubeadm gives. The names in the Secret are not used:
// once merged into the user's own kubeconfig, they could replace the entries of another cluster.
func adminKubeconfig(login fleet.Login, tenant string, superAdmin bool) ([]byte, error) {
	user := kubeadm.Config{}.Admin().CommonName
	if superAdmin {
		user = kubeadm.Config{}.SuperAdmin().CommonName
	}
	contextName := user + "@" + tenant
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: contextName,
		Contexts:       map[string]*clientcmdapi.Context{contextName: {Cluster: tenant, AuthInfo: user}},
		Clusters:       map[string]*clientcmdapi.Cluster{tenant: {Server: login.Server, TLSServerName: login.ServerName, CertificateAuthorityData: login.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: login.Certificate, ClientKeyData: login.Key}},
	})
}

// adminConfig is for a command that calls the tenant as its admin.
func (c *cluster) adminConfig(ctx context.Context, tenant *v1alpha1.TenantControlPlane, server *url.URL) (*rest.Config, error) {
	key, secret := c.key(tenant.Name+"-"+v1alpha1.ResourceAdminKubeconfig), &corev1.Secret{}
	if err := c.Get(ctx, key, secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if !belongsTo(secret, tenant.Name, v1alpha1.ResourceAdminKubeconfig) {
		return nil, fmt.Errorf("the Secret %s does not belong to tenant %s", key, tenant.Name)
	}
	login, err := c.adminLogin(secret.Data[v1alpha1.KeyAdminConf], v1alpha1.KeyAdminConf, tenant, server)
	if err != nil {
		return nil, err
	}
	return &rest.Config{
		Host: login.Server, QPS: -1, Timeout: 15 * time.Second, WrapTransport: utilities.BoundResponses,
		TLSClientConfig: rest.TLSClientConfig{ServerName: login.ServerName, CAData: login.CA, CertData: login.Certificate, KeyData: login.Key},
	}, nil
}
