package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// JoinOptions say which cluster a worker joins, and how.
type JoinOptions struct {
	// Kubernetes is the release of the worker's kubeadm and kubelet.
	Kubernetes string
	// Command is the `kubeadm join` command line.
	Command []string
	// Configuration, if set, is a kubeadm JoinConfiguration. It is used in place of Command.
	Configuration []byte
	// Nodes is a client for the tenant's Nodes.
	Nodes    corev1client.NodeInterface
	Timeout  time.Duration
	Progress io.Writer
}

// Join starts a worker, joins it to a tenant, and waits until it can run pods.
// If a step fails, the worker is left running so that it can be inspected.
func (s *Sandbox) Join(ctx context.Context, options JoinOptions) (Worker, error) {
	if !slices.Contains(s.releases(), options.Kubernetes) {
		return Worker{}, fmt.Errorf("sandbox %q does not have Kubernetes %s: "+
			"leave the sandbox, and run `tenon sandbox up --also-kubernetes %[2]s`", s.name, options.Kubernetes)
	}
	h := thisHost()
	images, err := s.workerImages(h)
	if err != nil {
		return Worker{}, err
	}
	w, err := s.newWorker()
	if err != nil {
		return Worker{}, err
	}
	join := slices.Concat(options.Command, []string{"--cri-socket=unix://" + containerdSocket})
	if options.Configuration != nil {
		// The worker can read the sandbox's folder, but not the caller's files.
		file := filepath.Join(w.node.Dir, "kubeadm-join.yaml")
		if err := os.WriteFile(file, options.Configuration, 0o600); err != nil {
			return w, err
		}
		// With a file, kubeadm takes no flag for the socket. It finds the worker's containerd by itself.
		join = []string{"kubeadm", "join", "--config", file}
	}
	// Skip the preflight checks: they would examine the host, and one of them loads a kernel module.
	join = append(join, "--skip-phases=preflight")

	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	return w, runSteps(ctx, options.Progress, []step{
		{"Starting " + w.Name, func(context.Context) error { return s.startWorker(h, w, options.Kubernetes) }},
		{"Importing images", func(ctx context.Context) error { return w.node.importImages(ctx, images) }},
		{"Running kubeadm join " + options.Kubernetes, func(ctx context.Context) error { return w.run(ctx, join...) }},
		{"Setting up the pod network", func(ctx context.Context) error { return s.connectPods(ctx, w, options.Nodes) }},
		{"Waiting for the node", func(ctx context.Context) error { return w.waitUntil(ctx, options.Nodes, "the node", nodeUsable) }},
	})
}

func (w Worker) waitUntil(ctx context.Context, nodes corev1client.NodeInterface, what string, check func(*corev1.Node) error) error {
	return w.node.waitUntil(ctx, what, func(ctx context.Context) error {
		node, err := nodes.Get(ctx, w.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return check(node)
	})
}

// connectPods takes the place of a CNI provider. It adds routes between the tenant's workers,
// and configures the worker to give pods addresses from its Node's range.
func (s *Sandbox) connectPods(ctx context.Context, w Worker, nodes corev1client.NodeInterface) error {
	var ownRange string
	err := w.waitUntil(ctx, nodes, "the node's pod range", func(node *corev1.Node) error {
		if ownRange = podRange(node); ownRange == "" {
			return errors.New("the controller manager has not assigned it an IPv4 range")
		}
		return nil
	})
	if err != nil {
		return err
	}
	// If two workers join at once, the later one to reach this point sees the other's range, and adds the routes for both.
	all, err := nodes.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the tenant's nodes: %w", err)
	}
	for _, node := range all.Items {
		peer, err := s.Worker(node.Name)
		if err != nil || peer.Name == w.Name || podRange(&node) == "" {
			continue
		}
		if err := errors.Join(w.route(ctx, podRange(&node), peer), peer.route(ctx, ownRange, w)); err != nil {
			return err
		}
	}
	const file = "etc/cni/pods.conflist"
	target, err := w.node.LivePath(s.path(file))
	if err != nil {
		return err
	}
	return render(file, templateValues{PodCIDR: ownRange, Masquerade: true}, target)
}

func (w Worker) route(ctx context.Context, network string, via Worker) error {
	return w.run(ctx, "ip", "route", "replace", network, "via", via.address.String())
}

func podRange(node *corev1.Node) string {
	for _, network := range node.Spec.PodCIDRs {
		if prefix, err := netip.ParsePrefix(network); err == nil && prefix.Addr().Is4() {
			return network
		}
	}
	return ""
}
