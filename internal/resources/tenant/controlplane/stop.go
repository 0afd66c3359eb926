package controlplane

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// promptGraceSeconds lets an API server finish the requests that it has, once its pod has left the Service.
const promptGraceSeconds = 10

// stopPromptly cuts a long shutdown delay short, just before all of a tenant's pods are stopped. No other pod is going to take
// over their clients, so the delay would only make the stop last longer. It comes first, because a kubelet keeps the first grace period.
func stopPromptly(ctx context.Context, pass *pass) error {
	current, err := Observe(ctx, pass)
	if err != nil || current.desiredReplicas() == 0 {
		return err
	}
	// The cache doesn't hold the pods' specs.
	if err := pass.RequireLive(); err != nil {
		return err
	}
	for _, replica := range current.pods {
		lingers := ptr.Deref(replica.Spec.TerminationGracePeriodSeconds, 0) > corev1.DefaultTerminationGracePeriodSeconds
		if !lingers || replica.DeletionTimestamp != nil {
			continue
		}
		if err := pass.Delete(ctx, &replica, client.GracePeriodSeconds(promptGraceSeconds)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("stopping pod %s: %w", replica.Name, err)
		}
	}
	return nil
}

// migrationGraceSeconds is the shortest grace period. A pod that is deleted with none disappears while it may still be running.
const migrationGraceSeconds = 1

// stopAtOnce ends the pods that a migration leaves behind. They can't write any more, so they have nothing to finish,
// and their clients see no new events until they reconnect.
func stopAtOnce(ctx context.Context, pass *pass) error {
	current, err := Observe(ctx, pass)
	if err != nil {
		return err
	}
	for _, replica := range current.pods {
		if grace := replica.DeletionGracePeriodSeconds; grace != nil && *grace <= migrationGraceSeconds {
			continue
		}
		if err := pass.Delete(ctx, &replica, client.GracePeriodSeconds(migrationGraceSeconds)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("stopping pod %s: %w", replica.Name, err)
		}
	}
	return nil
}

// ScaledToZero reports whether the Deployment asks for no pod.
func (p Pods) ScaledToZero() bool { return p.desiredReplicas() == 0 }

// Terminating reports whether the Deployment's controller has scaled it to zero, and every pod that is left is terminating.
func (p Pods) Terminating() bool {
	isLive := func(replica corev1.Pod) bool { return replica.DeletionTimestamp == nil }
	// A pod that a ReplicaSet is about to replace counts as unavailable.
	status := p.deployment.Status
	return p.ScaledToZero() && status.Replicas == 0 && status.UnavailableReplicas == 0 && !slices.ContainsFunc(p.pods, isLive)
}
