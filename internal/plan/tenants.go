package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/resources/tenant/config"
)

// affectedTenants returns the file's tenants, and then the cluster's other tenants that use one of the file's ConfigMaps or Secrets.
func (p *Planner) affectedTenants(ctx context.Context, file *File, inputs sets.Set[objectID]) ([]*v1alpha1.TenantControlPlane, error) {
	var tenants []*v1alpha1.TenantControlPlane
	indexOf := func(tenant *v1alpha1.TenantControlPlane) int {
		return slices.IndexFunc(tenants, func(listed *v1alpha1.TenantControlPlane) bool { return idOf(listed) == idOf(tenant) })
	}
	for _, manifest := range file.tenants {
		tenant := manifest.DeepCopy()
		tenant.Namespace = cmp.Or(tenant.Namespace, p.cluster.Namespace)
		// If a file has a tenant twice, applying it leaves the later version.
		if i := indexOf(tenant); i >= 0 {
			tenants[i] = tenant
		} else {
			tenants = append(tenants, tenant)
		}
	}

	namespaces := sets.New[string]()
	for id := range inputs {
		namespaces.Insert(id.key.Namespace)
	}
	for _, namespace := range sets.List(namespaces.Delete("")) {
		var living v1alpha1.TenantControlPlaneList
		err := p.cluster.List(ctx, &living, client.InNamespace(namespace))
		switch {
		case meta.IsNoMatchError(err):
			return nil, operations.ErrNotInstalled
		case apierrors.IsForbidden(err) && len(file.tenants)+len(file.works) > 0:
			// The file's other objects may be for namespaces in which the user has no business with tenants.
		case err != nil:
			return nil, fmt.Errorf("listing the tenants in namespace %s: %w", namespace, err)
		}
		for _, tenant := range living.Items {
			if indexOf(&tenant) < 0 && inputs.HasAny(referencesOf(&tenant)...) {
				tenants = append(tenants, &tenant)
			}
		}
	}
	return tenants, nil
}

// referencesOf returns the ConfigMaps and Secrets that a tenant's spec names.
func referencesOf(tenant *v1alpha1.TenantControlPlane) (references []objectID) {
	for _, key := range config.ReferencedConfigMaps(tenant) {
		references = append(references, objectID{config.KindConfigMap, key})
	}
	for _, key := range config.ReferencedSecrets(tenant) {
		references = append(references, objectID{config.KindSecret, key})
	}
	return references
}
