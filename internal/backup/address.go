package backup

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
)

// address is where clients look for a tenant. An empty port stands for every port.
type address struct{ host, port string }

// parseAddress gives one spelling to each host.
func parseAddress(host, port string) address {
	if name, ownPort, err := net.SplitHostPort(host); err == nil {
		host, port = name, ownPort
	}
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.String()
	}
	return address{strings.TrimSuffix(strings.ToLower(host), "."), port}
}

func (a address) overlaps(other address) bool {
	return a.host == other.host && (a.port == other.port || a.port == "" || other.port == "")
}

// addressesOf lists those that a tenant asks for in its spec, or has been given.
func addressesOf(tenant *v1alpha1.TenantControlPlane) (addresses []address) {
	add := func(host, port string) {
		if host != "" {
			addresses = append(addresses, parseAddress(host, port))
		}
	}
	network, controlPlane := tenant.Spec.NetworkProfile, tenant.Spec.ControlPlane
	port := strconv.Itoa(int(cmp.Or(network.Port, resources.APIServerPort)))
	add(network.Address, port)
	add(network.AdvertiseAddress, port)
	add(tenant.Status.ControlPlaneEndpoint, port)
	if controlPlane.Ingress != nil {
		add(string(controlPlane.Ingress.Hostname), "")
	}
	if controlPlane.Gateway != nil {
		add(string(controlPlane.Gateway.Hostname), "")
	}
	return addresses
}

// annotatedHosts lists the values of the Service's annotations that could ask a load balancer or a DNS controller for an address.
func annotatedHosts(tenant *v1alpha1.TenantControlPlane) (hosts []address) {
	for _, value := range tenant.Spec.ControlPlane.Service.AdditionalMetadata.Annotations {
		for host := range strings.SplitSeq(value, ",") {
			if strings.ContainsAny(host, ".:") {
				hosts = append(hosts, parseAddress(strings.TrimSpace(host), ""))
			}
		}
	}
	return hosts
}

// checkAddressIsFree keeps a copy from taking the clients of its living original.
func (r *Restore) checkAddressIsFree(ctx context.Context, cluster client.Reader) error {
	wanted := append(addressesOf(r.Tenant), annotatedHosts(r.Tenant)...)
	if !r.IsCopy() || len(wanted) == 0 {
		return nil
	}
	const remedy = "give the copy another address or none with --patch, such as '{networkProfile: {address: null}, controlPlane: {ingress: null}}'"
	original := &v1alpha1.TenantControlPlane{}
	if err := cluster.Get(ctx, r.archive.TenantKey(), original); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("checking that the original tenant %s doesn't use the copy's address: %w\nA copy that asks for no address needs no check", r.archive.TenantKey(), err)
	}
	for _, used := range addressesOf(original) {
		for _, asked := range wanted {
			if used.overlaps(asked) {
				return fmt.Errorf("tenant %s has the same address as its copy would, %s: %s", r.archive.TenantKey(), used.host, remedy)
			}
		}
	}
	return nil
}
