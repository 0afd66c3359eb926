//go:build e2e

package rig

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/procfs"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/image"
	"tenon.dev/tenon/internal/sandbox/podprograms"
)

// ImportOperator builds an operator image from a tenon binary, and imports it into the node's containerd.
func ImportOperator(ctx context.Context, tag, program string) {
	GinkgoHelper()
	var archive bytes.Buffer
	spec := image.Operator(program, runtime.GOARCH).WithPrograms(Must(podprograms.Build(ctx, GinkgoWriter))...)
	Expect(image.WriteArchive(&archive, Must(name.NewTag(tag)), Must(image.Build(spec)))).To(Succeed())
	Must(output(ctx, "ctr", "--namespace=k8s.io", "images", "import", TempFile(archive.Bytes())))
}

// KillOperator waits until the operator has a leader, calls start, and sends the leader SIGKILL as soon as moment
// returns true. Deleting the pod instead would let the operator finish its reconcile passes.
func (c *Cluster) KillOperator(ctx context.Context, start func(), moment func() bool) {
	GinkgoHelper()
	pod, lease := c.waitForLeader(ctx)
	process := processOf(pod.Status.ContainerStatuses[0].ContainerID)
	start()
	Eventually(ctx, moment).WithPolling(time.Millisecond).Should(BeTrue(), "the moment to kill the operator never came")
	Expect(process.Kill()).To(Succeed())

	// Deleting the pod avoids the kubelet's restart backoff. Deleting the Lease avoids the wait for it to expire.
	// A grace period of zero could crash the sandbox's kubelet: see "Limits" in docs/sandbox.md.
	Expect(c.Delete(ctx, &pod, client.GracePeriodSeconds(1))).To(Succeed())
	Expect(c.Delete(ctx, lease)).To(Succeed())
}

// StopLeader deletes the pod of the operator's leader, and waits until its process has exited.
func (c *Cluster) StopLeader(ctx context.Context) {
	GinkgoHelper()
	pod, _ := c.waitForLeader(ctx)
	process := processOf(pod.Status.ContainerStatuses[0].ContainerID)
	Expect(c.Delete(ctx, &pod)).To(Succeed())
	Eventually(ctx, process.Signal).WithArguments(syscall.Signal(0)).WithPolling(time.Millisecond).Should(MatchError(os.ErrProcessDone))
}

func (c *Cluster) waitForLeader(ctx context.Context) (pod corev1.Pod, lease *coordinationv1.Lease) {
	GinkgoHelper()
	lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultNamespace, Name: "tenon"}}
	Eventually(ctx, func(g Gomega) {
		g.Expect(c.Get(ctx, client.ObjectKeyFromObject(lease), lease)).To(Succeed())
		holder, _, _ := strings.Cut(ptr.Deref(lease.Spec.HolderIdentity, ""), "_")
		g.Expect(c.Get(ctx, client.ObjectKey{Namespace: lease.Namespace, Name: holder}, &pod)).To(Succeed())
		g.Expect(Serves(pod)).To(BeTrue(), "the leader, %s, is not ready", holder)
	}).Should(Succeed())
	return pod, lease
}

// processIDsOf finds a container's processes by the container ID in their cgroup. A program's name wouldn't identify them,
// because other sandboxes on the same machine run the same program.
func processIDsOf(containerID string) []int {
	GinkgoHelper()
	_, id, _ := strings.Cut(containerID, "://")
	Expect(id).NotTo(BeEmpty())
	var pids []int
	for _, file := range Must(filepath.Glob("/proc/[0-9]*/cgroup")) {
		if cgroups, err := os.ReadFile(file); err == nil && bytes.Contains(cgroups, []byte(id)) {
			pids = append(pids, Must(strconv.Atoi(filepath.Base(filepath.Dir(file)))))
		}
	}
	return pids
}

// processOf returns the process of a container that has only one.
func processOf(containerID string) *os.Process {
	GinkgoHelper()
	pids := processIDsOf(containerID)
	Expect(pids).To(HaveLen(1), "the processes of container %s", containerID)
	return Must(os.FindProcess(pids[0]))
}

// PrivateMemory returns the bytes of memory that a pod's containers share with no other process.
func PrivateMemory(pod corev1.Pod) (size float64) {
	GinkgoHelper()
	for _, status := range pod.Status.ContainerStatuses {
		processes := processIDsOf(status.ContainerID)
		Expect(processes).NotTo(BeEmpty(), "the processes of container %s", status.Name)
		for _, pid := range processes {
			usage := Must(Must(procfs.NewProc(pid)).ProcSMapsRollup())
			size += float64(usage.PrivateClean + usage.PrivateDirty)
		}
	}
	return size
}

// OperatorPeakMemory returns the peak resident memory of the operator's leader, in bytes.
func (c *Cluster) OperatorPeakMemory(ctx context.Context) float64 {
	GinkgoHelper()
	pod, _ := c.waitForLeader(ctx)
	return PeakMemory(processOf(pod.Status.ContainerStatuses[0].ContainerID).Pid)
}

// PeakMemory returns the peak resident memory of a process in bytes, or zero if the process has ended.
func PeakMemory(pid int) float64 {
	process, _ := procfs.NewProc(pid)
	if process.PID == 0 {
		return 0
	}
	status, _ := process.NewStatus()
	return float64(status.VmHWM)
}
