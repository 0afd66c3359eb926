package resources

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"tenon.dev/tenon/internal/pipeline"
)

// Endpoint is where a tenant's API is served.
type Endpoint struct {
	// ClusterIP and Port are the Service's, which is the operator's only way to the tenant.
	ClusterIP string
	Port      int32
}

// Service leads to the tenant's API servers.
func Service() pipeline.Resource[tenant, Endpoint] {
	return &pipeline.Object[tenant, *corev1.Service, Endpoint]{
		Base: pipeline.Named("service"),
		Render: func(pass *pass) (*corev1.Service, error) {
			return &corev1.Service{Spec: corev1.ServiceSpec{
				Type:     corev1.ServiceTypeClusterIP,
				Selector: pass.LabelsOf(ResourceDeployment),
				Ports: []corev1.ServicePort{{
					Name: APIServerPortName, Port: APIServerPort, TargetPort: intstr.FromString(APIServerPortName), Protocol: corev1.ProtocolTCP,
				}},
			}}, nil
		},
		Observe: func(_ context.Context, _ *pass, service *corev1.Service) (Endpoint, error) {
			return Endpoint{service.Spec.ClusterIP, APIServerPort}, nil
		},
	}
}
