//go:build e2e

package clusterapi

import (
	"context"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

// clusterctlCommand prepares a run of clusterctl that reads none of the user's settings, and doesn't look for a newer release.
func clusterctlCommand(ctx context.Context, variables []string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(programs, "clusterctl"), args...)
	home := GinkgoT().TempDir()
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "CLUSTERCTL_DISABLE_VERSIONCHECK=true")
	cmd.Env = append(cmd.Env, variables...)
	cmd.Stderr = GinkgoWriter
	return cmd
}

func clusterctl(ctx context.Context, variables []string, args ...string) string {
	GinkgoHelper()
	return string(rig.Must(clusterctlCommand(ctx, variables, args...).Output()))
}

func fetch(ctx context.Context, url string) (string, error) {
	answer, err := http.DefaultClient.Do(rig.Must(http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)))
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	return string(body), err
}

// workloadCluster is a Cluster, as it was last read.
type workloadCluster struct{ *clusterv1.Cluster }

// newCluster applies the templates, with clusterctl filling in their variables.
func newCluster(ctx context.Context, namespace, name, version string, variables []string, templates ...string) workloadCluster {
	GinkgoHelper()
	for _, template := range templates {
		manifests := clusterctl(ctx, variables, "generate", "cluster", name, "--from", template,
			"--target-namespace", namespace, "--kubernetes-version", version, "--worker-machine-count", "1")
		Expect(rig.Run(ctx, manifests, "kubectl", "apply", "--filename", "-")).Error().To(Succeed())
	}
	return workloadCluster{&clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}}
}

func (c workloadCluster) waitUntilAvailable(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		g.Expect(management.Read(ctx, c.Cluster)).To(Succeed())
		g.Expect(meta.FindStatusCondition(c.Status.Conditions, clusterv1.AvailableCondition)).
			To(HaveValue(And(HaveField("Status", metav1.ConditionTrue), HaveField("ObservedGeneration", c.Generation))))
	}).Should(Succeed())
}

func (c workloadCluster) controlPlane(ctx context.Context) *controlplanev1.TenonControlPlane {
	GinkgoHelper()
	Expect(management.Read(ctx, c.Cluster)).To(Succeed())
	found := &controlplanev1.TenonControlPlane{}
	Expect(management.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Spec.ControlPlaneRef.Name}, found)).To(Succeed())
	return found
}

func (c workloadCluster) tenant(ctx context.Context) *v1alpha1.TenantControlPlane {
	GinkgoHelper()
	found := &v1alpha1.TenantControlPlane{}
	Expect(management.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: c.Name + "-cp"}, found)).To(Succeed())
	return found
}

func (c workloadCluster) client(ctx context.Context) kubernetes.Interface {
	GinkgoHelper()
	return rig.Must(workloadClient(ctx, client.ObjectKeyFromObject(c)))
}

func (c workloadCluster) selection() []client.ListOption {
	return []client.ListOption{client.InNamespace(c.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: c.Name}}
}

func (c workloadCluster) machines(ctx context.Context) []clusterv1.Machine {
	GinkgoHelper()
	var list clusterv1.MachineList
	Expect(management.List(ctx, &list, c.selection()...)).To(Succeed())
	return list.Items
}

// waitForNodes waits until the Cluster has this many Machines and Nodes, all of one version and all ready. It returns the Nodes' names.
func (c workloadCluster) waitForNodes(ctx context.Context, count int, version string) (names []string) {
	GinkgoHelper()
	Eventually(ctx, func(g Gomega) {
		names = nil
		for _, machine := range c.machines(ctx) {
			g.Expect(meta.IsStatusConditionTrue(machine.Status.Conditions, clusterv1.ReadyCondition)).To(BeTrue(), machine.Name)
			g.Expect(machine.Status.NodeInfo).To(HaveValue(HaveField("KubeletVersion", version)))
			names = append(names, machine.Status.NodeRef.Name)
		}
		g.Expect(names).To(HaveLen(count))
		nodes, err := c.client(ctx).CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(nodes.Items).To(HaveLen(count))
	}).Should(Succeed())
	return names
}

// runPod has the scheduler place a pod on a Node, and waits until the pod is ready.
func (c workloadCluster) runPod(ctx context.Context, node string) {
	GinkgoHelper()
	pods := c.client(ctx).CoreV1().Pods(metav1.NamespaceDefault)
	pod := rig.Must(pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "on-" + node},
		Spec: corev1.PodSpec{
			NodeSelector:                  map[string]string{corev1.LabelHostname: node},
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{
				{Name: "main", Image: "localhost/workload:sandbox", Command: []string{"sleep", "inf"}},
			},
		},
	}, metav1.CreateOptions{}))
	Eventually(ctx, func() (*corev1.Pod, error) { return pods.Get(ctx, pod.Name, metav1.GetOptions{}) }).
		Should(HaveValue(Satisfy(rig.Serves)))
}

// A recording holds the changes to the objects of one kind. A watch misses none of them, as polling would.
type recording struct {
	mutex  sync.Mutex
	events []watch.Event
}

func record(ctx context.Context, list client.ObjectList, selection ...client.ListOption) *recording {
	GinkgoHelper()
	// The watch starts with the objects as they are, and lasts until the spec's clean-up.
	watcher, r := rig.Must(management.Watch(context.WithoutCancel(ctx), list, selection...)), &recording{}
	DeferCleanup(watcher.Stop)
	go func() {
		for event := range watcher.ResultChan() {
			r.mutex.Lock()
			r.events = append(r.events, event)
			r.mutex.Unlock()
		}
	}()
	return r
}

// seen returns each version of the objects that a recording holds and that matches, oldest first.
func seen[T client.Object](r *recording, matches func(watch.EventType, T) bool) (objects []T) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, event := range r.events {
		if object, ok := event.Object.(T); ok && matches(event.Type, object) {
			objects = append(objects, object)
		}
	}
	return objects
}

// firstRevision waits for a matching change, and returns its resourceVersion.
// The management cluster has one etcd, so that number orders the changes of all kinds.
func firstRevision[T client.Object](ctx context.Context, r *recording, matches func(watch.EventType, T) bool) int {
	GinkgoHelper()
	Eventually(ctx, func() []T { return seen(r, matches) }).ShouldNot(BeEmpty())
	return rig.Must(strconv.Atoi(seen(r, matches)[0].GetResourceVersion()))
}

func isGone[T client.Object](change watch.EventType, _ T) bool { return change == watch.Deleted }

func isDeleting[T client.Object](_ watch.EventType, object T) bool {
	return object.GetDeletionTimestamp() != nil
}
