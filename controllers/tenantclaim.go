package controllers

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pools"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=tenantclaims,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=tenon.dev,resources=tenantclaims/status,verbs=update

type tenantClaim = *v1alpha1.TenantClaim

// claimWorkers is one, because a pool's claims all want its oldest tenant, and would make each other start over.
const claimWorkers = 1

// TenantClaim is the kind, as the engine sees it.
func (o *Operator) TenantClaim() pipeline.Kind[tenantClaim] {
	return pipeline.Kind[tenantClaim]{
		Name:      resources.KindClaim,
		KeyPrefix: ownKey[tenantClaim],
		Build:     claimPipeline,
		AfterStatusUpdate: func(pass *pipeline.Pass[tenantClaim], before tenantClaim) {
			if before.Status.SealedKubeconfig == nil && pass.Owner.Status.SealedKubeconfig != nil {
				o.poolMetrics.ObserveWait(pass.Now.Sub(before.CreationTimestamp.Time))
			}
		},
	}
}

func claimPipeline(p *pipeline.Pipeline[tenantClaim]) pipeline.Summary[tenantClaim] {
	heartbeat := pipeline.Add(p, pools.LastHeartbeat())
	job := pipeline.Add(p, pools.JobAlive(heartbeat))
	key := pipeline.Add(p, pools.CheckKey())
	claimed := pipeline.Add(p, pools.ClaimTenant(job, key))
	expiry := pipeline.Add(p, pools.Expiry(claimed))
	kubeconfig := pipeline.Add(p, pools.SealedKubeconfig(claimed))

	return func(_ context.Context, pass *pipeline.Pass[tenantClaim]) error {
		status := &pass.Owner.Status
		if tenant, err := claimed.Get(); err == nil && tenant != nil {
			status.Tenant = tenant.Name
		}
		if end, err := expiry.Get(); err == nil && !end.IsZero() {
			status.ExpiresAt = &metav1.Time{Time: end}
		}
		if secret, err := kubeconfig.Get(); err == nil {
			status.SealedKubeconfig = secret.Data[pools.KeySealed]
		}
		return nil
	}
}

func (w watcher) claims(engine *pipeline.Engine[tenantClaim]) error {
	// concerned returns the claims that wait for a pool, and the one that has the named tenant.
	concerned := func(ctx context.Context, pool client.ObjectKey, tenant string) (requests []reconcile.Request) {
		var claims v1alpha1.TenantClaimList
		// The cache fails only while the operator stops.
		_ = w.GetCache().List(ctx, &claims, client.InNamespace(pool.Namespace), client.UnsafeDisableDeepCopy)
		for _, claim := range claims.Items {
			if claim.Spec.Pool == pool.Name && (claim.Status.Tenant == "" || claim.Status.Tenant == tenant) {
				requests = append(requests, reconcile.Request{NamespacedName: ownKey(&claim)})
			}
		}
		return requests
	}
	ofPool := func(ctx context.Context, pool tenantPool) []reconcile.Request {
		return concerned(ctx, ownKey(pool), "")
	}
	ofTenant := func(ctx context.Context, t tenant) []reconcile.Request {
		return concerned(ctx, client.ObjectKey{Namespace: t.Namespace, Name: t.Labels[v1alpha1.LabelPool]}, t.Name)
	}
	availabilityChanged := updated(func(before, after tenant) bool {
		return before.Status.Phase != after.Status.Phase || !maps.Equal(before.Annotations, after.Annotations)
	})
	return w.controller(&v1alpha1.TenantClaim{}, claimWorkers, namespacedOwner(resources.KindClaim), &corev1.Secret{}).
		Watches(&v1alpha1.TenantPool{}, enqueue(ofPool)).
		Watches(&v1alpha1.TenantControlPlane{}, enqueue(ofTenant), builder.WithPredicates(afterInitialList, availabilityChanged)).
		Complete(engine)
}
