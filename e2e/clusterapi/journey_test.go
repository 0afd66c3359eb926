//go:build e2e

package clusterapi

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/rig"
)

const (
	previousKubernetes = "v1.33.4"
	// endpointPort is a node port that no other suite uses.
	endpointPort = 30917
	release      = "v0.9.1"
)

// Each spec builds on those before it. The two Clusters start together, because most of a start is waiting.
var _ = Describe("Tenon as a control plane provider", Ordered, func() {
	var (
		namespace string
		// repository is a local repository of clusterctl, with the files of one release.
		repository string
		// plain comes from the release's cluster template, and gets its endpoint from Tenon.
		plain workloadCluster
		// classy comes from a ClusterClass, and gets its endpoint from its infrastructure.
		classy workloadCluster
	)
	tenon := func(ctx context.Context, args ...string) {
		GinkgoHelper()
		Expect(rig.Run(ctx, "", "tenon", append(args, "--namespace", namespace)...)).Error().To(Succeed())
	}

	BeforeAll(func(ctx context.Context) {
		repository = filepath.Join(GinkgoT().TempDir(), "control-plane-tenon", release)
		Expect(rig.Run(ctx, "", "../../hack/clusterctl-files.sh", repository, release, "registry.example.com/tenon:"+release)).
			Error().To(Succeed())

		namespace = management.NewNamespace(ctx)
		// Only Cluster API's managers can remove the finalizers, and they stop with the suite.
		DeferCleanup(func(ctx context.Context) {
			rig.Kubectl(ctx, "delete", "clusters", "--all", "--namespace", namespace, "--timeout=2m")
		})
		plain = newCluster(ctx, namespace, "plain", management.Version, []string{
			"INFRASTRUCTURE_CLUSTER_KIND=SandboxCluster", "INFRASTRUCTURE_MACHINE_TEMPLATE_KIND=SandboxMachineTemplate",
			"TENON_SERVICE_TYPE=ClusterIP", "TENON_REPLICAS=1", "POD_CIDR=10.77.0.0/16",
		}, "testdata/infrastructure.yaml", filepath.Join(repository, "cluster-template.yaml"))
		classy = newCluster(ctx, namespace, "classy", previousKubernetes,
			[]string{"ENDPOINT_HOST=" + management.NodeIP, "ENDPOINT_PORT=" + strconv.Itoa(endpointPort)}, "testdata/topology.yaml")
	})

	It("has release files that clusterctl accepts", func(ctx context.Context) {
		settings := filepath.Join(GinkgoT().TempDir(), "clusterctl.yaml")
		const format = "providers: [{name: tenon, type: ControlPlaneProvider, url: %q}]"
		content := fmt.Appendf(nil, format, filepath.Join(repository, "control-plane-components.yaml"))
		Expect(os.WriteFile(settings, content, 0o600)).To(Succeed())
		components := clusterctl(ctx, nil, "generate", "provider", "--config", settings, "--control-plane", "tenon")
		Expect(components).To(And(
			ContainSubstring("cluster.x-k8s.io/provider: control-plane-tenon"),
			ContainSubstring("image: registry.example.com/tenon:"+release),
		))
		Expect(rig.Run(ctx, components, "kubectl", "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--filename", "-")).
			To(ContainSubstring("tenoncontrolplanes.controlplane.cluster.x-k8s.io"))
	})

	It("makes a Cluster Available, whose Machine runs a pod", func(ctx context.Context) {
		node := plain.waitForNodes(ctx, 1, management.Version)[0]
		plain.waitUntilAvailable(ctx)
		plain.runPod(ctx, node)
		Expect(plain.Spec.ControlPlaneEndpoint.String()).To(Equal(plain.tenant(ctx).Status.ControlPlaneEndpoint))

		kubeconfig := rig.TempFile([]byte(clusterctl(ctx, nil, "get", "kubeconfig", "plain", "--namespace", namespace)))
		Expect(rig.Kubectl(ctx, "--kubeconfig", kubeconfig, "get", "pod", "on-"+node, "--output=jsonpath={.status.podIP}")).
			To(HavePrefix("10.77."))
		description := clusterctl(ctx, nil, "describe", "cluster", "plain", "--namespace", namespace)
		GinkgoWriter.Println(description)
		Expect(description).To(MatchRegexp(`TenonControlPlane.*/plain, \S+ +1/1 +1 +1 +1 +True +Available`))
	})

	It("does the same from a ClusterClass, and upgrades the control plane before the Machines", func(ctx context.Context) {
		classy.runPod(ctx, classy.waitForNodes(ctx, 1, previousKubernetes)[0])
		classy.waitUntilAvailable(ctx)
		Expect(classy.tenant(ctx)).To(And(
			HaveField("Status.ControlPlaneEndpoint", fmt.Sprintf("%s:%d", management.NodeIP, endpointPort)),
			HaveField("Spec.NetworkProfile.ClusterDomain", "classy.example"),
			HaveField("Spec.Admins.Groups", ConsistOf("platform")),
		))

		By("changing the class's template")
		template := &controlplanev1.TenonControlPlaneTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "hosted-2"}}
		template.Spec.Template.Spec.Tenant = &runtime.RawExtension{
			Raw: []byte(`{"controlPlane": {"service": {"serviceType": "NodePort"}}, "addons": {"kubeProxy": {}}}`),
		}
		Expect(management.Create(ctx, template)).To(Succeed())
		class := &clusterv1.ClusterClass{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "hosted"}}
		management.Edit(ctx, class, func() { class.Spec.ControlPlane.TemplateRef.Name = template.Name })
		Eventually(ctx, classy.tenant).Should(HaveField("Spec.Addons.KubeProxy", Not(BeNil())))

		By("raising the version")
		oldPods := record(ctx, &corev1.PodList{}, client.InNamespace(namespace), client.MatchingLabels{v1alpha1.LabelName: "classy-cp"})
		deployments := record(ctx, &clusterv1.MachineDeploymentList{}, classy.selection()...)
		management.Edit(ctx, classy.Cluster, func() { classy.Spec.Topology.Version = management.Version })
		oldPodStopped := firstRevision(ctx, oldPods, func(change watch.EventType, pod *corev1.Pod) bool {
			stopped := change == watch.Deleted || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
			return stopped && pod.Annotations[v1alpha1.AnnotationVersion] == previousKubernetes
		})
		machinesFollowed := firstRevision(ctx, deployments, func(_ watch.EventType, deployment *clusterv1.MachineDeployment) bool {
			return deployment.Spec.Template.Spec.Version == management.Version
		})
		Expect(oldPodStopped).To(BeNumerically("<", machinesFollowed))
		Expect(classy.client(ctx).Discovery().ServerVersion()).To(HaveField("GitVersion", management.Version))
		classy.waitForNodes(ctx, 1, management.Version)
		classy.waitUntilAvailable(ctx)
		Expect(classy.controlPlane(ctx).Status.Versions).
			To(ConsistOf(controlplanev1.VersionCount{Version: management.Version, Replicas: 1}))
	})

	It("joins a Machine during a CA rotation and another after it, while Cluster API stays connected", func(ctx context.Context) {
		publishedCAs := func() int {
			return len(rig.Must(kubeadm.ParseCertificates(management.Secret(ctx, namespace, "plain-ca").Data[corev1.TLSCertKey])))
		}
		clusters := record(ctx, &clusterv1.ClusterList{}, client.InNamespace(namespace), client.MatchingFields{"metadata.name": "plain"})
		oldLogin, oldMachine, failedBefore := plain.client(ctx), plain.machines(ctx)[0], probes(ctx, "error")

		tenon(ctx, "rotate", "plain-cp", "ca")
		Eventually(ctx, publishedCAs).Should(Equal(2))
		tenon(ctx, "rotate", "plain-cp", "ca", "--complete", "--wait=false")

		By("replacing the Machine, which is what the rotation waits for")
		workers := &clusterv1.MachineDeployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "plain-workers"}}
		management.Edit(ctx, workers, func() { workers.Spec.Rollout.After = metav1.Now() })
		Eventually(ctx, plain.machines).Should(ContainElement(And(
			HaveField("Name", Not(Equal(oldMachine.Name))), HaveField("Status.NodeRef.Name", Not(BeEmpty())))))
		management.WaitForGone(ctx, &oldMachine)
		Eventually(ctx, publishedCAs).Should(Equal(1))
		Eventually(ctx, func() []metav1.Condition { return plain.tenant(ctx).Status.Conditions }).
			ShouldNot(ContainElement(HaveField("Type", v1alpha1.ConditionRotating)))
		_, err := oldLogin.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		Expect(err).To(MatchError(apierrors.IsUnauthorized, "IsUnauthorized"))

		By("adding a Machine")
		succeededBefore := probes(ctx, "success")
		management.Edit(ctx, workers, func() { workers.Spec.Replicas = new(int32(2)) })
		for _, node := range plain.waitForNodes(ctx, 2, management.Version) {
			plain.runPod(ctx, node)
		}

		Eventually(ctx, probes).WithArguments("success").Should(BeNumerically(">", succeededBefore))
		// The retired CA's certificate is refused once, and that makes Cluster API read the new kubeconfig.
		failed := probes(ctx, "error") - failedBefore
		AddReportEntry("failed probes", failed)
		Expect(failed).To(BeNumerically("<=", 1))
		history := seen(clusters, func(watch.EventType, *clusterv1.Cluster) bool { return true })
		Expect(history).NotTo(BeEmpty())
		for _, version := range history {
			Expect(version.Status.Conditions).To(ContainElements(
				isTrue(clusterv1.ClusterRemoteConnectionProbeCondition), isTrue(clusterv1.ClusterControlPlaneAvailableCondition)))
		}
	})

	It("stops clusterctl move before it deletes anything, and works again once it is unpaused", func(ctx context.Context) {
		objects := func() string {
			const kinds = "clusters,clusterclasses,tenoncontrolplanes,tenantcontrolplanes,machines,sandboxmachines"
			const fields = "--output=custom-columns=NAME:.metadata.name,UID:.metadata.uid,DELETED:.metadata.deletionTimestamp"
			return rig.Kubectl(ctx, "get", kinds, "--namespace", namespace, fields)
		}
		before, output := objects(), gbytes.NewBuffer()
		// clusterctl waits for minutes before it gives up, so the spec interrupts it. It never gets as far as writing to the target.
		running, interrupt := context.WithCancel(ctx)
		defer interrupt()
		move := clusterctlCommand(running, nil, "move", "--namespace", namespace, "--to-kubeconfig", os.Getenv("KUBECONFIG"), "-v", "5")
		move.Stderr = output
		Expect(move.Start()).To(Succeed())
		Eventually(ctx, output).Should(gbytes.Say(`(?s)Move blocked by .*block-move.*resource is not ready to move: .*TenonControlPlane`))
		interrupt()
		Expect(move.Wait()).To(MatchError(ContainSubstring("killed")))
		Expect(objects()).To(Equal(before))

		controlPlane := plain.controlPlane(ctx)
		management.WaitForCondition(ctx, controlPlane, v1alpha1.ConditionPaused)
		rig.Kubectl(ctx, "scale", "tenoncontrolplane", "plain", "--namespace", namespace, "--replicas=2")
		management.WaitForCondition(ctx, controlPlane, v1alpha1.ConditionPaused)
		Expect(plain.tenant(ctx).Replicas()).To(BeEquivalentTo(1))

		By("unpausing, as the guide says")
		for _, name := range []string{"plain", "classy"} {
			rig.Kubectl(ctx, "patch", "cluster", name, "--namespace", namespace, "--type=merge", `--patch={"spec": {"paused": false}}`)
		}
		rig.Kubectl(ctx, "annotate", "clusterclasses", "--all", "--namespace", namespace, "cluster.x-k8s.io/paused-")
		Eventually(ctx, plain.controlPlane).Should(HaveField("Status.ReadyReplicas", BeEquivalentTo(2)))
	})

	It("deletes the Machines, then the tenant, then the infrastructure, and leaves nothing", func(ctx context.Context) {
		infrastructure := &unstructured.UnstructuredList{}
		infrastructure.SetGroupVersionKind(infrastructureObject("SandboxClusterList").GroupVersionKind())
		type history struct{ machines, tenant *recording }
		histories := map[workloadCluster]history{}
		for _, c := range []workloadCluster{plain, classy} {
			histories[c] = history{
				record(ctx, &clusterv1.MachineList{}, c.selection()...), record(ctx, &v1alpha1.TenantControlPlaneList{}, c.selection()...),
			}
		}
		plainInfrastructure := record(ctx, infrastructure, plain.selection()...)
		machineCounts := map[workloadCluster]int{plain: len(plain.machines(ctx)), classy: len(classy.machines(ctx))}

		Expect(management.Delete(ctx, plain.Cluster)).To(Succeed())
		// The garbage collector then deletes the control plane at once, without waiting for the Machines.
		Expect(management.Delete(ctx, classy.Cluster, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(Succeed())
		for c, h := range histories {
			management.WaitForGone(ctx, c.Cluster)
			gone := seen(h.machines, isGone[*clusterv1.Machine])
			Expect(gone).To(HaveLen(machineCounts[c]))
			lastMachineGone := rig.Must(strconv.Atoi(gone[len(gone)-1].ResourceVersion))
			Expect(lastMachineGone).To(BeNumerically("<", firstRevision(ctx, h.tenant, isDeleting[*v1alpha1.TenantControlPlane])), c.Name)
		}
		Expect(firstRevision(ctx, histories[plain].tenant, isGone[*v1alpha1.TenantControlPlane])).
			To(BeNumerically("<", firstRevision(ctx, plainInfrastructure, isGone[*unstructured.Unstructured])))

		Eventually(ctx, func() string {
			const kinds = "tenoncontrolplanes,tenantcontrolplanes,machinedeployments,sandboxclusters,secrets,services,deployments,pods"
			return rig.Kubectl(ctx, "get", kinds, "--namespace", namespace, "--output=name")
		}).Should(BeEmpty())
		Expect(rig.Run(ctx, "", "tenon", "datastore", "list")).NotTo(ContainSubstring(namespace), "no data should be retained")
	})
})

func isTrue(condition string) OmegaMatcher {
	return And(HaveField("Type", condition), HaveField("Status", metav1.ConditionTrue))
}

// probes returns how many of the core provider's probes of the Cluster "plain" have had this result.
func probes(ctx context.Context, result string) int {
	GinkgoHelper()
	series := regexp.MustCompile(`capi_cluster_cache_healthchecks_total\{cluster_name="plain",.*status="` + result + `"\} (\d+)`)
	found := series.FindStringSubmatch(rig.Must(fetch(ctx, coreMetrics)))
	if found == nil {
		return 0
	}
	return rig.Must(strconv.Atoi(found[1]))
}
