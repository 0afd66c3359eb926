//go:build e2e

package fleet_test

import (
	"context"
	"encoding/json"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/charttest"
	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/utilities/yamldoc"
)

// helmTemplate returns the objects that Helm itself renders for the release "baseline".
func helmTemplate(ctx context.Context, archive []byte) (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	stream := rig.Must(rig.Run(ctx, "", os.Getenv("TENON_E2E_HELM"), "template", "baseline", rig.TempFile(archive),
		"--namespace=shop", "--kube-version="+hub.Version, "--include-crds", "--no-hooks", "--set=greeting=welcome"))
	for _, document := range rig.Must(yamldoc.Split([]byte(stream))) {
		var encoded json.RawMessage
		Expect(yamldoc.DecodeKnownFields(document, &encoded)).To(Succeed())
		object := &unstructured.Unstructured{}
		Expect(object.UnmarshalJSON(encoded)).To(Succeed())
		object.SetNamespace("shop")
		objects = append(objects, object)
	}
	Expect(objects).To(HaveLen(3))
	return objects
}

func baselineSpecs() {
	It("installs, upgrades and removes a chart on a new tenant, whose namespace's users can't touch it", func(ctx context.Context) {
		registry := charttest.StartRegistry(hub.NodeIP)
		first, second := charttest.Shop().Archive("1.0.0"), charttest.Shop().Archive("1.1.0")
		registry.Push("1.0.0", first)
		registry.Push("1.1.0", second)
		login := create(ctx, hub, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, GenerateName: "registry-"},
			Data:       registry.PullSecret(),
		})
		DeferCleanup(hub.Remove, login)
		baseline := ready(ctx, create(ctx, hub, &v1alpha1.ClusterWork{
			ObjectMeta: metav1.ObjectMeta{Name: "baseline"},
			Spec: v1alpha1.ClusterWorkSpec{
				NamespaceSelector: metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
				WorkSpec: v1alpha1.WorkSpec{
					Manifests:       []runtime.RawExtension{manifest("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")},
					TargetNamespace: "shop",
					Helm: &v1alpha1.HelmChart{
						Chart:         registry.Chart(),
						Version:       "1.0.0",
						Values:        new(manifest("{greeting: welcome}")),
						PullSecretRef: &v1alpha1.LocalSecret{Name: login.Name},
					},
				},
			},
		}))
		DeferCleanup(hub.Remove, baseline)

		tenant := hub.NewTenant(ctx, namespace, "new", rig.Replicas(1), func(spec *v1alpha1.TenantControlPlaneSpec) {
			spec.Registration = &v1alpha1.Registration{}
		})
		tenant.WaitForReady(ctx)
		inside := tenant.AsCluster(ctx)
		expectAsHelmRenders := func(archive []byte) []*unstructured.Unstructured {
			GinkgoHelper()
			Eventually(ctx, func() int32 { return ready(ctx, baseline).Status.Healthy }).Should(BeEquivalentTo(1))
			objects := helmTemplate(ctx, archive)
			for _, want := range objects {
				installed := want.DeepCopy()
				Expect(inside.Get(ctx, client.ObjectKeyFromObject(want), installed)).To(Succeed())
				Expect(equality.Semantic.DeepDerivative(want.Object["spec"], installed.Object["spec"])).To(BeTrue(), "%v", installed)
				Expect([]any{installed.Object["data"]}).To(Equal([]any{want.Object["data"]}))
			}
			return objects
		}
		before := expectAsHelmRenders(first)
		Expect(rig.Run(ctx, "", "tenon", "status", "clusterwork/baseline")).To(And(
			HavePrefix("ClusterWork baseline is healthy."),
			ContainSubstring("Hooks that are not run: ConfigMap baseline-farewell [pre-delete]"),
			MatchRegexp(`(?m)^%s/new +1\.0\.0-\w+ +Healthy`, namespace),
		))

		By("giving a user every role that Tenon and Kubernetes have for a namespace")
		for _, role := range []string{"admin", "tenon-fleet-editor", "tenon-tenant-editor", "tenon-viewer"} {
			rig.Kubectl(ctx, "-n", namespace, "create", "rolebinding", role, "--clusterrole="+role, "--user=team")
		}
		asTeam := func(args ...string) (string, error) {
			return rig.Run(ctx, "", "kubectl", append(args, "--as=team", "-n", namespace)...)
		}
		Eventually(asTeam).WithArguments("get", "memberclusters", "--output=name").Should(HaveSuffix("/new"))
		for _, attempt := range [][]string{{"get"}, {"delete"}, {"patch", "--type=merge", `--patch={"spec": {"targetNamespace": "a"}}`}} {
			Expect(asTeam(append(attempt, "clusterwork", "baseline")...)).Error().To(MatchError(ContainSubstring("Forbidden")))
		}
		Expect(asTeam("get", "secrets", "--selector=tenon.dev/kind=ClusterWork", "--output=name")).To(BeEmpty())

		By("upgrading")
		hub.Edit(ctx, baseline, func() { baseline.Spec.Helm.Version = "1.1.0" })
		after := expectAsHelmRenders(second)
		Expect(exists(ctx, inside, before[2])).To(BeFalse(), "the old version's Basket should be pruned")

		By("removing all but the CRD and the Namespace")
		hub.Remove(ctx, baseline)
		hub.WaitForGone(ctx, baseline)
		for _, object := range after {
			Expect(exists(ctx, inside, object)).To(Equal(object.GetKind() == "CustomResourceDefinition"), object.GetName())
		}
	})
}
