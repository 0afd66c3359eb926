// Package controlplane holds the handlers of a tenant's pods.
package controlplane

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/schema"
	"tenon.dev/tenon/internal/utilities"
)

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
	secret = *pipeline.Handle[pipeline.Secret]
)

// Inputs are the handlers whose results the pods are made from.
type Inputs struct {
	Endpoint *pipeline.Handle[resources.Endpoint]
	Config   *pipeline.Handle[kubeadm.Config]
	Login    *pipeline.Handle[schema.Login]

	CA, FrontProxyCA                         *pipeline.Handle[pki.CA]
	ServiceAccountKey, EncryptionKey         secret
	Serving, KubeletClient, FrontProxyClient secret
	ControllerManager, Scheduler             secret
}

// Deployment runs the API server, the controller manager and the scheduler.
func Deployment(in Inputs) pipeline.Resource[tenant, Pods] {
	return &pipeline.Object[tenant, *appsv1.Deployment, Pods]{
		Base: pipeline.Named(resources.ResourceDeployment, in.Endpoint, in.Config, in.Login, in.CA, in.FrontProxyCA, in.ServiceAccountKey,
			in.EncryptionKey, in.Serving, in.KubeletClient, in.FrontProxyClient, in.ControllerManager, in.Scheduler),
		Render: func(pass *pass) (*appsv1.Deployment, error) {
			return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
				Replicas: new(pass.Owner.Replicas()),
				Selector: &metav1.LabelSelector{MatchLabels: pass.Labels()},
				Template: in.template(pass),
				// A pod stops only once its successor serves.
				Strategy: appsv1.DeploymentStrategy{
					Type:          appsv1.RollingUpdateDeploymentStrategyType,
					RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(1)), MaxUnavailable: new(intstr.FromInt32(0))},
				},
				RevisionHistoryLimit: new(int32(1)),
			}}, nil
		},
		Observe: func(ctx context.Context, pass *pass, deployment *appsv1.Deployment) (Pods, error) {
			pods, err := observe(ctx, pass, deployment)
			if err != nil {
				return pods, err
			}
			return pods, pods.problem()
		},
		Gone: func(ctx context.Context, pass *pass) error {
			return pod.AwaitGone(ctx, pass, resources.ResourceDeployment)
		},
	}
}

func (in Inputs) template(pass *pass) corev1.PodTemplateSpec {
	spec := pod.Restricted(pass.Labels())
	var contents []string
	for _, component := range []component{in.apiServer(pass.Owner), in.controllerManager(pass.Owner), in.scheduler(pass.Owner)} {
		spec.Containers = append(spec.Containers, component.Container)
		spec.Volumes = append(spec.Volumes, component.files.Volume())
		contents = append(contents, component.files.Checksum())
	}
	// Pods of the outgoing template would otherwise count, and leave the new ones together.
	for i := range spec.TopologySpreadConstraints {
		spec.TopologySpreadConstraints[i].MatchLabelKeys = []string{appsv1.DefaultDeploymentUniqueLabelKey}
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: pass.Labels(), Annotations: map[string]string{
			v1alpha1.AnnotationContentChecksum:        utilities.Checksum(contents...),
			v1alpha1.AnnotationVersion:                pass.Owner.Spec.Kubernetes.Tag(),
			"kubectl.kubernetes.io/default-container": apiServerName,
		}},
		Spec: spec,
	}
}

// DisruptionBudget keeps a drain from taking several of the tenant's pods at once.
func DisruptionBudget() pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Object[tenant, *policyv1.PodDisruptionBudget, pipeline.None]{
		Base:   pipeline.Named("disruption-budget"),
		Wanted: func(pass *pass) bool { return pass.Owner.Replicas() > 1 },
		Render: func(pass *pass) (*policyv1.PodDisruptionBudget, error) {
			return pod.OneAtATime(pass.LabelsOf(resources.ResourceDeployment)), nil
		},
	}
}
