// Package members has the handlers of a MemberCluster.
//
// The hub and a member cluster talk in one or both of two ways. Either the hub connects to the member's API server (access.go),
// or an agent on the member connects to a private namespace on the hub (agent_namespace.go). Works are delivered by either way
// (delivery.go). A member cluster may be one of this management cluster's tenants (tenant.go).
package members

import (
	"time"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/hub"
	"tenon.dev/tenon/internal/resources/hub/works"
)

type (
	memberCluster      = *v1alpha1.MemberCluster
	tenantControlPlane = *v1alpha1.TenantControlPlane
	pass               = pipeline.Pass[memberCluster]
	// Handler is a MemberCluster's handler that has no value for later handlers.
	Handler = pipeline.Resource[memberCluster, pipeline.None]
)

// Environment is what the handlers need from the operator.
type Environment struct {
	*hub.Hub
	Network fleet.Network
	Works   works.Environment
	Watched *WatchedClusters
	// AllowInsecure lets an imported member turn off the verification of its API server's certificate.
	AllowInsecure bool
}

// tokenRenewalAge is the age at which a member's token is replaced, whether the token is for the hub or for the member's API server.
const tokenRenewalAge = 24 * time.Hour

// noChecksum keeps the checksum of an Action's inputs out of the handler's row in status.
func noChecksum[V any](V) string { return "" }
