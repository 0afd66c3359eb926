package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

const startRotation = "true"

// Secrets are handled as metadata only, so no key leaves the cluster.
type secretMetadata = *metav1.PartialObjectMetadata

func resourceOf(secret secretMetadata) string { return secret.Labels[v1alpha1.LabelResource] }
func stepOf(secret secretMetadata) string     { return secret.Annotations[v1alpha1.AnnotationRotationStep] }
func isRoot(secret secretMetadata) bool {
	return secret.Labels[v1alpha1.LabelSecret] == v1alpha1.SecretRoot
}

type rotation struct {
	cluster *cluster
	tenant  string
	// request is the annotation's value for a root.
	request string
	secrets []secretMetadata
	// before is the tenant's status, and oldContent its pods' content checksum, from before the request.
	before     v1alpha1.Report
	oldContent string
}

// planRotation checks every resource first, so that one mistake in a command rotates nothing.
func planRotation(ctx context.Context, c *cluster, name string, resources []string, all bool, request string) (*rotation, error) {
	tenant, err := c.tenant(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &rotation{cluster: c, tenant: name, request: request, before: tenant.Status.Report}
	known, err := r.known(ctx)
	if err != nil {
		return nil, err
	}
	choices := slices.Sorted(maps.Keys(known))
	switch {
	case len(known) == 0:
		return nil, fmt.Errorf("tenant %s has nothing to rotate yet", c.key(name))
	case all:
		resources = slices.DeleteFunc(choices, func(resource string) bool { return !r.inAll(known[resource], tenant) })
		if len(resources) == 0 {
			return nil, fmt.Errorf("no root of tenant %s is being rotated", c.key(name))
		}
	case len(resources) == 0:
		return nil, fmt.Errorf("name what to rotate; choose from %s", strings.Join(choices, ", "))
	}
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(resources))) {
		secret := known[resource]
		switch {
		case secret == nil:
			return nil, fmt.Errorf("tenant %s has no resource %q; choose from %s", c.key(name), resource, strings.Join(choices, ", "))
		case !all && !isRoot(secret) && request != startRotation:
			return nil, fmt.Errorf("%s is not a root, and is rotated at once: leave out --%s", resource, request)
		case request != v1alpha1.RotateComplete && unchangedSupply(secret, tenant):
			return nil, fmt.Errorf("the CA comes from Secret %s: put the new one there first", tenant.Spec.Certificates.CASecretRef.Name)
		case request == v1alpha1.RotateComplete && stepOf(secret) == "":
			return nil, fmt.Errorf("%s is not being rotated: start that without --complete", resource)
		case request == startRotation && stepOf(secret) != "":
			return nil, fmt.Errorf("%s is already being rotated, at step %s: finish that with `tenon rotate%s %s %[1]s --complete`", resource, stepOf(secret), c.flags, name)
		}
		r.secrets = append(r.secrets, secret)
	}
	deployment, err := r.deployment(ctx)
	if err != nil {
		return nil, err
	}
	r.oldContent = deployment.Spec.Template.Annotations[v1alpha1.AnnotationContentChecksum]
	return r, nil
}

// inAll leaves out a supplied CA, which only its owner can renew.
func (r *rotation) inAll(secret secretMetadata, tenant *v1alpha1.TenantControlPlane) bool {
	if r.request == v1alpha1.RotateComplete {
		return stepOf(secret) != ""
	}
	return !unchangedSupply(secret, tenant)
}

func unchangedSupply(secret secretMetadata, tenant *v1alpha1.TenantControlPlane) bool {
	return resourceOf(secret) == v1alpha1.ResourceCA && tenant.Spec.Certificates.CASecretRef != nil && stepOf(secret) == ""
}

// known has the tenant's Secrets by resource.
func (r *rotation) known(ctx context.Context) (map[string]secretMetadata, error) {
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := r.cluster.List(ctx, secrets, client.InNamespace(r.cluster.namespace), client.MatchingLabels(labelsOf(r.tenant))); err != nil {
		return nil, fmt.Errorf("listing what can be rotated: %w", err)
	}
	known := map[string]secretMetadata{}
	for _, secret := range secrets.Items {
		secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
		known[resourceOf(&secret)] = &secret
	}
	return known, nil
}

func (r *rotation) ask(ctx context.Context, secret secretMetadata) error {
	patch, request := client.MergeFrom(secret.DeepCopy()), startRotation
	if isRoot(secret) {
		request = r.request
	}
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.AnnotationRotate, request)
	if err := r.cluster.Patch(ctx, secret, patch); err != nil {
		return fmt.Errorf("annotating Secret %s: %w", r.cluster.key(secret.Name), err)
	}
	return nil
}
