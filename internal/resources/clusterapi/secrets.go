package clusterapi

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pki"
)

// KeyKubeconfig is the key of the kubeconfig in the Secret <cluster>-kubeconfig.
const KeyKubeconfig = "value"

// withheldKey stands in for the CA's private key. The kubeadm bootstrap provider refuses a Secret whose tls.key is empty,
// although it reads only the certificates when it joins a worker.
const withheldKey = "Tenon does not publish the private key of this CA.\n"

// TenantCA returns the handler that reads the tenant's cluster CA.
func TenantCA(current *pipeline.Handle[tenant]) pipeline.Resource[controlPlane, kubeadm.CA] {
	return &pipeline.Lookup[controlPlane, kubeadm.CA]{
		Base: pipeline.Named("tenant-ca", current),
		Read: func(ctx context.Context, pass *pass) (kubeadm.CA, error) {
			t := current.Value()
			secret, err := resources.HandlerSecret(ctx, pass, resources.KindTenant, client.ObjectKeyFromObject(t), v1alpha1.ResourceCA)
			if err != nil {
				return kubeadm.CA{}, err
			}
			if err := secrets.CheckFormat(secret); err != nil {
				return kubeadm.CA{}, err
			}
			opened, err := pki.OpenCA(secrets.Secret{Name: secret.Name, Data: secret.Data}, pass.Now, pki.ClusterCALayout.Locations...)
			if err != nil {
				// If the CA is damaged, the tenant stalls and says what to do.
				return kubeadm.CA{}, pipeline.WaitForWatch("NoCA", "waiting for tenant %s to have a usable CA", t.Name)
			}
			ca := opened.Value.CA
			ca.Algorithm = kubeadm.Algorithm(t.Spec.Certificates.KeyAlgorithm)
			return ca, nil
		},
	}
}

// PublishCA returns the handler of the Secret <cluster>-ca. A new Machine pins the certificates in it.
// During a rotation the Secret has both CAs, so such a Machine can join before and after the old CA is retired.
func PublishCA(ca *pipeline.Handle[kubeadm.CA]) pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Object[controlPlane, *corev1.Secret, pipeline.None]{
		Base:   pipeline.Named(resourceCA, ca),
		Suffix: resourceCA,
		Render: func(pass *pass) (*corev1.Secret, error) {
			return &corev1.Secret{
				ObjectMeta: metav1.ObjectMeta{Labels: clusterLabel(pass)},
				Type:       clusterv1.ClusterSecretType,
				Data:       secrets.Data{corev1.TLSCertKey: ca.Value().Bundle, corev1.TLSPrivateKeyKey: []byte(withheldKey)},
			}, nil
		},
	}
}

// Kubeconfig returns the handler of the Secret <cluster>-kubeconfig, with which Cluster API administers the tenant.
//
// Cluster API reads the Secret again only when the tenant refuses its certificate. The new CA signs this kubeconfig from the
// rotation's step Issue on, so a valid kubeconfig is waiting by the time that the old CA is retired.
func Kubeconfig(current *pipeline.Handle[tenant], ca *pipeline.Handle[kubeadm.CA]) pipeline.Resource[controlPlane, secrets.Secret] {
	return &secrets.Credential[controlPlane]{
		Base: pipeline.Named(resourceKubeconfig, current, ca),
		Describe: func(pass *pass) (secrets.Recipe, error) {
			endpoint, err := endpointOf(current.Value())
			if err != nil {
				return secrets.Recipe{}, err
			}
			clusterName := pass.Key("").Name
			admin := kubeadm.Config{Validity: current.Value().Validity()}.Admin()
			admin.CommonName = clusterName + "-admin"
			identity := pki.Identity{Profile: admin, Servers: map[string]string{KeyKubeconfig: "https://" + endpoint.String()}}
			recipe := pki.Kubeconfigs(ca.Value(), clusterName, pass.Now, identity)
			recipe.Type, recipe.Labels = clusterv1.ClusterSecretType, clusterLabel(pass)
			return recipe, nil
		},
	}
}
