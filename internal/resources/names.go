package resources

import (
	"tenon.dev/tenon/api/v1alpha1"
)

// The kinds that Tenon reconciles, as they are spelled in labels and metrics.
const (
	KindTenant       = "TenantControlPlane"
	KindPool         = "TenantPool"
	KindClaim        = "TenantClaim"
	KindDataStore    = "DataStore"
	KindMember       = "MemberCluster"
	KindJoinToken    = "JoinToken"
	KindRegistration = "ClusterRegistration"
	KindWork         = "Work"
	KindClusterWork  = "ClusterWork"
	KindControlPlane = "TenonControlPlane"
)

// ResourceDeployment is the name of the handler that runs a tenant's control plane.
// A pod has its handler's name in a label, which the tenant's Service selects.
const ResourceDeployment = "deployment"

const (
	// APIServerPortName is the name of the API server's port, both in the tenant's Service and in its pods.
	APIServerPortName = "kube-apiserver"
	// APIServerPort is the port on which the API server listens in its pod.
	APIServerPort = 6443
)

// RootKeyHandlers are the names of the handlers of a tenant's root keys.
var RootKeyHandlers = []string{
	v1alpha1.ResourceCA,
	v1alpha1.ResourceFrontProxyCA,
	v1alpha1.ResourceServiceAccountKey,
	v1alpha1.ResourceEncryptionKey,
}

// ServiceHost returns the DNS name by which pods of the management cluster reach a tenant's Service.
func ServiceHost(tenant *v1alpha1.TenantControlPlane) string {
	return tenant.Name + "." + tenant.Namespace + ".svc"
}
