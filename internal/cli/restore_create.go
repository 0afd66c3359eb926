package cli

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
	"tenon.dev/tenon/internal/resources"
)

// createForRestore makes the roots and then the tenant, unless an earlier run for this archive has. It checks all before it writes any.
func (c *cluster) createForRestore(ctx context.Context, tenant *v1alpha1.TenantControlPlane, archive *backup.Archive) error {
	mark := labels.Set{v1alpha1.AnnotationRestore: archive.ID}
	existing := &v1alpha1.TenantControlPlane{}
	switch err := c.Get(ctx, c.key(tenant.Name), existing); {
	case meta.IsNoMatchError(err):
		return errNotInstalled
	case err == nil && existing.Annotations[v1alpha1.AnnotationRestore] == archive.ID:
		return nil
	case err == nil:
		return fmt.Errorf("tenant %s exists, and is never overwritten: delete it first, or pass --name", c.key(tenant.Name))
	case !apierrors.IsNotFound(err):
		return err
	}
	// Nodes that reached the copy would trust it, and stop every pod that is newer than the archive.
	if original := client.ObjectKeyFromObject(archive.Tenant); c.Get(ctx, original, existing) == nil && sharesAddress(existing.Spec, tenant.Spec) {
		return fmt.Errorf("tenant %s has the same address as its copy would: give that another with --patch, such as '{networkProfile: {address: null}, controlPlane: {ingress: null}}'", original)
	}
	var missing []client.Object
	for _, handler := range resources.Roots {
		root, found := archive.Roots[handler], &corev1.Secret{}
		key := c.key(tenant.Name + "-" + handler)
		switch err := c.Get(ctx, key, found); {
		case apierrors.IsNotFound(err):
			missing = append(missing, &corev1.Secret{Data: root.Data, ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace, Name: key.Name, Annotations: root.Annotations,
				Labels: labels.Merge(labelsOf(tenant.Name), labels.Set{v1alpha1.LabelResource: handler, v1alpha1.LabelSecret: v1alpha1.SecretRoot}),
			}})
		case err != nil:
			return err
		case !maps.EqualFunc(found.Data, root.Data, bytes.Equal):
			return fmt.Errorf("the Secret %s exists with other keys, and is never overwritten: delete it first, or pass --name", key)
		}
	}
	if retained := c.key(tenant.Name + "-" + v1alpha1.ResourceDataStoreConfig); c.Get(ctx, retained, &corev1.Secret{}) == nil {
		return fmt.Errorf("the Secret %s points to data that a deleted tenant has retained, and that is never overwritten: apply that tenant again and delete it with deletionPolicy Delete, or pass --name", retained)
	}
	tenant.Annotations = labels.Merge(tenant.Annotations, mark)
	missing = append(missing, tenant)
	for _, options := range [][]client.CreateOption{{client.DryRunAll}, nil} {
		for _, object := range missing {
			if err := c.Create(ctx, object.DeepCopyObject().(client.Object), options...); err != nil {
				return fmt.Errorf("creating %s: %w", client.ObjectKeyFromObject(object), err)
			}
		}
	}
	return nil
}

func sharesAddress(a, b v1alpha1.TenantControlPlaneSpec) bool {
	addresses := func(spec v1alpha1.TenantControlPlaneSpec) (all []string) {
		if network := spec.NetworkProfile; network.Address != "" {
			all = append(all, fmt.Sprint(network.Address, ":", network.Port))
		}
		if ingress := spec.ControlPlane.Ingress; ingress != nil {
			all = append(all, string(ingress.Hostname))
		}
		if gateway := spec.ControlPlane.Gateway; gateway != nil {
			all = append(all, string(gateway.Hostname))
		}
		return all
	}
	return slices.ContainsFunc(addresses(a), func(address string) bool { return slices.Contains(addresses(b), address) })
}
