package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
)

const (
	controlPlanesCRD = "tenoncontrolplanes.controlplane.cluster.x-k8s.io"
	clustersCRD      = "clusters.cluster.x-k8s.io"
)

func crdNamed(name string) *unstructured.Unstructured {
	return byName("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name)
}

var _ = Describe("The CRDs of a TenonControlPlane and of its Cluster", func() {
	It("can both be installed while the operator runs", func(ctx context.Context) {
		useOwnCluster(ctx)
		w := newWorldIn(ctx, v1alpha1.DefaultNamespace)
		install(ctx)
		remove(ctx, crdNamed(controlPlanesCRD))
		Eventually(ctx, lookUp).WithArguments(crdNamed(controlPlanesCRD)).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		w.runInstalledManager()
		w.tenant(ctx, "plain").becomes(ctx, reconciled)

		install(ctx)
		Eventually(ctx, cluster.List).WithArguments(&controlplanev1.TenonControlPlaneList{}).Should(Succeed())
		c := w.clusterWithoutObjects("demo")
		c.addControlPlane(ctx, "demo")
		c.becomes(ctx, "ClusterAPIMissing")

		installClusterAPI(ctx)
		c.createCluster(ctx)
		c.becomes(ctx, reconciled)

		By("watching the Cluster from then on")
		c.editCluster(ctx, func(spec *clusterv1.ClusterSpec) { spec.Paused = new(true) })
		Eventually(ctx, c.condition).WithArguments(v1alpha1.ConditionPaused).Should(HaveField("Status", metav1.ConditionTrue))
		Eventually(ctx, tryDeleting).WithArguments(crdNamed(controlPlanesCRD)).Should(beRefused("tenon uninstall"))
	})
})

var _ = Describe("Deleting the CRD of a TenonControlPlane or of its Cluster, with no guard in place,", func() {
	BeforeEach(func(ctx context.Context) {
		useOwnCluster(ctx)
		installClusterAPI(ctx)
	})
	leavesTenant := func(ctx context.Context, c *clusterFixture, crd string, deleted client.Object) {
		GinkgoHelper()
		remove(ctx, crdNamed(crd))
		Eventually(ctx, func() *metav1.Time { return read(ctx, deleted).GetDeletionTimestamp() }).ShouldNot(BeNil())
		cachedReads.invalidate("")
		c.delete(ctx)
		Expect(read(ctx, c.hosted.object).GetDeletionTimestamp()).To(BeNil())
	}

	It("leaves the tenant", func(ctx context.Context) {
		w := newWorld(ctx)
		first, second := w.workloadCluster(ctx, "first").starts(ctx), w.workloadCluster(ctx, "second").starts(ctx)
		leavesTenant(ctx, first, clustersCRD, first.cluster)

		forceDelete(ctx, first.cluster)
		forceDelete(ctx, second.cluster)
		Eventually(ctx, lookUp).WithArguments(crdNamed(clustersCRD)).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
		installClusterAPI(ctx)
		second.createCluster(ctx)
		leavesTenant(ctx, second, controlPlanesCRD, second.object)
	})
})
