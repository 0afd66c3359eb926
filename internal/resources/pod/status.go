package pod

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/pipeline"
)

// List returns the pods of one of the owner's handlers that may still be running, sorted by name.
// Unlike the status of a Deployment or a StatefulSet, the result includes terminating pods.
func List[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], handler string) ([]corev1.Pod, error) {
	return ListWithLabels(ctx, pass, pass.LabelsOf(handler))
}

// ListWithLabels is like List, for any pods in the owner's namespace.
func ListWithLabels[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], labels map[string]string) ([]corev1.Pod, error) {
	var list corev1.PodList
	namespace := pass.Key("").Namespace
	if err := pass.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels(labels)); err != nil {
		return nil, fmt.Errorf("listing the pods of %s in namespace %s: %w", pass.Owner.GetName(), namespace, err)
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	})
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, nil
}

// WaitUntilStopped returns a pipeline.Progress error for as long as one of the handler's pods may still be running.
func WaitUntilStopped[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], handler string) error {
	pods, err := List(ctx, pass, handler)
	if err != nil || len(pods) == 0 {
		return err
	}
	return pipeline.Progress("PodsStopping", "waiting for the pods to stop")
}

// ReadySince reports whether a pod is ready, and when its Ready condition last changed.
func ReadySince(pod corev1.Pod) (time.Time, bool) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady {
			return condition.LastTransitionTime.Time, condition.Status == corev1.ConditionTrue
		}
	}
	return time.Time{}, false
}
