package datastore

import (
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/utilities"
)

// postponeOperatorUpdate annotates the desired StatefulSet and, if only a new release of the operator has changed the pod
// template, puts the running template back. Restarting a single member stops every tenant, and restarting three fails the
// writes that are in flight. So the user chooses when, by giving the DataStore's annotation tenon.dev/reconcile a new value.
func postponeOperatorUpdate(pass *pass, desired, running *appsv1.StatefulSet) error {
	pass.Mirror.RewriteImages(desired)
	rendered, err := json.Marshal(desired.Spec.Template)
	if err != nil {
		return err
	}
	causes, err := templateCauses(pass.Owner.Spec.Managed, desired.Spec.Template)
	if err != nil {
		return err
	}
	templateChecksum := utilities.Checksum(rendered)
	desired.Annotations = map[string]string{v1alpha1.AnnotationTemplate: templateChecksum, v1alpha1.AnnotationTemplateCauses: causes}
	if running == nil || running.Annotations[v1alpha1.AnnotationTemplate] == templateChecksum {
		return nil
	}

	runningCauses, recorded := running.Annotations[v1alpha1.AnnotationTemplateCauses]
	if !recorded {
		if runningCauses, err = templateCauses(pass.Owner.Spec.Managed, running.Spec.Template); err != nil {
			return err
		}
	}
	if runningCauses != causes || pod.UpdateRequested(&running.ObjectMeta, pass.Owner) {
		return nil
	}
	desired.Spec.Template = *running.Spec.Template.DeepCopy()
	pod.MarkUpdatePending(&desired.ObjectMeta, &running.ObjectMeta, pass.Owner)
	return nil
}

// templateCauses is a checksum of the parts of a pod template that must not wait: the keys, the quota, the image,
// and what the user has asked for. The checksum is stored, and a different one restarts the members, so its encoding must not change.
func templateCauses(spec *v1alpha1.ManagedEtcd, template corev1.PodTemplateSpec) (string, error) {
	var causes struct {
		Keys, Image, Quota string
		User, Group        *int64
		NodeSelector       map[string]string   `json:",omitempty"`
		Tolerations        []corev1.Toleration `json:",omitempty"`
		PriorityClass      *string
		Resources          *corev1.ResourceRequirements
	}
	podSpec := template.Spec
	causes.Keys = template.Annotations[v1alpha1.AnnotationContentChecksum]
	causes.NodeSelector, causes.Tolerations = podSpec.NodeSelector, podSpec.Tolerations
	if podSpec.SecurityContext != nil {
		causes.User, causes.Group = podSpec.SecurityContext.RunAsUser, podSpec.SecurityContext.FSGroup
	}
	if spec.PriorityClassName != nil {
		causes.PriorityClass = &podSpec.PriorityClassName
	}
	container := podSpec.Containers[0]
	causes.Image = container.Image
	if spec.Resources != nil {
		causes.Resources = &container.Resources
	}
	if i := slices.IndexFunc(container.Args, func(arg string) bool { return strings.HasPrefix(arg, quotaFlag) }); i >= 0 {
		causes.Quota = container.Args[i]
	}
	encoded, err := json.Marshal(causes)
	return utilities.Checksum(encoded), err
}

func reportPendingUpdate(pass *pass, statefulSet *appsv1.StatefulSet) {
	if pod.UpdatePending(&statefulSet.ObjectMeta) {
		pass.Notice(v1alpha1.ConditionUpdatePending, "OperatorChanged",
			"the operator would now run the etcd members differently: to restart them, give the DataStore's annotation %s a new value",
			v1alpha1.AnnotationReconcile)
	}
}
