package controlplane

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

// HaveStorageProxy reports whether every pod has the storage proxy, including those that the Deployment has yet to start.
func (p Pods) HaveStorageProxy() bool {
	lacksProxy := func(pod corev1.Pod) bool {
		return !metav1.HasAnnotation(pod.ObjectMeta, v1alpha1.AnnotationStorageProxy)
	}
	next := corev1.Pod{ObjectMeta: p.deployment.Spec.Template.ObjectMeta}
	return !slices.ContainsFunc(p.pods, lacksProxy) && (p.desiredReplicas() == 0 || !lacksProxy(next))
}
