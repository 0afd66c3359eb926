package utilities

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// upstreams are the registries of the images that Tenon runs by default.
var upstreams = []string{"registry.k8s.io/", "gcr.io/etcd-development/", "ghcr.io/k3s-io/"}

// Mirror is a registry, with an optional path, that has the upstream images under their own paths. Empty is none.
type Mirror string

// Of moves an upstream image there, and leaves any other as it is.
func (m Mirror) Of(image string) string {
	if m == "" || !slices.ContainsFunc(upstreams, func(upstream string) bool { return strings.HasPrefix(image, upstream) }) {
		return image
	}
	_, repository, _ := strings.Cut(image, "/")
	return strings.TrimSuffix(string(m), "/") + "/" + repository
}

// Move does that for each container of a workload, unless its template is held.
func (m Mirror) Move(object client.Object) {
	if _, held := object.GetAnnotations()[v1alpha1.AnnotationHeldAt]; held {
		return
	}
	var pod *corev1.PodSpec
	switch workload := object.(type) {
	case *appsv1.Deployment:
		pod = &workload.Spec.Template.Spec
	case *appsv1.StatefulSet:
		pod = &workload.Spec.Template.Spec
	case *appsv1.DaemonSet:
		pod = &workload.Spec.Template.Spec
	default:
		return
	}
	for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			containers[i].Image = m.Of(containers[i].Image)
		}
	}
}
