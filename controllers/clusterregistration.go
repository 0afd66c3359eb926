package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/registrations"
	"tenon.dev/tenon/internal/utilities"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=clusterregistrations,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=tenon.dev,resources=clusterregistrations/status,verbs=update

type clusterRegistration = *v1alpha1.ClusterRegistration

// byPublicKey indexes registrations by their agent's public key.
const byPublicKey = "key"

// ClusterRegistration is the kind, as the engine sees it.
func (o *Operator) ClusterRegistration() pipeline.Kind[clusterRegistration] {
	return pipeline.Kind[clusterRegistration]{
		Name:        resources.KindRegistration,
		KeyPrefix:   ownKey[clusterRegistration],
		Build:       o.registrationPipeline,
		NoFinalizer: true,
	}
}

func (o *Operator) registrationPipeline(p *pipeline.Pipeline[clusterRegistration]) pipeline.Summary[clusterRegistration] {
	token := pipeline.Add(p, registrations.FindJoinToken())
	admitted := pipeline.Add(p, registrations.Admit(o.hub, token))
	answer := pipeline.Add(p, registrations.Answer(admitted))

	return func(_ context.Context, pass *pipeline.Pass[clusterRegistration]) error {
		status := &pass.Owner.Status
		status.SealedCredential, _ = answer.Get() // The conditions say why there is none.
		switch stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled); {
		case stalled != nil:
			pass.SetCondition(v1alpha1.ConditionJoined, metav1.ConditionFalse, stalled.Reason, stalled.Message)
		case status.SealedCredential != nil:
			pass.SetCondition(v1alpha1.ConditionJoined, metav1.ConditionTrue, v1alpha1.ConditionJoined,
				"the answer is sealed to the agent's key")
		default:
			pass.SetCondition(v1alpha1.ConditionJoined, metav1.ConditionUnknown, "Issuing", "the hub is making the agent's credential")
		}
		return nil
	}
}

func (w watcher) registrations(ctx context.Context, engine *pipeline.Engine[clusterRegistration]) error {
	kind := &v1alpha1.ClusterRegistration{}
	publicKey := func(registration clusterRegistration) []string { return []string{string(registration.Spec.PublicKey)} }
	if err := index(ctx, w, kind, byPublicKey, publicKey); err != nil {
		return err
	}
	ofMember := func(ctx context.Context, m member) []reconcile.Request {
		return w.listRequests(ctx, &v1alpha1.ClusterRegistrationList{}, client.MatchingFields{byPublicKey: string(m.Spec.PublicKey)})
	}
	ofMembersObject := func(ctx context.Context, object client.Object) []reconcile.Request {
		m := &v1alpha1.MemberCluster{}
		if object.GetLabels()[v1alpha1.LabelKind] != resources.KindMember {
			return nil
		}
		if w.GetCache().Get(ctx, utilities.OwnerOf(object), m, client.UnsafeDisableDeepCopy) != nil {
			return nil
		}
		return ofMember(ctx, m)
	}
	return w.controller(kind, w.workers, ofMembersObject, &corev1.Secret{}, &corev1.ConfigMap{}).
		Watches(&v1alpha1.MemberCluster{}, enqueue(ofMember), builder.WithPredicates(updated(ownerChanged))).
		Complete(engine)
}
