//go:build e2e

package rig

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

// Node is a worker of the sandbox: a real kubelet, which has joined a tenant by `kubeadm join`.
type Node struct {
	Name   string
	tenant *Tenant
}

// Join starts a node of the tenant's version, and waits until it is Ready.
func (t *Tenant) Join(ctx context.Context) *Node {
	GinkgoHelper()
	name := Must(output(ctx, "tenon", "sandbox", "join", t.Name, "--namespace", t.Namespace, "--timeout", Patience.String()))
	DeferCleanup(func(ctx context.Context) {
		Expect(output(ctx, "tenon", "sandbox", "leave", name)).Error().To(Succeed())
	})
	return &Node{name, t}
}

// Get reads the Node from its tenant.
func (n *Node) Get(ctx context.Context) (*corev1.Node, error) {
	return n.tenant.Client(ctx).CoreV1().Nodes().Get(ctx, n.Name, metav1.GetOptions{})
}

// Shell runs a script on the node as root, and returns what it printed.
func (n *Node) Shell(ctx context.Context, script string) string {
	GinkgoHelper()
	return Must(output(ctx, "tenon", "sandbox", "exec", "--node", n.Name, "--", "sh", "-ec", script))
}

// CutOff puts the node behind a firewall: it can call out, but nothing can call it, even over a connection that was open.
func (n *Node) CutOff(ctx context.Context) {
	GinkgoHelper()
	n.Shell(ctx, firewall("--insert"))
}

// Reconnect undoes CutOff.
func (n *Node) Reconnect(ctx context.Context) {
	GinkgoHelper()
	n.Shell(ctx, firewall("--delete"))
}

func firewall(change string) string {
	return "for chain in INPUT FORWARD; do iptables " + change + " $chain --in-interface eth0 --match conntrack --ctdir ORIGINAL --jump REJECT; done"
}

// kubectl runs as the tenant's administrator, with the kubeconfig of the moment.
func (t *Tenant) kubectl(ctx context.Context, args ...string) (string, error) {
	return output(ctx, "kubectl", append([]string{t.kubeconfigFlag(ctx)}, args...)...)
}

func (t *Tenant) kubeconfigFlag(ctx context.Context) string {
	return "--kubeconfig=" + TempFile(t.Secret(ctx, v1alpha1.ResourceAdminKubeconfig).Data[v1alpha1.KeyAdminConf])
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Patience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
