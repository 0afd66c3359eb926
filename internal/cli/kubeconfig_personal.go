package cli

import (
	"context"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/kubeadm"
)

// minPersonalTTL is the least that Kubernetes signs for.
const minPersonalTTL = 10 * time.Minute

// personal has the tenant sign a key that is made here. Its CA's key stays where it is, and its audit log shows who asked for what.
func (o *kubeconfigOptions) personal(cmd *cobra.Command, c *cluster, tenant *v1alpha1.TenantControlPlane, server *url.URL, login fleet.Login) ([]byte, error) {
	if o.ttl < minPersonalTTL || o.ttl > 365*24*time.Hour {
		return nil, fmt.Errorf("--ttl %s: give from %s to 8760h", o.ttl, minPersonalTTL)
	}
	if tenant.Replicas() == 0 {
		return nil, fmt.Errorf("tenant %s is asleep, and can sign nothing", c.key(tenant.Name))
	}
	ctx := cmd.Context()
	access, err := c.adminConfig(ctx, tenant, server)
	if err != nil {
		return nil, err
	}
	api, err := certificatesclient.NewForConfig(access)
	if err != nil {
		return nil, err
	}
	if login.Key, err = keyutil.MakeEllipticPrivateKeyPEM(); err != nil {
		return nil, err
	}
	if login.Certificate, err = o.sign(cmd, api.CertificateSigningRequests(), login.Key); err != nil {
		return nil, fmt.Errorf("having tenant %s sign a certificate (see --server): %w", c.key(tenant.Name), err)
	}
	issued, err := kubeadm.ParseCertificates(login.Certificate)
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Valid until %s, with the rights that the tenant's RBAC gives %s. It can't be revoked.\n", issued[0].NotAfter.Format(time.RFC3339), o.user)
	return login.Kubeconfig(o.user + "@" + tenant.Name)
}

func (o *kubeconfigOptions) sign(cmd *cobra.Command, requests certificatesclient.CertificateSigningRequestInterface, keyPEM []byte) (certificate []byte, _ error) {
	ctx := cmd.Context()
	key, err := keyutil.ParsePrivateKeyPEM(keyPEM)
	if err != nil {
		return nil, err
	}
	encoded, err := certutil.MakeCSR(key, &pkix.Name{CommonName: o.user, Organization: o.groups}, nil, nil)
	if err != nil {
		return nil, err
	}
	request, err := requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "tenon-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: encoded, SignerName: certificatesv1.KubeAPIServerClientSignerName, ExpirationSeconds: new(int32(o.ttl.Seconds())),
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "TenonKubeconfig"}}
	if _, err := requests.UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{}); err != nil {
		return nil, err
	}
	err = follow(ctx, "CertificateSigningRequest "+request.Name, o.timeout, io.Discard, func(ctx context.Context) (string, error) {
		current, err := requests.Get(ctx, request.Name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		if certificate = current.Status.Certificate; certificate == nil {
			return "waiting for the controller manager to sign it", nil
		}
		return "", nil
	})
	return certificate, err
}
