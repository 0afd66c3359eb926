package backup

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup/archive"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// conflictBackoff has many steps, because each write of the operator to a tenant's status causes a conflict.
var conflictBackoff = wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Jitter: 1}

// secretKey returns the key of the Secret that one of a tenant's handlers writes.
func secretKey(tenant client.Object, handler string) client.ObjectKey {
	return client.ObjectKey{Namespace: tenant.GetNamespace(), Name: tenant.GetName() + "-" + handler}
}

// readSecret returns a handler's Secret. It fails unless the Secret's labels say that it belongs to the tenant.
func readSecret(ctx context.Context, cluster client.Reader, tenant client.Object, handler string) (*corev1.Secret, error) {
	secret, key := &corev1.Secret{}, secretKey(tenant, handler)
	if err := cluster.Get(ctx, key, secret); err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	if !utilities.BelongsTo(secret, resources.KindTenant, tenant.GetName(), handler) {
		return nil, fmt.Errorf("the Secret %s does not belong to tenant %s", key, tenant.GetName())
	}
	return secret, secrets.CheckFormat(secret)
}

// readRoots returns a tenant's current root keys.
func readRoots(ctx context.Context, cluster client.Reader, tenant client.Object) (archive.Roots, error) {
	roots := archive.Roots{}
	for _, handler := range resources.RootKeyHandlers {
		secret, err := readSecret(ctx, cluster, tenant, handler)
		if err != nil {
			return nil, err
		}
		roots[handler] = archive.Root{Annotations: withoutRequests(secret.Annotations), Data: secret.Data}
	}
	return roots, nil
}

// withoutRequests copies annotations, except those that ask the operator for something and kubectl's last applied configuration.
func withoutRequests(annotations map[string]string) map[string]string {
	annotations = maps.Clone(annotations)
	for _, key := range []string{
		v1alpha1.AnnotationRotate, v1alpha1.AnnotationKamajiRotate, v1alpha1.AnnotationPaused, v1alpha1.AnnotationReleaseSource,
		v1alpha1.AnnotationRestore, v1alpha1.AnnotationReplace, v1alpha1.AnnotationTakeover, corev1.LastAppliedConfigAnnotation,
	} {
		delete(annotations, key)
	}
	return annotations
}

// reread returns the latest version of a tenant. It fails if another tenant has taken the name.
func reread(ctx context.Context, cluster client.Reader, tenant *v1alpha1.TenantControlPlane) (*v1alpha1.TenantControlPlane, error) {
	current, key := &v1alpha1.TenantControlPlane{}, client.ObjectKeyFromObject(tenant)
	if err := cluster.Get(ctx, key, current); err != nil {
		return nil, fmt.Errorf("reading tenant %s: %w", key, err)
	}
	if current.UID != tenant.UID {
		return nil, fmt.Errorf("tenant %s was deleted and created again while this command was running", key)
	}
	return current, nil
}

// annotationFunc chooses an annotation's value from the latest version of a tenant. An empty value removes the annotation.
type annotationFunc func(current *v1alpha1.TenantControlPlane) (value string, _ error)

// annotate sets one of a tenant's annotations. The write succeeds only on the version of the tenant that choose has seen.
func annotate(ctx context.Context, cluster client.Client, tenant *v1alpha1.TenantControlPlane, key string, choose annotationFunc) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		current, err := reread(ctx, cluster, tenant)
		if err != nil {
			return err
		}
		value, err := choose(current)
		if err != nil || value == current.Annotations[key] {
			return err
		}
		return kube.Edit(ctx, cluster, current, func() {
			if value == "" {
				delete(current.Annotations, key)
			} else {
				metav1.SetMetaDataAnnotation(&current.ObjectMeta, key, value)
			}
		})
	})
}
