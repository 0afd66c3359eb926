package controllers

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/jointokens"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=jointokens/status,verbs=update

type joinToken = *v1alpha1.JoinToken

// joinTokenWorkers is how many JoinTokens are reconciled at once.
const joinTokenWorkers = 4

// JoinToken is the kind, as the engine sees it.
func (o *Operator) JoinToken() pipeline.Kind[joinToken] {
	return pipeline.Kind[joinToken]{
		Name:          resources.KindJoinToken,
		KeyPrefix:     ownKey[joinToken],
		Build:         o.joinTokenPipeline,
		BeforeCleanUp: retainIfUninstalling[joinToken],
	}
}

func (o *Operator) joinTokenPipeline(p *pipeline.Pipeline[joinToken]) pipeline.Summary[joinToken] {
	issued := pipeline.Add(p, jointokens.Issue())
	namespace := pipeline.Add(p, jointokens.JoinNamespace())
	bootstrap := pipeline.Add(p, jointokens.BootstrapSecret(o.hub.Settings, issued, namespace))

	return func(_ context.Context, pass *pipeline.Pass[joinToken]) error {
		token, status := pass.Owner, &pass.Owner.Status
		secret, _ := bootstrap.Get() // Without one, there is no name.
		status.SecretName, status.AgentImage, status.UsedBy, status.ExpiresAt = secret.Name, o.hub.AgentImage, jointokens.UsedBy(token), nil
		if expiry := jointokens.ExpiryOf(token); !expiry.IsZero() {
			status.ExpiresAt = &metav1.Time{Time: expiry}
		}
		if jointokens.Expired(token, pass.Now) && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) {
			pass.SetCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, fleet.Expired,
				"the token has expired, and its account is gone")
		}
		return nil
	}
}

func (w watcher) joinTokens(engine *pipeline.Engine[joinToken]) error {
	// A token's uses are reported in batches, because each status write makes the next admission start over.
	used := handler.Funcs{UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue requestQueue) {
		if token := e.ObjectNew.(joinToken); !slices.Equal(jointokens.UsedBy(token), token.Status.UsedBy) {
			queue.AddAfter(reconcile.Request{NamespacedName: ownKey(token)}, 2*time.Second)
		}
	}}
	// A quota wakes its token only when it starts or stops refusing everything, and not for each registration.
	quotaChanged := updated(func(before, after *corev1.ResourceQuota) bool {
		return jointokens.QuotaRefusesAll(before) != jointokens.QuotaRefusesAll(after)
	})
	tokenOf := namespacedOwner(resources.KindJoinToken)
	return w.controller(&v1alpha1.JoinToken{}, joinTokenWorkers, tokenOf, append(privateNamespaceKinds(), &corev1.Secret{})...).
		Watches(&v1alpha1.JoinToken{}, used).
		Watches(&v1alpha1.ClusterRegistration{}, w.tokenOfRegistration(tokenOf)).
		Watches(&corev1.ResourceQuota{}, enqueue(tokenOf), builder.WithPredicates(afterInitialList, quotaChanged)).
		Complete(engine)
}

// tokenOfRegistration wakes a JoinToken to evict registrations. It waits a moment, so that a flood of them causes few passes.
func (w watcher) tokenOfRegistration(tokenOf handler.MapFunc) handler.Funcs {
	wakeToken := func(ctx context.Context, registration client.Object, queue requestQueue) {
		account := &corev1.ServiceAccount{}
		if w.GetCache().Get(ctx, client.ObjectKey{Namespace: v1alpha1.AgentsNamespace, Name: registration.GetNamespace()}, account) != nil {
			return
		}
		for _, token := range tokenOf(ctx, account) {
			queue.AddAfter(token, 2*time.Second)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, queue requestQueue) { wakeToken(ctx, e.Object, queue) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, queue requestQueue) { wakeToken(ctx, e.ObjectNew, queue) },
	}
}
