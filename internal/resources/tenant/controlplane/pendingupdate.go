package controlplane

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/utilities"
)

// A new release of the operator may render another pod template for the same tenant. If that rolled the pods, upgrading
// the operator would restart every control plane at once. So such an update stays pending until the pods roll for another reason.
//
// Two annotations on the Deployment tell the cases apart. AnnotationTemplate is a checksum of the rendered template, and
// AnnotationTemplateCauses is a checksum of what it was rendered from. If only the first would change, the operator is the cause.
// A third, AnnotationFurtherCauses, extends the second to the content of the user's files, and to the shutdown delay.

// postponeOperatorUpdate annotates the desired Deployment and, if only the operator has changed the template, puts the running
// template back. The user starts the pending update by giving the tenant's annotation tenon.dev/reconcile a new value.
func (in Inputs) postponeOperatorUpdate(pass *pass, desired *appsv1.Deployment, current Pods) error {
	pass.Mirror.RewriteImages(desired)
	inputsChecksum, err := in.templateInputsChecksum(pass.Owner, desired.Spec.Template)
	if err != nil {
		return err
	}
	rendered, err := json.Marshal(desired.Spec.Template)
	if err != nil {
		return err
	}
	templateChecksum := utilities.Checksum(rendered)
	inForce := in.InForce.Value()
	furtherChecksum := utilities.Checksum(append(slices.Sorted(maps.Values(inForce.Copies)), ShutdownDelay(pass.Owner).String())...)
	desired.Spec.Template.Annotations[v1alpha1.AnnotationTemplate] = templateChecksum
	desired.Annotations = labels.Merge(desired.Annotations, labels.Set{
		v1alpha1.AnnotationTemplate:       templateChecksum,
		v1alpha1.AnnotationTemplateCauses: inputsChecksum,
		v1alpha1.AnnotationFurtherCauses:  furtherChecksum,
	})

	stored := current.deployment.Annotations
	upToDate := stored[v1alpha1.AnnotationTemplate] == templateChecksum
	inputsChanged := stored[v1alpha1.AnnotationTemplateCauses] != inputsChecksum
	furtherChanged := cmp.Or(stored[v1alpha1.AnnotationFurtherCauses], furtherChecksum) != furtherChecksum
	// The running template may mount the user's own objects, and one of those may be what has failed.
	needsCopies := inForce.WentBack && inForce.Copies.Redirect(pass.Owner.Spec.ControlPlane.Deployment.DeepCopy())
	updateRequested := pod.UpdateRequested(&current.deployment.ObjectMeta, pass.Owner)
	noPodsToRestart := *desired.Spec.Replicas == 0 || current.desiredReplicas() == 0
	if upToDate || inputsChanged || furtherChanged || needsCopies || updateRequested || noPodsToRestart {
		return nil
	}
	desired.Spec.Template = *current.deployment.Spec.Template.DeepCopy()
	pod.MarkUpdatePending(&desired.ObjectMeta, &current.deployment.ObjectMeta, pass.Owner)
	return nil
}

// templateInputsChecksum covers everything that the pod template depends on, apart from the operator itself.
//
// The checksum is stored, and a different one rolls the pods. So its encoding must not change, down to the names and order
// of the fields below. A new input may be added only for the tenants that set it.
func (in Inputs) templateInputsChecksum(tenant tenant, template corev1.PodTemplateSpec) (string, error) {
	// The fields that are cleared here don't affect the pod template.
	spec := tenant.Spec.DeepCopy()
	deployment := spec.ControlPlane.Deployment
	deployment.Replicas = nil
	deployment.Strategy = appsv1.DeploymentStrategy{}
	deployment.AdditionalMetadata = v1alpha1.Metadata{}
	var konnectivity v1alpha1.KonnectivityServerSpec
	if spec.Addons.Konnectivity != nil {
		konnectivity = spec.Addons.Konnectivity.Server
		konnectivity.Port = 0
	}

	encoded, err := json.Marshal(struct {
		Deployment   v1alpha1.DeploymentSpec
		Konnectivity v1alpha1.KonnectivityServerSpec
		Admission    []string
		AddressTypes []string
		Servers      []string
	}{
		Deployment:   deployment,
		Konnectivity: konnectivity,
		Admission:    spec.Kubernetes.AdmissionControllers,
		AddressTypes: spec.Kubernetes.Kubelet.PreferredAddressTypes,
		Servers:      describeDatastores(in.Login.Value()),
	})
	cluster := in.Config.Value()
	return utilities.Checksum(
		string(encoded),
		template.Annotations[v1alpha1.AnnotationContentChecksum],
		in.Version.Value(),
		tenant.NodeValidity().String(),
		in.Endpoint.Value().Service().Host,
		cluster.ServiceCIDR,
		cluster.PodCIDR,
		cluster.ClusterDomain,
	), err
}

// describeDatastores returns the addresses and the revisions of the tenant's datastores, for templateInputsChecksum.
func describeDatastores(login storage.Login) (entries []string) {
	for i, schema := range login.Schemas {
		urls := datastore.Settings{Endpoints: schema.Endpoints}.EtcdURLs()
		if i == 0 {
			entries = urls
		}
		for _, resource := range schema.Resources {
			entries = append(entries, resource+"#"+strings.Join(urls, ";"))
		}
		if schema.Revisions != (datastore.Revisions{}) {
			entries = append(entries, fmt.Sprint(schema.Revisions.Offset, schema.Revisions.First))
		}
	}
	return entries
}

// UpdatePending reports whether the operator has postponed an update of the pod template.
func (p Pods) UpdatePending() bool {
	return pod.UpdatePending(&p.deployment.ObjectMeta)
}
