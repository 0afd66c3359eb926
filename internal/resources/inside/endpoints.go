package inside

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// KubernetesEndpoints points the Service "kubernetes" at the tenant's endpoint, in the API servers' stead.
func KubernetesEndpoints(api *pipeline.Handle[API], endpoint *pipeline.Handle[resources.Endpoint]) handler {
	return keep("kubernetes-endpoints", api, func(*pass) (objects, error) {
		address, err := netip.ParseAddr(endpoint.Value().ClusterIP)
		return endpointsOf(address, endpoint.Value().Port), err
	}, endpoint)
}

//nolint:staticcheck // Prometheus and other clients still read Endpoints.
func endpointsOf(address netip.Addr, port int32) objects {
	const name, portName = "kubernetes", "https"
	family := discoveryv1.AddressTypeIPv4
	if address.Is6() {
		family = discoveryv1.AddressTypeIPv6
	}
	return objects{
		&discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{discoveryv1.LabelServiceName: name}},
			AddressType: family,
			Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{address.String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}},
			Ports:       []discoveryv1.EndpointPort{{Name: new(portName), Port: &port, Protocol: new(corev1.ProtocolTCP)}},
		},
		&corev1.Endpoints{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: map[string]string{discoveryv1.LabelSkipMirror: "true"}},
			Subsets: []corev1.EndpointSubset{{
				Addresses: []corev1.EndpointAddress{{IP: address.String()}},
				Ports:     []corev1.EndpointPort{{Name: portName, Port: port, Protocol: corev1.ProtocolTCP}},
			}},
		},
	}
}
