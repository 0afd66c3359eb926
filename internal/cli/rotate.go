package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

type rotateOptions struct {
	cluster clusterFlags
	wait    bool
	timeout time.Duration
}

func newRotateCommand() *cobra.Command {
	o := &rotateOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "rotate TENANT RESOURCE...",
		Short: "Give a tenant's certificates and kubeconfigs new keys",
		Long: `Give a tenant's certificates and kubeconfigs new keys, and wait until its pods use them.

RESOURCE is the name of a Secret without the tenant's; leave it out to have them listed.
Rotating datastore-config makes a new login, and so reissues datastore-certificate too.
The CAs, the service-account key and the encryption key can't be rotated.

Kubernetes can't revoke a certificate: an old kubeconfig works until it expires.`,
		Example: `  # A new serving certificate
  tenon rotate demo api-server-certificate

  # Several at once, without waiting
  tenon rotate demo scheduler-kubeconfig controller-manager-kubeconfig --wait=false`,
		Args: withUsage(cobra.MinimumNArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0], args[1:]) },
	}
	cmd.Flags().BoolVar(&o.wait, "wait", true, "Wait until the new keys are in use")
	addTimeoutFlag(cmd, &o.timeout)
	o.cluster.addTo(cmd)
	return cmd
}

func (o *rotateOptions) run(cmd *cobra.Command, tenant string, resources []string) error {
	ctx, stdout, stderr := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	c, err := o.cluster.connect(cmd)
	if err != nil {
		return err
	}
	r, err := planRotation(ctx, c, tenant, resources)
	if err != nil {
		return err
	}
	for _, secret := range r.secrets {
		if err := r.request(ctx, secret); err != nil {
			return err
		}
		fmt.Fprintf(stdout, "secret/%s rotation requested\n", secret.Name)
	}
	if !o.wait {
		return nil
	}
	if err := c.await(ctx, tenant, o.timeout, stderr, r.finished); err != nil {
		return fmt.Errorf("the rotation is requested, but not finished: %w", err)
	}
	for _, secret := range r.secrets {
		fmt.Fprintf(stdout, "secret/%s rotated\n", secret.Name)
	}
	if slices.Contains(resources, v1alpha1.ResourceAdminKubeconfig) {
		fmt.Fprintf(stderr, "Get the new kubeconfig with `tenon kubeconfig%s %s`. The old one works until it expires.\n", c.flags, tenant)
	}
	return nil
}

// A rotation handles Secrets as metadata only, so no key leaves the cluster.
type rotation struct {
	cluster *cluster
	tenant  string
	secrets []*metav1.PartialObjectMetadata
	// oldContent is the pods' content checksum from before the request.
	oldContent string
}

// planRotation checks every resource first, so that one mistake in a command rotates nothing.
func planRotation(ctx context.Context, c *cluster, tenant string, resources []string) (*rotation, error) {
	if _, err := c.tenant(ctx, tenant); err != nil {
		return nil, err
	}
	r := &rotation{cluster: c, tenant: tenant}
	if len(resources) == 0 {
		return nil, r.refuse(ctx, "name what to rotate")
	}
	for _, resource := range slices.Compact(slices.Sorted(slices.Values(resources))) {
		secret, err := r.secret(ctx, tenant+"-"+resource)
		switch {
		case client.IgnoreNotFound(err) != nil:
			return nil, err
		case !belongsTo(secret, tenant, resource):
			return nil, r.refuse(ctx, fmt.Sprintf("tenant %s has no resource %q", c.key(tenant), resource))
		case secret.Labels[v1alpha1.LabelSecret] != v1alpha1.SecretLeaf:
			return nil, r.refuse(ctx, resource+" is a root, and rotating roots is not supported")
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

// refuse follows the problem with what can be rotated.
func (r *rotation) refuse(ctx context.Context, problem string) error {
	secrets := &metav1.PartialObjectMetadataList{}
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	leaves := labelsOf(r.tenant)
	leaves[v1alpha1.LabelSecret] = v1alpha1.SecretLeaf
	if err := r.cluster.List(ctx, secrets, client.InNamespace(r.cluster.namespace), client.MatchingLabels(leaves)); err != nil {
		return fmt.Errorf("%s; listing what can be rotated: %w", problem, err)
	}
	if len(secrets.Items) == 0 {
		return fmt.Errorf("%s; there is nothing to rotate yet", problem)
	}
	var resources []string
	for _, secret := range secrets.Items {
		resources = append(resources, secret.Labels[v1alpha1.LabelResource])
	}
	slices.Sort(resources)
	return fmt.Errorf("%s; choose from %s", problem, strings.Join(resources, ", "))
}

func (r *rotation) request(ctx context.Context, secret *metav1.PartialObjectMetadata) error {
	patch := client.MergeFrom(secret.DeepCopy())
	metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.AnnotationRotate, "true")
	if err := r.cluster.Patch(ctx, secret, patch); err != nil {
		return fmt.Errorf("annotating Secret %s: %w", r.cluster.key(secret.Name), err)
	}
	return nil
}

// finished is the goal of a rotation: new keys, and pods that have read them.
func (r *rotation) finished(ctx context.Context, tenant *v1alpha1.TenantControlPlane) (pending string, err error) {
	var readByPods bool
	for _, requested := range r.secrets {
		secret, err := r.secret(ctx, requested.Name)
		if client.IgnoreNotFound(err) != nil {
			return "", err
		}
		// The operator removes the annotation in the write that stores the new keys.
		if err != nil || metav1.HasAnnotation(secret.ObjectMeta, v1alpha1.AnnotationRotate) {
			return "waiting for new keys in Secret " + requested.Name, nil
		}
		readByPods = readByPods || secret.Labels[v1alpha1.LabelResource] != v1alpha1.ResourceAdminKubeconfig
	}
	if !readByPods {
		return "", nil
	}

	deployment, err := r.deployment(ctx)
	switch {
	case err != nil:
		return "", err
	case deployment.Spec.Template.Annotations[v1alpha1.AnnotationContentChecksum] == r.oldContent:
		return "new keys stored; waiting for the rollout to start", nil
	case !rolledOut(deployment):
		return "replacing the pods", nil
	case holding(tenant, v1alpha1.ConditionReconciling) != nil:
		return progressOf(tenant), nil
	}
	return "", nil
}

func rolledOut(deployment *appsv1.Deployment) bool {
	want, status := ptr.Deref(deployment.Spec.Replicas, 1), deployment.Status
	return status.ObservedGeneration == deployment.Generation &&
		status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
}

// secret is empty, and never nil, when there is an error.
func (r *rotation) secret(ctx context.Context, name string) (*metav1.PartialObjectMetadata, error) {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("Secret"))
	if err := r.cluster.Get(ctx, r.cluster.key(name), secret); err != nil {
		return secret, fmt.Errorf("reading Secret %s: %w", r.cluster.key(name), err)
	}
	return secret, nil
}

// deployment is empty for a tenant that has none yet.
func (r *rotation) deployment(ctx context.Context) (*appsv1.Deployment, error) {
	deployment := &appsv1.Deployment{}
	if err := r.cluster.Get(ctx, r.cluster.key(r.tenant), deployment); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading Deployment %s: %w", r.cluster.key(r.tenant), err)
	}
	return deployment, nil
}
