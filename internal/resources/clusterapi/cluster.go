package clusterapi

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// Clusters finds the Cluster of a control plane, whether or not Cluster API is installed.
type Clusters struct {
	// Watch reports whether the kind Cluster is served. Once it is, Watch makes sure that changes to Clusters wake their control planes.
	Watch func() (found bool, _ error)
}

// ControlPlaneOf returns the name of a Cluster's TenonControlPlane, or "" if the Cluster has another kind of control plane.
func ControlPlaneOf(c cluster) string {
	reference := c.Spec.ControlPlaneRef
	if reference.APIGroup != controlplanev1.GroupVersion.Group || reference.Kind != resources.KindControlPlane {
		return ""
	}
	return reference.Name
}

// find returns the Cluster whose spec.controlPlaneRef names the owner, or nil if there is none.
func (c Clusters) find(ctx context.Context, pass *pass) (cluster, error) {
	if installed, err := c.Watch(); !installed {
		return nil, err
	}
	found := &clusterv1.Cluster{}
	if exists, err := pass.Find(ctx, pass.Key(""), found); !exists || ControlPlaneOf(found) != pass.Owner.Name {
		return nil, err
	}
	return found, nil
}

// Handler returns the handler that gives the Cluster to the later handlers.
func (c Clusters) Handler() pipeline.Resource[controlPlane, cluster] {
	return &pipeline.Lookup[controlPlane, cluster]{
		Base: pipeline.Named("cluster"),
		Read: func(ctx context.Context, pass *pass) (cluster, error) {
			installed, err := c.Watch()
			if err != nil {
				return nil, err
			}
			if !installed {
				return nil, pipeline.Stall("ClusterAPIMissing",
					"this management cluster doesn't serve Clusters of %s: install Cluster API v1.11 or later", clusterv1.GroupVersion)
			}
			found, err := c.find(ctx, pass)
			if found != nil || err != nil {
				return found, err
			}
			if err := pass.RequireLive(); err != nil {
				return nil, err
			}
			return nil, pipeline.WaitForWatch("NoCluster",
				"waiting for a Cluster whose spec.controlPlaneRef names this TenonControlPlane, and for Cluster API to link the two")
		},
	}
}

// Paused is the kind's pipeline.Kind.Paused. It follows Cluster API's two ways to pause a control plane.
//
// The tenant is not paused with it. A paused tenant's certificates would expire, and `clusterctl move` leaves a Cluster paused.
func (c Clusters) Paused(ctx context.Context, pass *pass) (until string, _ error) {
	if metav1.HasAnnotation(pass.Owner.ObjectMeta, clusterv1.PausedAnnotation) {
		return "the annotation " + clusterv1.PausedAnnotation + " is removed", nil
	}
	found, err := c.find(ctx, pass)
	if found == nil || found.Spec.Paused == nil || !*found.Spec.Paused {
		return "", err
	}
	return "spec.paused of Cluster " + found.Name + " is false", nil
}
