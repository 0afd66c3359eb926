package controllers

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/guard"
)

// An apply names the object that it creates, so even the verb create can be limited to the guard's own names.
// The verb delete is what the admission plugin OwnerReferencesPermissionEnforcement asks of whoever sets an owner.
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicies,verbs=list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicybindings,verbs=list;watch
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingadmissionpolicies;validatingadmissionpolicybindings,verbs=create;patch;delete,resourceNames=tenon-guard-installation;tenon-guard-data;tenon-guard-peer-claims;tenon-guard-peer-pods;tenon-guard-replicas
//
// The API server lets a policy take claims as its parameters only if the author may get claims in the namespace "*",
// under the name "*". No claim can have that name, so this rule reveals none.
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get,resourceNames="*"
//
// These are for the annotation that lets one claim of a managed etcd be deleted, and for replacing that claim's member.
// +kubebuilder:rbac:namespace=tenon-system,groups="",resources=persistentvolumeclaims,verbs=patch

// guardTask is one of the two jobs of the deletion guard's controller.
type guardTask string

const (
	applyPolicies guardTask = "policies"
	recordUsage   guardTask = "usage"
)

func (task guardTask) onEvent() handler.TypedEventHandler[client.Object, guardTask] {
	return handler.TypedEnqueueRequestsFromMapFunc(func(context.Context, client.Object) []guardTask { return []guardTask{task} })
}

// deletionGuard starts the controller that keeps the guard's policies, and switches them on and off.
func (w watcher) deletionGuard(g *guard.Guard) error {
	atStart := source.TypedFunc[guardTask](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[guardTask]) error {
		queue.Add(applyPolicies)
		return nil
	})
	edited := builder.WithPredicates(afterInitialList, predicate.GenerationChangedPredicate{})
	createdOrDeleted := builder.WithPredicates(updated(func(before, after client.Object) bool { return before.GetUID() != after.GetUID() }))
	isOperatorNamespace := predicate.NewPredicateFuncs(func(namespace client.Object) bool { return namespace.GetName() == g.Namespace })

	b := builder.TypedControllerManagedBy[guardTask](w).
		Named("guard").
		WithOptions(controller.TypedOptions[guardTask]{
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[guardTask](50*time.Millisecond, 10*time.Second),
		}).
		WatchesRawSource(atStart).
		Watches(&admissionv1.ValidatingAdmissionPolicy{}, applyPolicies.onEvent(), edited).
		Watches(&admissionv1.ValidatingAdmissionPolicyBinding{}, applyPolicies.onEvent(), edited).
		Watches(&corev1.Namespace{}, recordUsage.onEvent(), builder.WithPredicates(isOperatorNamespace)).
		Watches(&corev1.Secret{}, recordUsage.onEvent(), builder.WithPredicates(predicate.NewPredicateFuncs(guard.ShowsTenantData)))
	guarded := []client.Object{
		&v1alpha1.TenantControlPlane{}, &v1alpha1.MemberCluster{}, &v1alpha1.Work{}, &v1alpha1.ClusterWork{}, &v1alpha1.DataStore{},
	}
	for _, kind := range guarded {
		b = b.Watches(kind, recordUsage.onEvent(), createdOrDeleted)
	}
	return b.Complete(reconcile.TypedFunc[guardTask](func(ctx context.Context, task guardTask) (reconcile.Result, error) {
		if task == applyPolicies {
			return reconcile.Result{}, g.ApplyPolicies(ctx)
		}
		return reconcile.Result{}, g.RecordUsage(ctx)
	}))
}
