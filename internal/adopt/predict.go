package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// kindsWithNewNames are the kinds of which Tenon makes objects that Kamaji doesn't have.
var kindsWithNewNames = []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}, &policyv1.PodDisruptionBudget{}}

// checkPlan runs the operator's own handlers on the tenant, and refuses whatever would stall it.
// The plan is for a stand-in with another name and no node port, because Kamaji still has the real ones.
func (t *Takeover) checkPlan(ctx context.Context, i *Inspection) error {
	planner, err := t.Planner(ctx)
	if err != nil {
		return err
	}
	if err := t.Cluster.Create(ctx, i.Tenant.DeepCopy(), client.DryRunAll); err != nil {
		status, isStatus := errors.AsType[*apierrors.StatusError](err)
		if !isStatus || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
			return fmt.Errorf("checking Tenon's tenant: %w", err)
		}
		for _, cause := range status.ErrStatus.Details.Causes {
			i.refuse(strings.TrimPrefix(cause.Field, "spec."), "Tenon's API refuses it: %s", cause.Message)
		}
		return nil
	}

	standIn, store := i.Tenant.DeepCopy(), i.DataStore.DeepCopy()
	standIn.Name = "plan-" + utilities.RandomHex(4)
	if service := &standIn.Spec.ControlPlane.Service; service.ServiceType == corev1.ServiceTypeNodePort {
		service.ServiceType = corev1.ServiceTypeClusterIP
	}
	store.Spec.Closed, store.Spec.Draining = false, false
	planned, err := planner.PlanNew(ctx, standIn, store)
	if err != nil {
		return err
	}
	withRealName := strings.NewReplacer(standIn.Name, t.Name).Replace
	for _, step := range planned.Steps {
		if step.Stalls {
			i.refuse("spec", "Tenon's tenant would stall (%s): %s", step.Reason, withRealName(step.Message))
		}
		for _, write := range step.Writes {
			if err := t.checkNameFree(ctx, i, withRealName(write.Object)); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNameFree refuses an object, given as in "Secret demo-ca", that exists and that Kamaji would not hand over.
func (t *Takeover) checkNameFree(ctx context.Context, i *Inspection, described string) error {
	kind, name, _ := strings.Cut(described, " ")
	index := slices.IndexFunc(kindsWithNewNames, func(object client.Object) bool { return kube.KindOf(object) == kind })
	if index < 0 {
		return nil
	}
	existing := kube.Empty(kindsWithNewNames[index])
	found, err := kube.Find(ctx, t.Cluster, t.Cluster.Key(name), existing)
	if found && !metav1.IsControlledBy(existing, &i.original.ObjectMeta) {
		i.refuse(described, "Tenon needs this name for an object of its own. Rename or delete the object.")
	}
	return err
}

// checkNetworkPolicies refuses a policy that lets clients reach Kamaji's pods, but not Tenon's. The kubelet's probes would
// pass all the same, so the Service would be switched to pods that nobody can reach.
func (t *Takeover) checkNetworkPolicies(ctx context.Context, i *Inspection) error {
	var policies networkingv1.NetworkPolicyList
	if err := t.Cluster.List(ctx, &policies, client.InNamespace(t.Cluster.Namespace)); err != nil {
		return fmt.Errorf("listing the NetworkPolicies: %w", err)
	}
	ownLabels := t.labelsOf(resources.ResourceDeployment)
	tenonLabels := labels.Merge(i.Tenant.Spec.ControlPlane.Deployment.PodAdditionalMetadata.Labels, ownLabels)
	var forKamajiOnly []string
	for _, policy := range policies.Items {
		selector, err := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if err != nil {
			return fmt.Errorf("reading NetworkPolicy %s: %w", policy.Name, err)
		}
		selectsKamaji := selector.Matches(labels.Set(i.objects.Deployment.Spec.Template.Labels))
		selectsTenon := selector.Matches(tenonLabels)
		missesPort := namesPort(policy, i.Tenant.Spec.NetworkProfile.Port) && !namesPort(policy, resources.APIServerPort)
		switch {
		case selectsTenon && !selectsKamaji && opensAPIPort(policy):
			return nil // The user has prepared for the takeover.
		case selectsKamaji && (!selectsTenon || missesPort):
			forKamajiOnly = append(forKamajiOnly, policy.Name)
		}
	}
	for _, name := range forKamajiOnly {
		i.refuse("NetworkPolicy "+name, "It is written for Kamaji's pods. Add a policy for Tenon's, "+
			"which have the labels %s, and listen on port %d.", ownLabels, resources.APIServerPort)
	}
	return nil
}

func opensAPIPort(policy networkingv1.NetworkPolicy) bool {
	opensEveryPort := func(rule networkingv1.NetworkPolicyIngressRule) bool { return len(rule.Ports) == 0 }
	return namesPort(policy, resources.APIServerPort) || slices.ContainsFunc(policy.Spec.Ingress, opensEveryPort)
}

func namesPort(policy networkingv1.NetworkPolicy, number int32) bool {
	return slices.ContainsFunc(policy.Spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
		return slices.ContainsFunc(rule.Ports, func(port networkingv1.NetworkPolicyPort) bool {
			return port.Port != nil && port.Port.IntVal == number
		})
	})
}
