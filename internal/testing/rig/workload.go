//go:build e2e

package rig

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WorkloadImage is on every worker of the sandbox. It has busybox's commands, and /probe.
const WorkloadImage = "localhost/workload:sandbox"

// Workload is a pod in a tenant's default namespace, labelled app=NAME. It runs until its Node leaves.
type Workload struct {
	Name   string
	tenant *Tenant
}

// Run creates a pod that the scheduler must place on this node, and waits until the pod is ready.
func (n *Node) Run(ctx context.Context, name string, command ...string) *Workload {
	GinkgoHelper()
	pods := n.tenant.Client(ctx).CoreV1().Pods(metav1.NamespaceDefault)
	// This is the usual service-account volume, but its token has the shortest lifetime that Kubernetes allows.
	tokenVolume := &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(600))}},
		{ConfigMap: &corev1.ConfigMapProjection{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}},
	}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{
			NodeSelector: map[string]string{corev1.LabelHostname: n.Name},
			Containers: []corev1.Container{{
				Name: "main", Image: WorkloadImage, Command: command,
				VolumeMounts: []corev1.VolumeMount{{Name: "token", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}},
			}},
			Volumes: []corev1.Volume{{Name: "token", VolumeSource: corev1.VolumeSource{Projected: tokenVolume}}},
		},
	}
	// A new tenant may still lack its default ServiceAccount.
	Eventually(ctx, func() (*corev1.Pod, error) { return pods.Create(ctx, pod, metav1.CreateOptions{}) }).ShouldNot(BeNil())
	Eventually(ctx, func() (corev1.Pod, error) {
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return corev1.Pod{}, err
		}
		return *pod, nil
	}).Should(Satisfy(Serves))
	return &Workload{name, n.tenant}
}

// Logs runs `kubectl logs` on the pod.
func (w *Workload) Logs(ctx context.Context) (string, error) {
	return w.tenant.kubectl(ctx, "logs", w.Name)
}

// Exec runs a command in the pod with `kubectl exec`.
func (w *Workload) Exec(ctx context.Context, command ...string) (string, error) {
	return w.tenant.kubectl(ctx, append([]string{"exec", w.Name, "--"}, command...)...)
}

var forwarding = regexp.MustCompile(`Forwarding from (\S+)`)

// Fetch gets the page at one of the pod's ports, through `kubectl port-forward`.
func (w *Workload) Fetch(ctx context.Context, port int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	said, ended := gbytes.NewBuffer(), make(chan struct{})
	cmd := exec.CommandContext(ctx, "kubectl", w.tenant.kubeconfigFlag(ctx),
		"port-forward", "--address=127.0.0.1", w.Name, fmt.Sprint(":", port))
	cmd.Stdout, cmd.Stderr = said, said
	go func() { _ = cmd.Run(); close(ended) }()
	defer func() { cancel(); <-ended }()

	defer said.CancelDetects()
	select {
	case <-said.Detect("Forwarding from .* ->"):
	case <-ended:
		return "", fmt.Errorf("kubectl port-forward: %s", said.Contents())
	}
	request := Must(http.NewRequestWithContext(ctx, http.MethodGet, "http://"+string(forwarding.FindSubmatch(said.Contents())[1]), nil))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return strings.TrimSpace(string(page)), err
}

// Restarts returns the number of container restarts in each pod. It is keyed by UID, so a comparison of two results
// also detects a pod that was replaced.
func Restarts(pods []corev1.Pod) map[types.UID]int32 {
	restarts := map[types.UID]int32{}
	for _, pod := range pods {
		restarts[pod.UID] = 0
		for _, status := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
			restarts[pod.UID] += status.RestartCount
		}
	}
	return restarts
}

// Caller is a pod that calls the tenant's API server ten times a second. It reads its CA only once, opens a new
// connection for each call, and never retries.
type Caller struct {
	*Workload
}

// StartCaller starts a Caller, and waits for its first successful call. Without an endpoint, the pod calls the Service
// "kubernetes", which works only if the tenant has kube-proxy.
func (n *Node) StartCaller(ctx context.Context, name string, endpoint ...string) *Caller {
	GinkgoHelper()
	command := []string{"/probe"}
	for _, address := range endpoint {
		command = append(command, "https://"+address)
	}
	c := &Caller{Workload: n.Run(ctx, name, command...)}
	Eventually(ctx, c.calls).Should(ContainElement("ok"))
	return c
}

func (c *Caller) calls(ctx context.Context) ([]string, error) {
	log, err := c.Logs(ctx)
	return strings.Split(log, "\n"), err
}

// ExpectNoFailure asserts that no call has failed since the first successful one. The pod keeps calling afterwards.
func (c *Caller) ExpectNoFailure(ctx context.Context) {
	GinkgoHelper()
	var before, calls []string
	Eventually(ctx, func() (err error) { before, err = c.calls(ctx); return err }).Should(Succeed())
	Eventually(ctx, func() (_ int, err error) { calls, err = c.calls(ctx); return len(calls), err }).
		Should(BeNumerically(">", len(before)), "the call that was under way should end")

	calls = calls[max(0, slices.Index(calls, "ok")):]
	failures := slices.DeleteFunc(slices.Clone(calls), func(call string) bool { return call == "ok" })
	AddReportEntry("requests from a pod", fmt.Sprintf("%d of %d failed", len(failures), len(calls)))
	Expect(failures).To(BeEmpty())
	pod := Must(c.tenant.Client(ctx).CoreV1().Pods(metav1.NamespaceDefault).Get(ctx, c.Name, metav1.GetOptions{}))
	Expect(Restarts([]corev1.Pod{*pod})).To(HaveEach(BeZero()), "a restart would have hidden earlier calls")
}
