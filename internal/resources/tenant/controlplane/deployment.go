package controlplane

import (
	"cmp"
	"context"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// Deployment returns the handler of the Deployment that runs the tenant's control plane.
func Deployment(in Inputs) pipeline.Resource[tenant, Pods] {
	var current Pods
	var ids pod.IDs
	return deploymentHandler{&pipeline.Object[tenant, *appsv1.Deployment, Pods]{
		Base: pipeline.Named(resources.ResourceDeployment, in.required()...),
		Gather: func(ctx context.Context, pass *pass) (err error) {
			if ids, err = pod.IDsFor(ctx, pass, pass.Owner.Namespace); err != nil {
				return err
			}
			current, err = Observe(ctx, pass)
			return err
		},
		Render: func(pass *pass) (*appsv1.Deployment, error) {
			spec := pass.Owner.Spec.ControlPlane.Deployment
			template, err := in.podTemplate(pass)
			if err != nil {
				return nil, err
			}
			if spec.PodSecurityContext == nil {
				ids.ApplyTo(template.Spec.SecurityContext)
			}
			desired := &appsv1.Deployment{ObjectMeta: resources.ObjectMeta(spec.AdditionalMetadata), Spec: appsv1.DeploymentSpec{
				Replicas:             new(pass.Owner.Replicas()),
				Selector:             &metav1.LabelSelector{MatchLabels: pass.Labels()},
				Template:             template,
				Strategy:             strategyWithDefaults(spec.Strategy),
				RevisionHistoryLimit: new(int32(1)),
			}}
			in.Login.Value().NoteRevisions(desired)
			if inForce := in.InForce.Value(); inForce.OnTrial {
				slowDownForTrial(&desired.Spec, current.servesOtherMinorThan(in.Version.Value()), inForce.Halted)
			}
			if limit := in.Login.Value().MaxReplicas; limit > 0 {
				desired.Spec.Replicas = new(min(*desired.Spec.Replicas, limit))
			}
			if in.Placement.Value().Stopped() {
				desired.Spec.Replicas = new(int32(0))
			}
			return desired, in.postponeOperatorUpdate(pass, desired, current)
		},
		Observe: func(_ context.Context, pass *pass, deployment *appsv1.Deployment) (Pods, error) {
			pods := Pods{deployment: deployment, pods: current.pods, applied: true}
			return pods, cmp.Or(stoppedForData(in.Placement.Value()), pods.rolloutProblem(pass.Now))
		},
		Gone: func(ctx context.Context, pass *pass) error {
			return pod.WaitUntilStopped(ctx, pass, resources.ResourceDeployment)
		},
	}, in.Placement}
}

type deploymentHandler struct {
	*pipeline.Object[tenant, *appsv1.Deployment, Pods]
	placement *pipeline.Handle[tenantdata.Placement]
}

// CreateOrUpdate implements pipeline.Resource. It stalls if the API server, or one of its admission rules, refuses the Deployment.
func (h deploymentHandler) CreateOrUpdate(ctx context.Context, pass *pass) (Pods, error) {
	var err error
	switch placement := h.placement.Value(); {
	case placement.Pausing():
		err = stopAtOnce(ctx, pass)
	case placement.Stopped():
		err = stopPromptly(ctx, pass)
	}
	if err != nil {
		return Pods{}, err
	}
	pods, err := h.Object.CreateOrUpdate(ctx, pass)
	if kube.IsRefusal(err) {
		return pods, pipeline.Stall("Invalid",
			"the management cluster refuses the tenant's Deployment, so check spec.controlPlane.deployment: %v", err)
	}
	return pods, err
}

// CleanUp implements pipeline.Resource.
func (h deploymentHandler) CleanUp(ctx context.Context, pass *pass) error {
	if err := stopPromptly(ctx, pass); err != nil {
		return err
	}
	return h.Object.CleanUp(ctx, pass)
}

// IsRefusal reports whether the outcome of the Deployment's handler means that no Deployment can be made from the configuration.
func IsRefusal(problem pipeline.Problem) bool {
	return problem.State == v1alpha1.StateStalled && problem.Reason != "Conflict"
}

// stoppedForData says why the control plane is scaled to zero while its data is loaded or moved. It returns nil at other times.
func stoppedForData(placement tenantdata.Placement) error {
	switch {
	case placement.Restore != "":
		return pipeline.WaitForWatch("Restoring",
			"the API is stopped until `tenon restore` has loaded the data: if that command was interrupted, run it again")
	case placement.Stopped() && placement.Replacement.Step != "":
		return pipeline.WaitForWatch(tenantdata.ReasonReplacing, "the API is stopped while its data is replaced")
	case placement.Stopped():
		return pipeline.WaitForWatch("Migrating", "the API is stopped while the data moves to DataStore %s", placement.Target)
	}
	return nil
}
