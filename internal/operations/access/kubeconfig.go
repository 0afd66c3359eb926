package access

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/operations"
)

// AdminOptions choose one of a tenant's admin logins, and the address in it.
type AdminOptions struct {
	// SuperAdmin chooses the login that bypasses RBAC.
	SuperAdmin bool
	// ViaService chooses the address of the tenant's Service.
	ViaService bool
	// Server replaces the stored address, unless it is nil.
	Server *url.URL
}

func (o AdminOptions) dataKey() string {
	switch {
	case o.SuperAdmin && o.ViaService:
		return v1alpha1.KeySuperAdminSvc
	case o.SuperAdmin:
		return v1alpha1.KeySuperAdminConf
	case o.ViaService:
		return v1alpha1.KeyAdminSvc
	default:
		return v1alpha1.KeyAdminConf
	}
}

// Admin is an admin login to a tenant.
type Admin struct {
	secret     adminSecret
	login      fleet.Login
	superAdmin bool
}

// WaitForAdmin returns a tenant's admin login. For a new tenant, it waits until the operator has issued that login.
func WaitForAdmin(ctx context.Context, c *operations.Cluster, name string, options AdminOptions, waiter operations.Waiter) (*Admin, error) {
	tenant, err := c.Tenant(ctx, name)
	if err != nil {
		return nil, err
	}
	secret := adminSecret{cluster: c, tenant: tenant, server: options.Server}
	var kubeconfig []byte
	issued := func(ctx context.Context, latest *v1alpha1.TenantControlPlane) (pending string, err error) {
		kubeconfig, err = secret.read(ctx, options.dataKey())
		if err != nil && !apierrors.IsNotFound(err) && !errors.Is(err, errForeignSecret) {
			return "", err
		}
		if len(kubeconfig) == 0 {
			return "no kubeconfig yet; " + operations.ProgressOf(latest), nil
		}
		return "", nil
	}
	if err := c.WaitForTenant(ctx, name, waiter, issued); err != nil {
		return nil, err
	}
	login, err := secret.login(kubeconfig, options.dataKey())
	if err != nil {
		return nil, err
	}
	return &Admin{secret: secret, login: login, superAdmin: options.SuperAdmin}, nil
}

// Kubeconfig encodes the login, with the names that kubeadm gives to the cluster, the user and the context.
// It ignores the names in the Secret. Merged into the user's own kubeconfig, those could replace the entries of another cluster.
func (a *Admin) Kubeconfig() ([]byte, error) {
	user := kubeadm.Config{}.Admin().CommonName
	if a.superAdmin {
		user = kubeadm.Config{}.SuperAdmin().CommonName
	}
	return encodeKubeconfig(a.secret.tenant.Name, user, "", a.login)
}

// SafeAdminKubeconfig takes only the address and the keys from a tenant's stored admin kubeconfig, and encodes them as Kubeconfig does.
func SafeAdminKubeconfig(tenant string, stored []byte) ([]byte, error) {
	login, err := addressAndKeys(stored)
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig of tenant %s: %w", tenant, err)
	}
	// In a pod, a kubeconfig with no namespace would make kubectl use that pod's namespace, which the tenant doesn't have.
	return encodeKubeconfig(tenant, kubeadm.Config{}.Admin().CommonName, metav1.NamespaceDefault, login)
}

func encodeKubeconfig(tenant, user, namespace string, login fleet.Login) ([]byte, error) {
	contextName := user + "@" + tenant
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: contextName,
		Contexts: map[string]*clientcmdapi.Context{
			contextName: {Cluster: tenant, AuthInfo: user, Namespace: namespace},
		},
		Clusters: map[string]*clientcmdapi.Cluster{
			tenant: {Server: login.Server, TLSServerName: login.ServerName, CertificateAuthorityData: login.CA},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			user: {ClientCertificateData: login.Certificate, ClientKeyData: login.Key},
		},
	})
}
