// Package guard maintains the deletion guard: admission policies that refuse to delete Tenon's CRDs, its namespaces and
// its managed etcd while Tenon is in use.
//
// The policies always exist, and the API server enforces them whether or not an operator runs. They refuse a deletion only
// while the operator's namespace has certain annotations. Annotations are the switch because the API server sees a changed
// annotation at once, but loads a new policy only once a second.
package guard

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
)

// Guard applies the policies, and keeps the annotations on the operator's namespace up to date.
type Guard struct {
	// Client writes to the API server, and reads from the cache.
	Client client.Client
	// Live reads from the API server.
	Live client.Reader
	// Namespace is the operator's namespace.
	Namespace string

	// enabling ensures that the guard is switched on only once when several first tenants arrive together.
	enabling sync.Mutex
	// applied is set once this process has applied the policies. Until then, the annotations may be present without the policies.
	applied atomic.Bool
}

// EnableFor switches the guard on for a new tenant, member or Work.
// The operator creates nothing for that object until EnableFor returns.
func (g *Guard) EnableFor(ctx context.Context, object client.Object) error {
	switch object.(type) {
	case *v1alpha1.TenantControlPlane, *v1alpha1.MemberCluster, *v1alpha1.Work, *v1alpha1.ClusterWork:
	default:
		return nil
	}
	g.enabling.Lock()
	defer g.enabling.Unlock()
	if g.applied.Load() && (g.isOn(ctx, g.Client) || g.isOn(ctx, g.Live)) {
		return nil
	}
	// An operator that runs outside the cluster may have no namespace yet.
	if _, err := g.readNamespace(ctx, g.Live); apierrors.IsNotFound(err) {
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: g.Namespace}}
		if err := g.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating the operator's namespace: %w", err)
		}
	}
	if err := g.ApplyPolicies(ctx); err != nil {
		return err
	}
	return g.recordLiveUsage(ctx)
}

func (g *Guard) isOn(ctx context.Context, reader client.Reader) bool {
	namespace, err := g.readNamespace(ctx, reader)
	return err == nil && metav1.HasAnnotation(namespace.ObjectMeta, v1alpha1.AnnotationInUse)
}

// CheckNamespace fails if the guard protects an installation in another namespace that is still in use.
// An operator in this namespace would rewrite the policies, and leave that installation's etcd and retained keys unprotected.
func CheckNamespace(ctx context.Context, cluster client.Reader, namespace string) error {
	var bindings admissionv1.ValidatingAdmissionPolicyBindingList
	if err := cluster.List(ctx, &bindings, Labels); err != nil {
		return fmt.Errorf("looking for an earlier installation's deletion guard: %w", err)
	}
	for _, binding := range bindings.Items {
		if binding.Name != "tenon-guard-installation" || binding.Spec.ParamRef == nil || binding.Spec.ParamRef.Name == namespace {
			continue
		}
		earlier := &corev1.Namespace{}
		if err := cluster.Get(ctx, client.ObjectKey{Name: binding.Spec.ParamRef.Name}, earlier); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading an earlier installation's namespace: %w", err)
		}
		if kinds, inUse := earlier.Annotations[v1alpha1.AnnotationInUse]; inUse {
			return fmt.Errorf("the installation in namespace %s still has %s, so the operator won't start in %s: "+
				"install it in %[1]s again. "+
				"If that namespace holds no managed etcd and no retained keys, you can remove its annotation %[4]s instead",
				earlier.Name, kinds, namespace, v1alpha1.AnnotationInUse)
		}
	}
	return nil
}

// RecordUsage brings the annotations up to date. It uses the cache only to decide whether they may be stale.
// The values that it writes are read from the API server.
func (g *Guard) RecordUsage(ctx context.Context) error {
	namespace, err := g.readNamespace(ctx, g.Client)
	if err != nil {
		return err
	}
	usage, err := FindUsage(ctx, g.Client)
	if err != nil || !annotate(namespace, usage) {
		return err
	}
	return g.recordLiveUsage(ctx)
}

func (g *Guard) recordLiveUsage(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		namespace, err := g.readNamespace(ctx, g.Live)
		if err != nil {
			return err
		}
		usage, err := FindUsage(ctx, g.Live)
		if err != nil {
			return err
		}
		return Record(ctx, g.Client, namespace, usage)
	})
}

// Record writes the annotations for a Usage to the operator's namespace. It fails with a conflict if the namespace has
// changed since it was read. An empty Usage switches the guard off.
func Record(ctx context.Context, cluster client.Writer, namespace *corev1.Namespace, usage Usage) error {
	if err := kube.Edit(ctx, cluster, namespace, func() { annotate(namespace, usage) }); err != nil {
		return fmt.Errorf("recording whether Tenon is in use: %w", err)
	}
	return nil
}

func annotate(namespace *corev1.Namespace, usage Usage) (changed bool) {
	before := maps.Clone(namespace.Annotations)
	if usage.InUse() {
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, v1alpha1.AnnotationInUse, usage.kinds())
		metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, v1alpha1.AnnotationGuardedDataStores, strings.Join(usage.dataStores, ","))
	} else {
		delete(namespace.Annotations, v1alpha1.AnnotationInUse)
		delete(namespace.Annotations, v1alpha1.AnnotationGuardedDataStores)
	}
	return !maps.Equal(before, namespace.Annotations)
}

func (g *Guard) readNamespace(ctx context.Context, reader client.Reader) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	if err := reader.Get(ctx, client.ObjectKey{Name: g.Namespace}, namespace); err != nil {
		return nil, fmt.Errorf("reading the operator's namespace: %w", err)
	}
	return namespace, nil
}
