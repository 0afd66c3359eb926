package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

const (
	pollInterval = 200 * time.Millisecond
	// A first packet sent before kube-proxy's rules exist goes nowhere, however long one waits.
	probeTimeout = 500 * time.Millisecond
)

// await polls until the check passes. If time runs out it reports the check's last complaint.
func (s *Sandbox) await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check that the deadline cut short has nothing to tell.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !s.node.Running() {
			log, _ := os.ReadFile(s.node.Log("init"))
			return fmt.Errorf("sandbox %q stopped while we waited for %s; its log says:\n%s", s.name, what, bytes.TrimSpace(log))
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return fmt.Errorf("timed out waiting for %s: %w\nThe sandbox is still running. Its logs, and its pods', are in %s", what, last, s.logDir())
		}
	}
}

// awaitNode returns once a pod can be scheduled, reach a Service and resolve its name.
func (s *Sandbox) awaitNode(ctx context.Context, client kubernetes.Interface) error {
	err := s.await(ctx, "the node", func(ctx context.Context) error {
		node, err := client.CoreV1().Nodes().Get(ctx, s.hostname(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		return nodeUsable(node)
	})
	if err != nil {
		return err
	}
	if err := s.await(ctx, "kube-proxy", s.probeServices); err != nil {
		return err
	}
	return s.await(ctx, "CoreDNS", s.probeDNS)
}

func nodeUsable(node *corev1.Node) error {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue {
			return fmt.Errorf("it is not Ready: %s", c.Message)
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key == corev1.TaintNodeNotReady {
			return errors.New("the controller manager has yet to lift its not-ready taint")
		}
	}
	return nil
}

func (s *Sandbox) probeServices(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := s.node.Dial(ctx, "tcp", apiServiceIP+":443")
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *Sandbox) probeDNS(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	resolver := net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return s.node.Dial(ctx, network, nodeIP+":53")
	}}
	_, err := resolver.LookupHost(ctx, apiServiceName+".")
	return err
}
