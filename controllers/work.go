package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// +kubebuilder:rbac:groups=tenon.dev,resources=works;clusterworks,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=tenon.dev,resources=works/status;clusterworks/status,verbs=update

// Work is the kind, as the engine sees it.
func (o *Operator) Work() pipeline.Kind[*v1alpha1.Work] {
	return workKind[*v1alpha1.Work](o, resources.KindWork)
}

// ClusterWork is the kind, as the engine sees it. It has the same handlers as a Work.
func (o *Operator) ClusterWork() pipeline.Kind[*v1alpha1.ClusterWork] {
	return workKind[*v1alpha1.ClusterWork](o, resources.KindClusterWork)
}

func workKind[W works.Work](o *Operator, name string) pipeline.Kind[W] {
	return pipeline.Kind[W]{
		Name:          name,
		KeyPrefix:     func(owner W) client.ObjectKey { return o.works.KeyPrefix(owner) },
		Build:         func(p *pipeline.Pipeline[W]) pipeline.Summary[W] { return workPipeline(o, p) },
		BeforeCleanUp: retainIfUninstalling[W],
		Forget:        o.workMetrics.Forget,
	}
}

// workPipeline touches no member cluster. Each member's own handlers fetch the bundle that is assigned to it, and deliver that.
func workPipeline[W works.Work](o *Operator, p *pipeline.Pipeline[W]) pipeline.Summary[W] {
	var (
		progress  works.Progress
		delivered works.DeliveryStatus
	)
	manifests := pipeline.Add(p, works.Manifests[W](o.works))
	chart := pipeline.Add(p, works.Chart[W](o.works))
	dependencies := pipeline.Add(p, works.FindDependencies[W](o.works))
	fleet := pipeline.Add(p, works.Members[W](o.works))
	bundles := pipeline.Add(p, works.PrepareBundles[W](o.works, manifests, chart, fleet))
	pipeline.Add(p, works.Rollout[W](fleet, dependencies, bundles, &progress))
	pipeline.Add(p, works.Delivery[W](fleet, &progress, &delivered))

	return func(_ context.Context, pass *pipeline.Pass[W]) error {
		status := pass.Owner.WorkStatus()
		delivered.Report = status.Report
		*status = delivered.WorkStatus
		health, reason, message := delivered.HealthCondition()
		pass.SetCondition(v1alpha1.ConditionHealthy, health, reason, message)
		o.workMetrics.Export(pass.Owner)
		return nil
	}
}
