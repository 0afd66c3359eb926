package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// JoinOptions say which cluster a worker joins, and how.
type JoinOptions struct {
	// Kubernetes is the release of its kubeadm and kubelet.
	Kubernetes string
	// Command is the `kubeadm join` line.
	Command []string
	// Nodes are the tenant's.
	Nodes    corev1client.NodeInterface
	Timeout  time.Duration
	Progress io.Writer
}

// Join starts a worker, joins it, and waits until it can run pods. One that fails is left running, to be looked at.
func (s *Sandbox) Join(ctx context.Context, options JoinOptions) (Worker, error) {
	if !slices.Contains(s.releases(), options.Kubernetes) {
		return Worker{}, fmt.Errorf("sandbox %q lacks Kubernetes %s: outside it, run `tenon sandbox up --also-kubernetes %[2]s`", s.name, options.Kubernetes)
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
	// The checks are of the host, and one of them loads a kernel module.
	join := slices.Concat(options.Command, []string{"--skip-phases=preflight", "--cri-socket=unix://" + containerdSocket})

	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	return w, follow(ctx, options.Progress, []step{
		{"Starting " + w.Name, func(context.Context) error { return s.startWorker(h, w, options.Kubernetes) }},
		{"Importing images", func(ctx context.Context) error { return w.node.importImages(ctx, images) }},
		{"Running kubeadm join " + options.Kubernetes, func(ctx context.Context) error { return w.run(ctx, join...) }},
		{"Setting up the pod network", func(ctx context.Context) error { return s.connectPods(ctx, w, options.Nodes) }},
		{"Waiting for the node", func(ctx context.Context) error { return w.await(ctx, options.Nodes, "the node", nodeUsable) }},
	})
}

func (w Worker) await(ctx context.Context, nodes corev1client.NodeInterface, what string, check func(*corev1.Node) error) error {
	return w.node.await(ctx, what, func(ctx context.Context) error {
		node, err := nodes.Get(ctx, w.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return check(node)
	})
}

// connectPods does a CNI provider's job: it gives pods addresses from their Node's range, and routes between the tenant's workers.
func (s *Sandbox) connectPods(ctx context.Context, w Worker, nodes corev1client.NodeInterface) error {
	var own string
	err := w.await(ctx, nodes, "the node's pod range", func(node *corev1.Node) error {
		if own = podRange(node); own == "" {
			return errors.New("the controller manager has given it no IPv4 range")
		}
		return nil
	})
	if err != nil {
		return err
	}
	// Of two workers that join at once, the later to get here sees the other's range.
	all, err := nodes.List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("listing the tenant's nodes: %w", err)
	}
	for _, node := range all.Items {
		peer, err := s.Worker(node.Name)
		if err != nil || peer.Name == w.Name || podRange(&node) == "" {
			continue
		}
		if err := errors.Join(w.route(ctx, podRange(&node), peer), peer.route(ctx, own, w)); err != nil {
			return err
		}
	}
	const file = "etc/cni/pods.conflist"
	target, err := w.node.LivePath(s.path(file))
	if err != nil {
		return err
	}
	return render(file, settings{PodCIDR: own, Masquerade: true}, target)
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
