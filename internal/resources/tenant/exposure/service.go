package exposure

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenant/config"
)

const resourceService = "service"

// Service returns the handler of the Service in front of the tenant's pods. Its value is the tenant's endpoint.
// The routes are the handles of the Ingress and the TLSRoute.
//
// A tenant that has an endpoint keeps it until the one that its spec asks for exists. So an edit that can't work
// changes no certificate or kubeconfig, and blocks no later handler.
//
// A Service with an external IP can capture any node's traffic to that address. So external IPs need allowExternalIPs.
func Service(
	allowExternalIPs bool, tlsRoutes OptionalKind, routes ...*pipeline.Handle[pipeline.None],
) pipeline.Resource[tenant, config.Endpoint] {
	h := &serviceHandler{allowExternalIPs: allowExternalIPs, tlsRoutes: tlsRoutes, routes: routes}
	h.Object = &pipeline.Object[tenant, *corev1.Service, config.Endpoint]{
		Base:    pipeline.Named(resourceService),
		Gather:  h.gather,
		Render:  h.render,
		Refused: explainNodePort,
		Observe: h.observe,
	}
	return h
}

type serviceHandler struct {
	*pipeline.Object[tenant, *corev1.Service, config.Endpoint]
	allowExternalIPs bool
	tlsRoutes        OptionalKind
	routes           []*pipeline.Handle[pipeline.None]

	// current is the Service before this pass. It is empty if the tenant has none.
	current, desired *corev1.Service
	// earlier are the addresses that the tenant had before this pass, and next are those that go with the desired Service.
	// Each is nil if there are none.
	earlier, next *addresses
	// awaited are the addresses that the tenant gets once a load balancer has added its own. It is nil if none is awaited.
	awaited *addresses
	// problem is the handler's outcome if the desired Service is applied.
	problem error
}

// gather reads the Service, and chooses the tenant's next addresses.
func (h *serviceHandler) gather(ctx context.Context, pass *pass) (err error) {
	if h.current, err = findService(ctx, pass); err != nil {
		return err
	}
	if !pass.Owns(resourceService, h.current) {
		h.current = &corev1.Service{}
	}
	h.desired, h.earlier = renderService(pass), recordedAddresses(h.current)
	if err := stayOnKamajiPods(ctx, pass, h.desired, h.current); err != nil {
		return err
	}
	// The records on the Service must come from this handler, and not from the spec's additionalMetadata.
	delete(h.desired.Annotations, annotationAddresses)
	delete(h.desired.Annotations, annotationPendingSince)

	wanted := desiredAddresses(pass.Owner, h.current)
	if h.earlier != nil && h.routeHasFailed() {
		wanted.Route = h.earlier.Route
	}

	h.next = &wanted
	switch {
	case lacksAddress(pass.Owner):
		h.next, h.problem = nil, addressMissing()
	case lacksLoadBalancer(h.desired, wanted):
		if h.earlier != nil {
			h.next = h.earlier.withRoute(wanted.Route)
		} else if wanted.Address == "" {
			h.next = nil
		}
		h.awaited = &wanted
		since := pendingSince(h.current, pass.Now)
		metav1.SetMetaDataAnnotation(&h.desired.ObjectMeta, annotationPendingSince, since.UTC().Format(time.RFC3339))
		h.problem = loadBalancerProblem(pass.Owner.Name, h.next, pass.Now.Sub(since))
	}
	if h.earlier != nil {
		h.earlier = h.earlier.withRoute(wanted.Route)
		return nil
	}
	// A new tenant must not start with another tenant's hostname in its certificate and its kubeconfigs.
	if _, err = checkHostname(ctx, pass, h.tlsRoutes); isStall(err) {
		h.next, h.awaited, h.problem = nil, nil, err
		return nil
	}
	return err
}

func (h *serviceHandler) routeHasFailed() bool {
	for _, route := range h.routes {
		if _, _, err := route.IfWanted(); err != nil {
			return true
		}
	}
	return false
}

