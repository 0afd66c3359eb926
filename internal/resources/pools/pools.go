// Package pools has the handlers of a TenantPool, which keeps tenants ready, and those of a TenantClaim, which takes one of them.
//
// Neither kind stores a list of tenants. Each pass takes an Inventory, from the labels and annotations of the tenants themselves.
package pools

import (
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

type (
	tenant      = *v1alpha1.TenantControlPlane
	tenantPool  = *v1alpha1.TenantPool
	tenantClaim = *v1alpha1.TenantClaim
	poolPass    = pipeline.Pass[tenantPool]
	claimPass   = pipeline.Pass[tenantClaim]
)
