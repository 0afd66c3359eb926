package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pools"
	"tenon.dev/tenon/internal/utilities"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=tenantpools,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=tenon.dev,resources=tenantpools/status,verbs=update

type tenantPool = *v1alpha1.TenantPool

// poolWorkers is how many pools are reconciled at once.
const poolWorkers = 4

// TenantPool is the kind, as the engine sees it.
func (o *Operator) TenantPool() pipeline.Kind[tenantPool] {
	return pipeline.Kind[tenantPool]{
		Name:      resources.KindPool,
		KeyPrefix: ownKey[tenantPool],
		Build:     o.poolPipeline,
		Forget:    o.poolMetrics.Forget,
	}
}

func (o *Operator) poolPipeline(p *pipeline.Pipeline[tenantPool]) pipeline.Summary[tenantPool] {
	template := pipeline.Add(p, pools.Template())
	inventory := pipeline.Add(p, pools.TakeInventory())
	pipeline.Add(p, pools.Refill(template, inventory))

	return func(_ context.Context, pass *pipeline.Pass[tenantPool]) error {
		if counted, err := inventory.Get(); err == nil {
			counted.Count(pass.Owner)
		}
		o.poolMetrics.Export(pass.Owner)
		return nil
	}
}

func (w watcher) pools(engine *pipeline.Engine[tenantPool]) error {
	ofClaim := func(_ context.Context, claim tenantClaim) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: claim.Namespace, Name: claim.Spec.Pool}}}
	}
	notOnlyHeartbeat := updated(func(before, after tenantClaim) bool {
		return before.Labels[v1alpha1.LabelHeartbeat] == after.Labels[v1alpha1.LabelHeartbeat] ||
			!utilities.SemanticallyEqual(before.Status, after.Status)
	})
	return w.controller(&v1alpha1.TenantPool{}, poolWorkers, namespacedOwner(resources.KindPool), &v1alpha1.TenantControlPlane{}).
		Watches(&v1alpha1.TenantClaim{}, enqueue(ofClaim), builder.WithPredicates(notOnlyHeartbeat)).
		Complete(engine)
}
