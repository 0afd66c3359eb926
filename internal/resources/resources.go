// Package resources holds the handlers that give a tenant its keys and its configuration.
// Its sub-packages hold those for its address, its data, its pods and what is inside it, and those of the other kinds.
package resources

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

const (
	// Kind is a tenant's, as labels give it.
	Kind = "TenantControlPlane"
	// ResourceDeployment is the handler of a tenant's pods, and so one of their labels.
	ResourceDeployment = "deployment"
	// ResourceRelist is the handler of the pod that stands in for those while the data is replaced.
	ResourceRelist = "relist"
	// APIServerPortName names the API server's port, in the Service and in the pod.
	APIServerPortName = "kube-apiserver"
	// APIServerPort is where the API server listens in its pod.
	APIServerPort = 6443
)

// Roots are the handlers of a tenant's roots.
var Roots = []string{v1alpha1.ResourceCA, v1alpha1.ResourceFrontProxyCA, v1alpha1.ResourceServiceAccountKey, v1alpha1.ResourceEncryptionKey}

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
)

// ObjectMeta starts an object with the metadata that a user asks for.
func ObjectMeta(asked v1alpha1.Metadata) metav1.ObjectMeta {
	return metav1.ObjectMeta{Labels: maps.Clone(asked.Labels), Annotations: maps.Clone(asked.Annotations)}
}
