// Package controlplane has the handlers of a tenant's Deployment and PodDisruptionBudget.
//
// Each pod runs the API server, the controller manager and the scheduler. The last two run under Tenon's supervisor.
// A fourth container brings the supervisor into the pod, and runs the storage proxy, through which the API server reaches
// the datastore. The pod also has the sidecar kine if the datastore is SQL,
// and the sidecar konnectivity-server if that addon is on. template.go assembles the pod from those containers,
// and pods.go reads the state of the running pods for later handlers.
package controlplane

import (
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]

	secretHandle = *pipeline.Handle[secrets.Secret]
)

// Inputs are the handles of the earlier handlers whose values the pod template is rendered from.
type Inputs struct {
	InForce   *pipeline.Handle[config.InForce]
	Placement *pipeline.Handle[tenantdata.Placement]
	Endpoint  *pipeline.Handle[config.Endpoint]
	Config    *pipeline.Handle[kubeadm.Config]
	Login     *pipeline.Handle[storage.Login]
	Version   *pipeline.Handle[string]

	// SupervisorImage is Tenon's own image, which has the supervisor and the storage proxy.
	SupervisorImage string

	// The root keys.
	CA, FrontProxyCA                 *pipeline.Handle[pki.CA]
	ServiceAccountKey, EncryptionKey secretHandle
	// The API server's certificates.
	Serving, KubeletClient, FrontProxyClient secretHandle
	// The kubeconfigs of the other two components.
	ControllerManager, Scheduler secretHandle

	// These are needed only when the spec turns their feature on.
	Audit, Authentication, EgressSelector           *pipeline.Handle[config.File]
	KonnectivityCertificate, KonnectivityKubeconfig secretHandle
}

// required returns the handles that must all have a value before the Deployment is rendered.
func (in Inputs) required() []pipeline.Dependency {
	return []pipeline.Dependency{
		in.InForce, in.Placement, in.Endpoint, in.Config, in.Login, in.Version,
		in.CA, in.FrontProxyCA, in.ServiceAccountKey, in.EncryptionKey,
		in.Serving, in.KubeletClient, in.FrontProxyClient,
		in.ControllerManager, in.Scheduler,
	}
}
