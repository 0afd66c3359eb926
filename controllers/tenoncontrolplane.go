package controllers

import (
	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/clusterapi"
)

// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=tenoncontrolplanes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=controlplane.cluster.x-k8s.io,resources=tenoncontrolplanes/status,verbs=update
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=machines;machinepools,verbs=list
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get,resourceNames=clusters.cluster.x-k8s.io;tenoncontrolplanes.controlplane.cluster.x-k8s.io

type controlPlane = *controlplanev1.TenonControlPlane

// TenonControlPlane is the kind, as the engine sees it.
func (o *Operator) TenonControlPlane() pipeline.Kind[controlPlane] {
	clusters := clusterapi.Clusters{Watch: o.Clusters.Watch}
	return pipeline.Kind[controlPlane]{
		Name:              resources.KindControlPlane,
		KeyPrefix:         clusterapi.ClusterKey,
		NoOwnerReferences: true,
		Paused:            clusters.Paused,
		BeforeCleanUp:     clusters.HoldDeletion,
		Build: func(p *pipeline.Pipeline[controlPlane]) pipeline.Summary[controlPlane] {
			addControlPlaneHandlers(p, clusters)
			return clusterapi.Summarize
		},
	}
}

// addControlPlaneHandlers is the list of handlers. A deletion cleans up from the bottom, so the Secrets go before the tenant.
func addControlPlaneHandlers(p *pipeline.Pipeline[controlPlane], clusters clusterapi.Clusters) {
	moveBlocked := pipeline.Add(p, clusterapi.BlockMove())
	cluster := pipeline.Add(p, clusters.Handler())
	takenOver := pipeline.Add(p, clusterapi.TakeOver(cluster))
	spec := pipeline.Add(p, clusterapi.TenantSpec(cluster))
	applied := pipeline.Add(p, clusters.Tenant(spec, moveBlocked, takenOver))

	current := pipeline.Add(p, clusterapi.CurrentTenant(takenOver))
	healthy := pipeline.Add(p, clusterapi.TenantHealth(current))
	endpoint := pipeline.Add(p, clusterapi.Endpoint(cluster, current, applied, healthy))

	ca := pipeline.Add(p, clusterapi.TenantCA(current))
	publishedCA := pipeline.Add(p, clusterapi.PublishCA(ca))
	kubeconfig := pipeline.Add(p, clusterapi.Kubeconfig(current, ca))
	pipeline.Add(p, clusterapi.Initialize(current, endpoint, publishedCA, kubeconfig))
}