func (h *serviceHandler) render(*pass) (*corev1.Service, error) {
	if h.next == nil {
		return h.desired, nil
	}
	record, err := json.Marshal(h.next)
	metav1.SetMetaDataAnnotation(&h.desired.ObjectMeta, annotationAddresses, string(record))
	return h.desired, err
}

// CreateOrUpdate implements pipeline.Resource.
func (h *serviceHandler) CreateOrUpdate(ctx context.Context, pass *pass) (config.Endpoint, error) {
	switch {
	case pass.Owner.Spec.NetworkProfile.AllowAddressAsExternalIP && !h.allowExternalIPs:
		return h.keepCurrent(ctx, pass, pipeline.Stall("ExternalIPsForbidden", "spec.networkProfile.allowAddressAsExternalIP is set, "+
			"but the operator doesn't allow external IPs: remove the field, or run the operator with --allow-external-ips"))
	case lacksAddress(pass.Owner) && h.earlier != nil:
		// The desired Service could end a load balancer that clients use, and offer them nothing in its place.
		return h.keepCurrent(ctx, pass, h.problem)
	}
	endpoint, err := h.Object.CreateOrUpdate(ctx, pass)
	if err = stallIfRefused(err, "spec.controlPlane.service and spec.networkProfile"); isStall(err) {
		return h.keepCurrent(ctx, pass, err)
	}
	return endpoint, cmp.Or(err, h.problem)
}

func (h *serviceHandler) observe(ctx context.Context, pass *pass, applied *corev1.Service) (endpoint config.Endpoint, _ error) {
	// In a plan, the answer to the apply already has a load balancer's address.
	if hosts := loadBalancerHosts(applied); h.awaited != nil && len(hosts) > 0 {
		h.awaited.LoadBalancer = hosts
		h.next, h.problem = h.awaited, nil
	}
	if h.next != nil {
		endpoint = endpointOf(*h.next, applied)
	}
	// If the next write is refused, the tenant must go on with the Service that has just been applied.
	h.current, h.earlier = applied, h.next
	return endpoint, releaseNodePorts(ctx, pass, applied)
}

// keepCurrent reports why the desired Service can't be applied, and returns the endpoint of the Service as it exists.
func (h *serviceHandler) keepCurrent(ctx context.Context, pass *pass, stall error) (config.Endpoint, error) {
	port := resources.ServicePort(h.current, resources.APIServerPortName)
	kept := h.earlier
	if kept == nil && h.current.Spec.Type == h.desired.Spec.Type && port == pass.Owner.Spec.NetworkProfile.Port {
		// The Service has no record, but it is still what the spec's addresses lead to.
		kept = h.next
	}
	if kept == nil || port == 0 || len(h.current.Spec.ClusterIPs) == 0 {
		return config.Endpoint{}, stall
	}
	// Whatever else is wrong with the spec, the Service must select the control plane's pods.
	if err := kube.Edit(ctx, pass, h.current, func() { copyTargets(h.current, h.desired) }); err != nil {
		return config.Endpoint{}, err
	}
	problem := pipeline.Classify(stall)
	return endpointOf(*kept, h.current), pipeline.StallAndContinue(problem.Reason, "%s", problem.Message)
}

// findService returns the Service that has the tenant's name, or an empty one.
func findService(ctx context.Context, pass *pass) (*corev1.Service, error) {
	service := &corev1.Service{}
	_, err := pass.Find(ctx, pass.Key(""), service)
	return service, err
}

// lacksAddress reports whether the spec asks for node ports, without saying how clients reach the nodes.
func lacksAddress(tenant tenant) bool {
	serviceType, network := tenant.Spec.ControlPlane.Service.ServiceType, tenant.Spec.NetworkProfile
	return serviceType == corev1.ServiceTypeNodePort && network.Address == "" && network.AdvertiseAddress == ""
}

func addressMissing() error {
	return pipeline.Stall("AddressMissing",
		"the serviceType is NodePort, so Tenon needs the address at which clients reach the nodes: set spec.networkProfile.address")
}
