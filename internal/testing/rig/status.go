//go:build e2e

package rig

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// Owner is one of Tenon's custom resources.
type Owner interface {
	client.Object
	Report() *v1alpha1.Report
}

// WaitForCondition waits until a condition is True for the owner's current generation. If reasons are given, the
// condition must have one of them. It updates owner to the version that satisfied the wait.
func (c *Cluster) WaitForCondition(ctx context.Context, owner Owner, conditionType string, reasons ...string) (found metav1.Condition) {
	GinkgoHelper()
	c.waitUntil(ctx, owner, func(g Gomega) {
		found = expectTrue(g, owner, conditionType)
		if len(reasons) > 0 {
			g.Expect(found.Reason).To(BeElementOf(reasons))
		}
	})
	return found
}

// WaitForReady waits until the owner is Ready, and neither Reconciling nor Paused. Ready alone isn't enough, because it
// stays True during a rollout.
func (c *Cluster) WaitForReady(ctx context.Context, owner Owner) {
	GinkgoHelper()
	c.waitUntil(ctx, owner, func(g Gomega) {
		expectTrue(g, owner, v1alpha1.ConditionReady)
		for _, abnormal := range []string{v1alpha1.ConditionReconciling, v1alpha1.ConditionPaused} {
			g.Expect(meta.IsStatusConditionTrue(owner.Report().Conditions, abnormal)).To(BeFalse(), "it is still %s", abnormal)
		}
	})
}

func (c *Cluster) waitUntil(ctx context.Context, owner Owner, check func(Gomega)) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		g.Expect(c.Read(ctx, owner)).To(Succeed())
		check(g)
	}).Should(Succeed(), func() string { return describe(owner) })
}

func expectTrue(g Gomega, owner Owner, conditionType string) metav1.Condition {
	condition := meta.FindStatusCondition(owner.Report().Conditions, conditionType)
	g.Expect(condition).To(HaveValue(And(
		HaveField("Status", metav1.ConditionTrue),
		HaveField("ObservedGeneration", owner.GetGeneration()),
	)), "waiting for %s of %s, which is %v", conditionType, client.ObjectKeyFromObject(owner), condition)
	return *condition
}

func describe(owner Owner) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%T %s\n", owner, client.ObjectKeyFromObject(owner))
	for _, condition := range owner.Report().Conditions {
		fmt.Fprintf(&text, "  %s=%s %s: %s\n", condition.Type, condition.Status, condition.Reason, condition.Message)
	}
	for _, row := range owner.Report().Resources {
		if row.Message != "" && row.State != v1alpha1.StateBlocked {
			fmt.Fprintf(&text, "  %s is %s, %s: %s\n", row.Name, row.State, row.Reason, row.Message)
		}
	}
	return text.String()
}

// ReportFailure does nothing unless the spec has failed. Then it prints the status of every owner that isn't Ready or
// is still Reconciling. Call it from JustAfterEach, which runs before the clean-up deletes those owners.
func (c *Cluster) ReportFailure(ctx context.Context) {
	if !CurrentSpecReport().Failed() {
		return
	}
	lists := []client.ObjectList{
		&v1alpha1.TenantControlPlaneList{},
		&v1alpha1.DataStoreList{},
		&v1alpha1.MemberClusterList{},
		&v1alpha1.WorkList{},
		&v1alpha1.ClusterWorkList{},
		&v1alpha1.TenantPoolList{},
		&v1alpha1.TenantClaimList{},
	}
	for _, list := range lists {
		Expect(c.List(ctx, list)).To(Succeed())
		for _, item := range Must(meta.ExtractList(list)) {
			owner := item.(Owner)
			ready := meta.IsStatusConditionTrue(owner.Report().Conditions, v1alpha1.ConditionReady)
			reconciling := meta.IsStatusConditionTrue(owner.Report().Conditions, v1alpha1.ConditionReconciling)
			if !ready || reconciling {
				GinkgoWriter.Print(describe(owner))
			}
		}
	}
}

// childKinds are the kinds that the operator writes, plus the Pods of its workloads.
var childKinds = []schema.GroupVersionKind{
	{Version: "v1", Kind: "Secret"},
	{Version: "v1", Kind: "ConfigMap"},
	{Version: "v1", Kind: "Service"},
	{Version: "v1", Kind: "Pod"},
	{Group: "apps", Version: "v1", Kind: "Deployment"},
	{Group: "apps", Version: "v1", Kind: "StatefulSet"},
	{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"},
}

// Children lists the metadata of the objects that Tenon manages.
func (c *Cluster) Children(ctx context.Context, selection ...client.ListOption) (children []metav1.PartialObjectMetadata) {
	GinkgoHelper()
	for _, kind := range childKinds {
		for _, object := range c.metadata(ctx, kind, selection...) {
			if object.Labels[v1alpha1.LabelManagedBy] == v1alpha1.ManagedBy {
				children = append(children, object)
			}
		}
	}
	return children
}

// ResourceVersions returns the resourceVersion of every tenant, DataStore and child, keyed by kind, namespace and name.
func (c *Cluster) ResourceVersions(ctx context.Context) map[string]string {
	GinkgoHelper()
	objects := c.Children(ctx)
	for _, kind := range []string{"TenantControlPlane", "DataStore"} {
		objects = append(objects, c.metadata(ctx, v1alpha1.GroupVersion.WithKind(kind))...)
	}
	versions := map[string]string{}
	for _, object := range objects {
		versions[object.Kind+" "+client.ObjectKeyFromObject(&object).String()] = object.ResourceVersion
	}
	return versions
}

func (c *Cluster) metadata(
	ctx context.Context, kind schema.GroupVersionKind, selection ...client.ListOption,
) []metav1.PartialObjectMetadata {
	GinkgoHelper()
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	Expect(c.List(ctx, &list, selection...)).To(Succeed())
	for i := range list.Items {
		list.Items[i].SetGroupVersionKind(kind)
	}
	return list.Items
}
