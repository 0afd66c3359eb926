package pod

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

// A new release of the operator may render another pod template for the same owner. That update stays pending until the pods
// restart for another reason, or until the user gives the owner's annotation tenon.dev/reconcile a new value.

// MarkUpdatePending annotates a Deployment or a StatefulSet that keeps the running workload's pod template.
func MarkUpdatePending(desired, running *metav1.ObjectMeta, owner metav1.Object) {
	metav1.SetMetaDataAnnotation(desired, v1alpha1.AnnotationTemplate, running.Annotations[v1alpha1.AnnotationTemplate])
	metav1.SetMetaDataAnnotation(desired, v1alpha1.AnnotationHeldAt, owner.GetAnnotations()[v1alpha1.AnnotationReconcile])
}

// UpdatePending reports whether MarkUpdatePending has annotated a workload.
func UpdatePending(workload *metav1.ObjectMeta) bool {
	return metav1.HasAnnotation(*workload, v1alpha1.AnnotationHeldAt)
}

// UpdateRequested reports whether the user has asked for a workload's pending update.
func UpdateRequested(workload *metav1.ObjectMeta, owner metav1.Object) bool {
	request := owner.GetAnnotations()[v1alpha1.AnnotationReconcile]
	return UpdatePending(workload) && request != "" && request != workload.Annotations[v1alpha1.AnnotationHeldAt]
}
