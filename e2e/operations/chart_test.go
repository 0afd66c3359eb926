//go:build e2e

package operations

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/testing/rig"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

const (
	chart  = "../../config/chart"
	mirror = "mirror.test/k8s"
)

// chartSpecs follow one installation through its life, so each builds on those before it.
func chartSpecs() {
	var (
		traffic *rig.Traffic
		marker  rig.Marker
		pods    map[types.UID]int32
		first   string
		ca      map[string][]byte
	)
	helm := func(ctx context.Context, args ...string) string {
		GinkgoHelper()
		return run(ctx, os.Getenv("TENON_E2E_HELM"), append(args, "--namespace", v1alpha1.DefaultNamespace)...)
	}
	operator := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "tenon"}}
	expectPickedUp := func(ctx context.Context) {
		GinkgoHelper()
		tenant.Tenon(ctx, "rotate", v1alpha1.ResourceAdminKubeconfig)
		Expect(tenant.Secret(ctx, v1alpha1.ResourceCA).Data).To(Equal(ca))
		Expect(tenant.Pods(ctx)).To(ConsistOf(HaveField("UID", BeKeyOf(pods))))
		tenant.WaitForMarkers(ctx, marker)
	}

	It("has the objects of the kustomize base, but for the namespace", func(ctx context.Context) {
		objectsIn := func(stream string) (objects []string) {
			for _, manifest := range rig.Must(work.ParseSource([]byte(stream), "", &yamlsize.Budget{})) {
				text := strings.Replace(string(manifest.Object), `,"helm.sh/resource-policy":"keep"`, "", 1)
				if !strings.Contains(text, `"kind":"Namespace"`) {
					objects = append(objects, utilities.Checksum(text)+text[:min(len(text), 200)])
				}
			}
			Expect(objects).NotTo(BeEmpty())
			return objects
		}
		Expect(objectsIn(helm(ctx, "template", "tenon", chart))).To(ConsistOf(objectsIn(run(ctx, "kubectl", "kustomize", "../../config"))))
		const allMonitoring = "monitoring.serviceMonitor=true,monitoring.prometheusRule=true,monitoring.dashboards=true"
		Expect(helm(ctx, "template", "tenon", chart, "--set", allMonitoring)).To(And(
			ContainSubstring("honorLabels: true"),
			ContainSubstring("alert: TenonOperatorDown"),
			ContainSubstring("tenon-fleet.json"),
			ContainSubstring(`grafana_dashboard: "1"`),
		))
	})

	It("takes over from kubectl, whose deletion of the manifests leaves the tenant serving", func(ctx context.Context) {
		Expect(cluster.Read(ctx, operator)).To(Succeed())
		first, marker, pods = operator.Spec.Template.Spec.Containers[0].Image, tenant.WriteMarker(ctx), rig.Restarts(tenant.Pods(ctx))
		ca, traffic = tenant.Secret(ctx, v1alpha1.ResourceCA).Data, tenant.StartTraffic(ctx)
		deleteManifests(ctx, "tenants")
		deleteManifests(ctx, "tenants")
		rig.Must(rig.Run(ctx, run(ctx, "tenon", "install", "--image", first), "kubectl", "apply", "--filename=-"))

		helm(ctx, "install", "tenon", chart, "--take-ownership", "--force-conflicts", "--wait",
			"--set", "image="+first+",monitoring.dashboards=true")
		expectPickedUp(ctx)
		traffic.ExpectNoFailure()
	})

	It("upgrades to a build with another pod template, which restarts no tenant until the rollout", func(ctx context.Context) {
		traffic = tenant.StartTraffic(ctx)
		const next = "localhost/tenon:next"
		rig.ImportOperator(ctx, next, os.Getenv("TENON_E2E_NEXT"))
		crd := "customresourcedefinition/works.tenon.dev"
		run(ctx, "kubectl", "patch", crd, "--type=json", "--field-manager=helm",
			`--patch=[{"op": "remove", "path": "/spec/names/categories"}]`)

		helm(ctx, "upgrade", "tenon", chart, "--force-conflicts", "--wait", "--set", "image="+next)
		Expect(run(ctx, "kubectl", "get", crd, "--output=jsonpath={.spec.names.categories}")).To(Equal(`["tenon"]`))
		cluster.WaitForCondition(ctx, tenant.TenantControlPlane, v1alpha1.ConditionUpdatePending)
		tenant.WaitForReady(ctx)
		Expect(run(ctx, "tenon", "rollout", "-A", "--dry-run")).To(ContainSubstring(tenant.Name + " would roll"))
		Expect(rig.Restarts(tenant.Pods(ctx))).To(Equal(pods))

		Expect(tenant.Tenon(ctx, "rollout")).To(HaveSuffix(tenant.Name + " rolled"))
		tenant.WaitForReady(ctx)
		Expect(tenant.Pods(ctx)[0].Spec.Containers).To(ContainElement(HaveField("Args", ContainElement("--goaway-chance=0.002"))))
		traffic.ExpectNoFailure()
	})

	It("runs a tenant with every addon from a mirror alone", func(ctx context.Context) {
		node := tenant.Join(ctx)
		var move strings.Builder
		for line := range strings.Lines(run(ctx, "tenon", "images", "--mirror", mirror)) {
			names := strings.Fields(line)
			fmt.Fprintf(&move, "if ctr -n k8s.io images tag %s %s; then ctr -n k8s.io images rm %[1]s; fi\n", names[0], names[1])
		}
		run(ctx, "sh", "-ec", move.String())
		node.Shell(ctx, move.String())

		helm(ctx, "upgrade", "tenon", chart, "--force-conflicts", "--wait", "--set", "image="+first+",mirror="+mirror)
		cluster.WaitForCondition(ctx, tenant.TenantControlPlane, v1alpha1.ConditionUpdatePending)
		Eventually(ctx, func(g Gomega) {
			members := cluster.Pods(ctx, v1alpha1.DefaultNamespace, client.MatchingLabels{v1alpha1.LabelName: v1alpha1.DefaultDataStore})
			g.Expect(members).To(And(HaveLen(3), HaveEach(fromMirror())))
		}).Should(Succeed())
		tenant.Tenon(ctx, "rollout")
		tenant.WaitForReady(ctx)
		Expect(tenant.Pods(ctx)).To(HaveEach(fromMirror()))
		Eventually(ctx, func() []corev1.Pod {
			return rig.Must(tenant.Client(ctx).CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{})).Items
		}).Should(And(HaveLen(4), HaveEach(fromMirror())))
	})

	It("uninstalls, and no other way of removing an operator deletes a tenant or its data", func(ctx context.Context) {
		// For a JoinToken, the operator creates more namespaces. The token stays, so that `tenon uninstall` has to remove it.
		token := &v1alpha1.JoinToken{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "unused"}}
		Expect(cluster.Create(ctx, token)).To(Succeed())
		agentsNamespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.AgentsNamespace}}
		Eventually(ctx, cluster.Read).WithArguments(agentsNamespace).Should(Succeed())
		traffic, pods = tenant.StartTraffic(ctx), rig.Restarts(tenant.Pods(ctx))
		helm(ctx, "uninstall", "tenon", "--wait")
		cluster.WaitForGone(ctx, operator)
		expectUsualDeletionsRefused(ctx)
		traffic.ExpectNoFailure()
		emptyOperatorNamespace(ctx)
		tenant.WaitForMarkers(ctx, marker)

		helm(ctx, "install", "tenon", chart, "--wait", "--set", "image="+first+",mirror="+mirror)
		expectPickedUp(ctx)
	})

	It("prunes nothing from the members of a hub, and at last goes without a trace", func(ctx context.Context) {
		clearAwayEarlierSuites(ctx)
		expectEtcdOutlastsForegroundDeletion(ctx)
		tenant.Delete(ctx)
		hub := newHubOfItself(ctx)
		deleteManifests(ctx, "members and Works")
		helm(ctx, "upgrade", "tenon", chart, "--wait", "--reuse-values")
		hub.expectNothingPruned(ctx)

		Expect(rig.Run(ctx, "", "tenon", "uninstall")).Error().To(MatchError(ContainSubstring("Works: default/" + hub.work.Name)))
		hub.remove(ctx)
		Expect(run(ctx, "tenon", "uninstall")).To(ContainSubstring("deleted Namespace " + v1alpha1.DefaultNamespace))
		Expect(helm(ctx, "list", "--short")).To(BeEmpty())
		Eventually(ctx, tracesOfTenon).Should(BeEmpty())
	})
}

// fromMirror matches a ready pod whose upstream images all come from the mirror.
func fromMirror() OmegaMatcher {
	containers := func(pod corev1.Pod) []corev1.Container {
		runsTenonsImage := func(container corev1.Container) bool {
			return container.Name == "tenon-storage-proxy" || container.Name == "konnectivity-gate"
		}
		return slices.DeleteFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), runsTenonsImage)
	}
	return And(Satisfy(rig.Serves), WithTransform(containers, HaveEach(HaveField("Image", HavePrefix(mirror+"/")))))
}
