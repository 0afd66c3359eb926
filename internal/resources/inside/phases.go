package inside

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
)

type (
	handler = pipeline.Resource[tenant, pipeline.None]
	objects = []client.Object
)

// AdminRBAC gives admin.conf its rights.
func AdminRBAC(api *pipeline.Handle[API]) handler {
	return keep("admin-rbac", api, func(*pass) (objects, error) { return kubeadm.AdminRBAC() })
}

// UploadConfiguration stores the configuration that kubeadm join reads.
func UploadConfiguration(api *pipeline.Handle[API], config *pipeline.Handle[kubeadm.Config]) handler {
	return keep("upload-config", api, func(*pass) (objects, error) { return config.Value().UploadConfiguration() }, config)
}

// ClusterInfo publishes the endpoint and the CA, for nodes that are about to join.
func ClusterInfo(api *pipeline.Handle[API], config *pipeline.Handle[kubeadm.Config], ca *pipeline.Handle[pki.CA]) handler {
	return keep("cluster-info", api, func(*pass) (objects, error) { return config.Value().ClusterInfo(ca.Value().CA) }, config, ca)
}

// BootstrapTokenRBAC lets a node join with a token.
func BootstrapTokenRBAC(api *pipeline.Handle[API]) handler {
	return keep("bootstrap-token-rbac", api, func(*pass) (objects, error) { return kubeadm.BootstrapTokenRBAC() })
}
