package clusterapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

const reasonTenantInvalid = "TenantInvalid"

// TenantSpec returns the handler that puts the tenant's spec together, from the control plane and its Cluster.
func TenantSpec(ofCluster *pipeline.Handle[cluster]) pipeline.Resource[controlPlane, v1alpha1.TenantControlPlaneSpec] {
	return &pipeline.Lookup[controlPlane, v1alpha1.TenantControlPlaneSpec]{
		Base: pipeline.Named("tenant-spec", ofCluster),
		Read: func(_ context.Context, pass *pass) (v1alpha1.TenantControlPlaneSpec, error) {
			c := ofCluster.Value()
			spec, err := buildSpec(pass.Owner, c)
			if err != nil {
				return spec, pipeline.Stall(reasonTenantInvalid, "%v", err)
			}
			if err := checkEndpointsAgree(pass.Owner, c); err != nil {
				return spec, err
			}
			provisioned := ptr.Deref(c.Status.Initialization.InfrastructureProvisioned, false)
			if !provisioned && ptr.Deref(pass.Owner.Spec.WaitForInfrastructure, true) {
				return spec, pipeline.WaitForWatch("WaitingForInfrastructure", "waiting for the infrastructure of Cluster %s. "+
					"If its provider waits for the control plane's endpoint, set spec.waitForInfrastructure to false", c.Name)
			}
			return spec, nil
		},
	}
}

func parseTenant(owner controlPlane) (spec v1alpha1.TenantControlPlaneSpec, err error) {
	if owner.Spec.Tenant == nil {
		return spec, nil
	}
	if spec, err = resources.ParseTenantSpec(owner.Spec.Tenant.Raw); err != nil {
		return spec, fmt.Errorf("spec.tenant must be the spec of a TenantControlPlane: %w", err)
	}
	return spec, nil
}

func buildSpec(owner controlPlane, c cluster) (v1alpha1.TenantControlPlaneSpec, error) {
	spec, err := parseTenant(owner)
	switch {
	case err != nil:
		return spec, err
	case spec.Kubernetes.Version != "":
		return spec, errors.New("remove spec.tenant.kubernetes.version, because spec.version sets the version")
	case spec.ControlPlane.Deployment.Replicas != nil:
		return spec, errors.New("remove spec.tenant.controlPlane.deployment.replicas, because spec.replicas sets the replicas")
	}
	spec.Kubernetes.Version, spec.ControlPlane.Deployment.Replicas = owner.Spec.Version, owner.Spec.Replicas
	if err := addClusterNetwork(&spec.NetworkProfile, c.Spec.ClusterNetwork); err != nil {
		return spec, err
	}
	if endpoint, given := givenEndpoint(owner, c); given {
		err = addEndpoint(&spec, endpoint)
	}
	return spec, err
}

// addClusterNetwork copies the settings that the Cluster has. It refuses a different value in spec.tenant, which would be ignored.
func addClusterNetwork(profile *v1alpha1.NetworkProfile, network clusterv1.ClusterNetwork) error {
	return errors.Join(
		setRanges(&profile.PodCIDRs, profile.PodCIDR, network.Pods.CIDRBlocks, "podCidr", "pods"),
		setRanges(&profile.ServiceCIDRs, profile.ServiceCIDR, network.Services.CIDRBlocks, "serviceCidr", "services"),
		setValue(&profile.ClusterDomain, network.ServiceDomain, "clusterDomain", "serviceDomain"),
		setValue(&profile.Port, network.APIServerPort, "port", "apiServerPort"),
	)
}

func setValue[V comparable](inTenant *V, inCluster V, tenantField, clusterField string) error {
	var unset V
	switch {
	case inCluster == unset:
	case *inTenant == unset:
		*inTenant = inCluster
	case *inTenant != inCluster:
		return differs(tenantField, clusterField)
	}
	return nil
}

func setRanges[R ~string](several *[]R, one R, blocks []string, tenantField, clusterField string) error {
	var inCluster []R
	for _, block := range blocks {
		inCluster = append(inCluster, R(block))
	}
	switch {
	case len(inCluster) == 0:
		return nil
	case one != "" && !slices.Equal([]R{one}, inCluster):
		return differs(tenantField, clusterField)
	case len(*several) > 0 && !slices.Equal(*several, inCluster):
		return differs(tenantField+"s", clusterField)
	}
	*several = inCluster
	return nil
}

func differs(tenantField, clusterField string) error {
	return fmt.Errorf("spec.tenant.networkProfile.%s differs from the Cluster's spec.clusterNetwork.%s: remove one of them",
		tenantField, clusterField)
}

// givenEndpoint returns the Cluster's endpoint if that comes from its infrastructure or from a user, and not from this control plane.
func givenEndpoint(owner controlPlane, c cluster) (_ controlplanev1.APIEndpoint, given bool) {
	endpoint := controlplanev1.APIEndpoint{Host: c.Spec.ControlPlaneEndpoint.Host, Port: c.Spec.ControlPlaneEndpoint.Port}
	return endpoint, c.Spec.ControlPlaneEndpoint.IsValid() && endpoint != owner.Spec.ControlPlaneEndpoint
}

// addEndpoint makes a tenant serve at the Cluster's endpoint.
// If the tenant has an address of its own, the endpoint is a proxy in front of that, and only needs to be in the certificate.
func addEndpoint(spec *v1alpha1.TenantControlPlaneSpec, endpoint controlplanev1.APIEndpoint) error {
	profile := &spec.NetworkProfile
	if profile.Address != "" || spec.ControlPlane.Ingress != nil || spec.ControlPlane.Gateway != nil {
		if !slices.ContainsFunc(profile.CertSANs, func(name string) bool { return strings.EqualFold(name, endpoint.Host) }) {
			profile.CertSANs = append(profile.CertSANs, endpoint.Host)
		}
		return nil
	}
	if profile.Port != 0 && profile.Port != endpoint.Port {
		return fmt.Errorf("the Cluster's endpoint is %s, "+
			"but its spec.clusterNetwork.apiServerPort or spec.tenant.networkProfile.port is %d: use one port. "+
			"If the endpoint forwards to another address, put that in spec.tenant.networkProfile.address", endpoint, profile.Port)
	}
	profile.Address, profile.Port = endpoint.Host, endpoint.Port
	return nil
}
