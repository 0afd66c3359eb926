package datastore

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

// NetworkPolicy is the handler of the policy that lets only Tenon's own pods reach a managed etcd.
// Anyone who can create a pod can give it these labels, so certificates remain the check of who a client is.
func NetworkPolicy() pipeline.Resource[dataStore, pipeline.None] {
	return &pipeline.Object[dataStore, *networkingv1.NetworkPolicy, pipeline.None]{
		Base:   pipeline.Named("network-policy"),
		Wanted: func(pass *pass) bool { return isManaged(pass) && !pass.Owner.Spec.Managed.DisableNetworkPolicy },
		Render: func(pass *pass) (*networkingv1.NetworkPolicy, error) {
			members := metav1.LabelSelector{MatchLabels: pass.LabelsOf(resourceMembers)}
			return &networkingv1.NetworkPolicy{Spec: networkingv1.NetworkPolicySpec{
				PodSelector: members,
				PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
				Ingress: []networkingv1.NetworkPolicyIngressRule{
					{Ports: policyPort(peerPort), From: []networkingv1.NetworkPolicyPeer{{PodSelector: &members}}},
					{Ports: policyPort(storeaccess.ClientPort), From: clients()},
					// Tenon can't know where Prometheus runs. This port serves only metrics and health checks.
					{Ports: policyPort(metricsPort)},
				},
			}}, nil
		},
	}
}

// clients selects the pods that use etcd's client port. It ignores spec.namespaceSelector, because a tenant whose namespace
// stops matching that keeps its running pods.
func clients() []networkingv1.NetworkPolicyPeer {
	everyNamespace := &metav1.LabelSelector{}
	operator := &metav1.LabelSelector{MatchLabels: map[string]string{
		"app.kubernetes.io/name": "tenon", "app.kubernetes.io/component": "manager",
	}}
	controlPlanesAndBackups := &metav1.LabelSelector{
		MatchLabels: map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelKind: resources.KindTenant},
		MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: v1alpha1.LabelResource, Operator: metav1.LabelSelectorOpIn, Values: []string{resources.ResourceDeployment, "backup"}},
		},
	}
	// The command tenon creates relay pods, so they lack the operator's other labels.
	relays := &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelResource: "relay"}}
	return []networkingv1.NetworkPolicyPeer{
		{PodSelector: operator},
		{NamespaceSelector: everyNamespace, PodSelector: controlPlanesAndBackups},
		{NamespaceSelector: everyNamespace, PodSelector: relays},
	}
}

func policyPort(number int32) []networkingv1.NetworkPolicyPort {
	return []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(number))}}
}
