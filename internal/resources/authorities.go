package resources

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
)

// FrontProxyCAFiles are the keys of the front-proxy CA's Secret.
var FrontProxyCAFiles = pki.Files{Certificate: "front-proxy-ca.crt", Key: "front-proxy-ca.key"}

// ClusterCA signs the API server's certificates, and those of its users and nodes.
func ClusterCA(data pipeline.Witness[tenant]) pipeline.Resource[tenant, pki.CA] {
	witness := usedBy(data, v1alpha1.ResourceAPIServerCertificate, v1alpha1.ResourceKubeletClientCertificate,
		v1alpha1.ResourceAdminKubeconfig, v1alpha1.ResourceControllerManagerKubeconfig, v1alpha1.ResourceSchedulerKubeconfig)
	return pki.Authority(v1alpha1.ResourceCA, "kubernetes", witness, pki.CAFiles, pki.TLSFiles)
}

// FrontProxyCA signs the certificate with which the API server speaks for its users to extension servers.
func FrontProxyCA(data pipeline.Witness[tenant]) pipeline.Resource[tenant, pki.CA] {
	return pki.Authority(v1alpha1.ResourceFrontProxyCA, "front-proxy-ca", usedBy(data, v1alpha1.ResourceFrontProxyClientCertificate), FrontProxyCAFiles)
}

// usedBy looks for a root's earlier use in the Secrets that it signed, then in the Deployment, and last in the tenant's data.
func usedBy(data pipeline.Witness[tenant], signed ...string) pipeline.Witness[tenant] {
	return func(ctx context.Context, pass *pass) (string, error) {
		if witness, err := pass.SecretWitness(ctx, signed...); witness != "" || err != nil {
			return witness, err
		}
		deployment := &appsv1.Deployment{}
		found, err := pass.Find(ctx, pass.Key(""), deployment)
		if err != nil {
			return "", err
		}
		if found && pass.Owns(ResourceDeployment, deployment) {
			return "Deployment " + deployment.Name, nil
		}
		return data(ctx, pass)
	}
}
