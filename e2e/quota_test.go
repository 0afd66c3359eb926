//go:build e2e

package e2e

import (
	"context"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

// fillAndEmpty takes a tenant to its quota, and back by deleting objects that have a finalizer.
func fillAndEmpty(ctx context.Context, tenant *rig.Tenant) {
	configMaps := tenant.Client(ctx).CoreV1().ConfigMaps(metav1.NamespaceDefault)
	var names []string
	createLarge := func() error {
		large := &corev1.ConfigMap{Data: map[string]string{"data": strings.Repeat("x", 1000<<10)}}
		large.GenerateName, large.Finalizers = "large-", []string{"example.com/keep"}
		created, err := configMaps.Create(ctx, large, metav1.CreateOptions{})
		if err == nil {
			names = append(names, created.Name)
		}
		return err
	}
	isFull := func() bool {
		Expect(cluster.Get(ctx, client.ObjectKeyFromObject(tenant), tenant.TenantControlPlane)).To(Succeed())
		return meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionStorageFull)
	}

	By("filling the tenant's quota")
	Eventually(ctx, createLarge).WithPolling(0).Should(MatchError(ContainSubstring("this cluster's storage is full")))
	Eventually(ctx, isFull).Should(BeTrue())
	Expect(tenant.Status.Data.Size.Value()).To(BeNumerically("~", tenant.Spec.Storage.Quota.Value(), 2<<20))

	By("deleting while it is full")
	for _, name := range names[:3] {
		Expect(configMaps.Delete(ctx, name, metav1.DeleteOptions{})).To(Succeed())
		rig.Must(configMaps.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{}))
	}
	Expect(createLarge()).To(Succeed())
	Eventually(ctx, isFull).Should(BeFalse())
}
