package controllers

import (
	"slices"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
)

// trimForCache saves memory by dropping what no cached pass reads. A live pass gets whole objects from the API server.
func trimForCache(item any) (any, error) {
	switch object := item.(type) {
	case *coordinationv1.Lease:
		// Its managedFields say when the API server last took a heartbeat.
		return item, nil
	case *corev1.Pod:
		object.Spec = corev1.PodSpec{}
	case *appsv1.Deployment:
		// The cache keeps a pod template only while an update is pending, because each pass then renders the Deployment from it.
		if !pod.UpdatePending(&object.ObjectMeta) {
			object.Spec.Template.Spec = controlplane.StripToMountedNames(object.Spec.Template.Spec)
		}
	case *corev1.Secret:
		internKeys(object.Data)
	case pipeline.Owner:
		// The copy drops the spare capacity that the decoder leaves.
		rows := slices.Clone(object.Report().Resources)
		for i, row := range rows {
			rows[i].Name, rows[i].State, rows[i].Reason = intern(row.Name), intern(row.State), intern(row.Reason)
		}
		object.Report().Resources = rows
	}
	if object, ok := item.(client.Object); ok {
		object.SetManagedFields(kube.AppliedFields(object.GetManagedFields()))
		internKeys(object.GetAnnotations())
		for key, value := range object.GetLabels() {
			object.GetLabels()[intern(key)] = intern(value)
		}
	}
	return item, nil
}

// intern returns one shared copy of a string that many objects have.
func intern[S ~string](text S) S { return unique.Make(text).Value() }

// internKeys relies on the fact that assigning to a map replaces the key as well as the value.
func internKeys[V any](entries map[string]V) {
	for key, value := range entries {
		entries[intern(key)] = value
	}
}
