package clusterapi

import (
	"context"
	"net"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
)

// Endpoint returns the handler that offers the tenant's endpoint to a Cluster that has none.
// Cluster API copies the endpoint only once, so the handler needs the tenant to be applied and healthy first.
func Endpoint(
	ofCluster *pipeline.Handle[cluster], current *pipeline.Handle[tenant], applied, healthy pipeline.Dependency,
) pipeline.Resource[controlPlane, pipeline.None] {
	return &pipeline.Action[controlPlane, pipeline.None]{
		Base: pipeline.Named("endpoint", ofCluster, current, applied, healthy),
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			offer, err := endpointToOffer(pass.Owner, ofCluster.Value(), current.Value())
			if err != nil {
				return none, err
			}
			return none, kube.Edit(ctx, pass, pass.Owner, func() { pass.Owner.Spec.ControlPlaneEndpoint = offer })
		},
	}
}

// checkEndpointsAgree keeps an edit of the Cluster's endpoint from moving a tenant away from the address that it has offered.
func checkEndpointsAgree(owner controlPlane, c cluster) error {
	offered := owner.Spec.ControlPlaneEndpoint
	if given, isGiven := givenEndpoint(owner, c); isGiven && offered != (controlplanev1.APIEndpoint{}) {
		return pipeline.Stall("EndpointDiffers", "spec.controlPlaneEndpoint is %s, but the endpoint of Cluster %s is %s: "+
			"make them the same, or remove spec.controlPlaneEndpoint to move the tenant to the Cluster's", offered, c.Name, given)
	}
	return nil
}

// endpointToOffer returns what spec.controlPlaneEndpoint should be. That is empty if the Cluster's endpoint comes from elsewhere.
func endpointToOffer(owner controlPlane, c cluster, t tenant) (none controlplanev1.APIEndpoint, _ error) {
	offered := owner.Spec.ControlPlaneEndpoint
	if _, isGiven := givenEndpoint(owner, c); isGiven {
		return none, nil
	}
	actual, err := endpointOf(t)
	switch {
	case err != nil:
		return none, err
	case offered == none, offered == actual:
		return actual, nil
	case !metav1.HasAnnotation(owner.ObjectMeta, controlplanev1.AnnotationInitialized) && !c.Spec.ControlPlaneEndpoint.IsValid():
		return none, pipeline.Stall("EndpointDiffers", "spec.controlPlaneEndpoint is %s, but tenant %s is at %s: remove that field. "+
			"To choose an address, set it on the Cluster or in spec.tenant", offered, t.Name, actual)
	}
	return none, pipeline.Stall("EndpointDiffers", "Machines join at %s, but tenant %s is at %s: give the tenant its earlier address. "+
		"To keep the new address, put it in spec.controlPlaneEndpoint of both this object and Cluster %s, and replace the Machines",
		offered, t.Name, actual, c.Name)
}

// endpointOf returns the address at which a tenant's users and kubelets reach it.
func endpointOf(t tenant) (controlplanev1.APIEndpoint, error) {
	host, portText, _ := net.SplitHostPort(t.Status.ControlPlaneEndpoint) // A failure leaves no port to parse.
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return controlplanev1.APIEndpoint{}, pipeline.WaitForWatch("NoEndpoint", "waiting for tenant %s to get an address", t.Name)
	}
	return controlplanev1.APIEndpoint{Host: host, Port: int32(port)}, nil
}
