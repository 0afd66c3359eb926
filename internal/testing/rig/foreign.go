//go:build e2e

package rig

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// JoinForeign is like Join, for a tenant that another operator runs. `tenon sandbox join` knows only Tenon's tenants,
// so it is given a paused one that has a copy of this tenant's admin kubeconfig.
func (t *Tenant) JoinForeign(ctx context.Context) *Node {
	GinkgoHelper()
	alias := t.cluster.ExistingTenant(t.Namespace, t.Name+"-alias")
	alias.Annotations, alias.Spec.Kubernetes.Version = map[string]string{v1alpha1.AnnotationPaused: "true"}, t.cluster.Version
	Expect(t.cluster.Create(ctx, alias.TenantControlPlane)).To(Succeed())
	defer t.cluster.Remove(ctx, alias.TenantControlPlane)
	t.cluster.WaitForCondition(ctx, alias.TenantControlPlane, v1alpha1.ConditionPaused)
	alias.Status.Version, alias.Status.ObservedGeneration = t.cluster.Version, alias.Generation
	available := metav1.Condition{Type: v1alpha1.ConditionAvailable, Status: metav1.ConditionTrue, Reason: "Serving"}
	meta.SetStatusCondition(&alias.Status.Conditions, available)
	Expect(t.cluster.Status().Update(ctx, alias.TenantControlPlane)).To(Succeed())

	const handler = v1alpha1.ResourceAdminKubeconfig
	kubeconfig := &corev1.Secret{Data: t.Secret(ctx, handler).Data, ObjectMeta: metav1.ObjectMeta{
		Namespace: t.Namespace, Name: alias.SecretName(handler),
		Labels: utilities.HandlerLabels(resources.KindTenant, alias.Name, handler),
	}}
	Expect(t.cluster.Create(ctx, kubeconfig)).To(Succeed())
	defer t.cluster.Remove(ctx, kubeconfig)

	node := alias.Join(ctx)
	node.tenant = t
	return node
}
