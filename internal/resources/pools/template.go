package pools

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// Template returns the handler that reads a pool's template, and refuses one that can't serve many tenants.
func Template() pipeline.Resource[tenantPool, v1alpha1.TenantControlPlaneSpec] {
	return &pipeline.Lookup[tenantPool, v1alpha1.TenantControlPlaneSpec]{
		Base: pipeline.Named("template"),
		Read: func(_ context.Context, pass *poolPass) (v1alpha1.TenantControlPlaneSpec, error) {
			spec, err := resources.ParseTenantSpec(pass.Owner.Spec.Template.Raw)
			if err != nil {
				return spec, pipeline.Stall(reasonTemplateInvalid, "spec.template must be the spec of a TenantControlPlane: %v", err)
			}
			if err := checkShareable(spec); err != nil {
				return spec, pipeline.Stall(reasonTemplateInvalid, "%v", err)
			}
			return spec, nil
		},
	}
}

const reasonTemplateInvalid = "TemplateInvalid"

func checkShareable(spec v1alpha1.TenantControlPlaneSpec) error {
	const ownAddress = "each tenant needs an address of its own: use the service type ClusterIP or LoadBalancer"
	controlPlane, network := spec.ControlPlane, spec.NetworkProfile
	for _, field := range []struct {
		name  string
		isSet bool
		why   string
	}{
		{"certificates.caSecretRef", spec.Certificates.CASecretRef != nil, "one tenant's kubeconfig would then open all the others"},
		{"the deletionPolicy Retain", spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain, "the data of every job would pile up"},
		{"dataStoreSchema", spec.DataStoreSchema != "", "each tenant needs a schema of its own"},
		{"dataStoreUsername", spec.DataStoreUsername != "", "each tenant needs a login of its own"},
		{"controlPlane.ingress", controlPlane.Ingress != nil, ownAddress},
		{"controlPlane.gateway", controlPlane.Gateway != nil, ownAddress},
		{"the service type NodePort", controlPlane.Service.ServiceType == corev1.ServiceTypeNodePort, ownAddress},
		{"networkProfile.address", network.Address != "", ownAddress},
		{"networkProfile.advertiseAddress", network.AdvertiseAddress != "", ownAddress},
		{"zero replicas", ptr.Deref(controlPlane.Deployment.Replicas, 1) == 0, "its tenants would never serve: set spec.size to 0 instead"},
	} {
		if field.isSet {
			return fmt.Errorf("spec.template can't have %s, because %s", field.name, field.why)
		}
	}
	return nil
}

// templateChecksum covers the template as the user wrote it, so a new release of the operator doesn't change it.
// The API server gives the keys of a JSON object a fixed order.
func templateChecksum(pool tenantPool) string { return utilities.Checksum(pool.Spec.Template.Raw) }

// entryPrefix starts the annotation of a tenant that this very pool has created under this name.
func entryPrefix(pool tenantPool, tenant string) string { return tenant + "/" + string(pool.UID) + "/" }

// newTenant returns a tenant for the pool. Its name is random, so that no later tenant is mistaken for it.
// It has no owner reference, because a claimed tenant outlives its pool.
func newTenant(pool tenantPool, template v1alpha1.TenantControlPlaneSpec) tenant {
	name := pool.Name + "-" + utilities.RandomHex(4)
	return &v1alpha1.TenantControlPlane{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   pool.Namespace,
			Name:        name,
			Labels:      tenantLabels(pool.Name),
			Annotations: map[string]string{v1alpha1.AnnotationPoolEntry: entryPrefix(pool, name) + templateChecksum(pool)},
		},
		Spec: *template.DeepCopy(),
	}
}
