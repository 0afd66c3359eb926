package claims

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
)

// Release deletes a TenantClaim, and so its tenant. The name is that of the tenant, or of the claim.
func Release(ctx context.Context, c *operations.Cluster, name string) error {
	if name == "" {
		return errors.New("give the name of a claimed tenant")
	}
	var claims v1alpha1.TenantClaimList
	if err := c.List(ctx, &claims, client.InNamespace(c.Namespace)); meta.IsNoMatchError(err) {
		return operations.ErrNotInstalled
	} else if err != nil {
		return fmt.Errorf("listing the claims in namespace %s: %w", c.Namespace, err)
	}
	i := slices.IndexFunc(claims.Items, func(claim v1alpha1.TenantClaim) bool { return claim.Status.Tenant == name })
	if i < 0 {
		i = slices.IndexFunc(claims.Items, func(claim v1alpha1.TenantClaim) bool { return claim.Name == name })
	}
	if i < 0 {
		return fmt.Errorf("no job has claimed a tenant %s, or its claim has already ended: `kubectl get tenantclaims%s` lists the claims",
			c.Key(name), c.Flags)
	}
	return kube.Delete(ctx, c, &claims.Items[i])
}
