package adopt

import (
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/semver"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/json"

	"tenon.dev/tenon/api/v1alpha1"
)

// Tenon's API has the fields of Kamaji's, with the same names. So a spec is decoded as it is. This file then corrects the
// fields that the two operators read differently. Where Kamaji's spec and its running pods disagree, the pods are right.

// decodeSpec reports whether it could read a spec. It refuses each field that Tenon doesn't have.
func decodeSpec[T any](i *Inspection, subject string, encoded []byte, into *T) bool {
	unknown, err := json.UnmarshalStrict(encoded, into, json.DisallowUnknownFields)
	if err != nil {
		i.refuse(subject, "Tenon can't read it: %v.", err)
	}
	for _, field := range unknown {
		i.refuse(subject, "It has the %v, which Tenon doesn't have. Remove it from Kamaji's spec.", field)
	}
	return err == nil
}

// translate fills in Tenon's tenant, and reports whether it could.
func (i *Inspection) translate() bool {
	spec := &i.Tenant.Spec
	if !decodeSpec(i, "spec", i.original.Spec, spec) {
		return false
	}
	i.translateLabels()
	if storage := i.original.Status.Storage; spec.DataStore != "" && spec.DataStore != storage.DataStore {
		i.refuse("dataStore", "Kamaji is about to move the data from DataStore %s. Wait until it has.", storage.DataStore)
	}
	if len(spec.DataStoreOverrides) > 0 {
		i.refuse("dataStoreOverrides", "Part of the data is in another DataStore, and a takeover handles only one.")
	}
	// Tenon's logins need a name of their own, because Kamaji's keeps working until the takeover has finished.
	spec.DataStoreSchema, spec.DataStoreUsername, spec.DataStoreOverrides = i.original.Status.Storage.Setup.Schema, "", nil
	i.translateRanges()
	i.translateAddress()
	i.translateFlags()
	i.translateKonnectivity()

	// Only the user's own containers could have a use for the token, which Kamaji mounts by default.
	deployment := &spec.ControlPlane.Deployment
	if deployment.AutomountServiceAccountToken == nil && hasUserContainers(deployment) {
		deployment.AutomountServiceAccountToken = new(true)
	}
	return true
}

func hasUserContainers(deployment *v1alpha1.DeploymentSpec) bool {
	return len(deployment.AdditionalContainers)+len(deployment.AdditionalInitContainers) > 0
}

// deploymentToolMarks are parts of the labels and annotations by which Helm, Flux and Argo CD recognise their objects.
var deploymentToolMarks = []string{
	"helm.sh/", "fluxcd.io/", "argocd.argoproj.io/", "app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
}

func isDeploymentToolMark(key string) bool {
	return slices.ContainsFunc(deploymentToolMarks, func(mark string) bool { return strings.Contains(key, mark) })
}

// translateLabels leaves out the marks of a deployment tool, which would delete a tenant that it doesn't find in its source.
func (i *Inspection) translateLabels() {
	i.Tenant.Labels = maps.Clone(i.original.Labels)
	maps.DeleteFunc(i.Tenant.Labels, func(key, _ string) bool { return isKamajiName(key) || isDeploymentToolMark(key) })
	isUsers := func(key string) bool { return !isKamajiName(key) && key != corev1.LastAppliedConfigAnnotation }
	if slices.ContainsFunc(slices.Collect(maps.Keys(i.original.Annotations)), isUsers) {
		i.differs("metadata.annotations", "They are not copied to Tenon's tenant.")
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(i.original.Labels)), maps.Keys(i.original.Annotations))
	if slices.ContainsFunc(keys, isDeploymentToolMark) {
		i.differs("metadata", "Helm, Flux or Argo CD seems to manage Kamaji's manifest. Suspend that tool for the takeover. "+
			"After --finish, put Tenon's manifest in the place of Kamaji's.")
	}
}

func (i *Inspection) translateRanges() {
	network := &i.Tenant.Spec.NetworkProfile
	if services := rangesIn[v1alpha1.ServiceRange](i.runningFlag(apiServer, "service-cluster-ip-range")); len(services) > 0 {
		network.ServiceCIDR, network.ServiceCIDRs = services[0], services
	}
	if pods := rangesIn[v1alpha1.PodRange](i.runningFlag(controllerManager, "cluster-cidr")); len(pods) > 0 {
		network.PodCIDR, network.PodCIDRs = pods[0], pods
	}
}

func rangesIn[R ~string](values []string) (ranges []R) {
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			ranges = append(ranges, R(item))
		}
	}
	return ranges
}

func (i *Inspection) translateAddress() {
	controlPlane, network, service := &i.Tenant.Spec.ControlPlane, &i.Tenant.Spec.NetworkProfile, i.objects.Service
	// Kamaji ignores the field for a load balancer.
	network.AllowAddressAsExternalIP = network.AllowAddressAsExternalIP && len(service.Spec.ExternalIPs) > 0
	if ingress := controlPlane.Ingress; ingress != nil {
		ingress.Hostname = withPort(ingress.Hostname, network.Port)
		i.differs("controlPlane.ingress", "Tenon adds the annotations that ask ingress-nginx and HAProxy to pass TLS through.")
	}
	if gateway := controlPlane.Gateway; gateway != nil {
		gateway.Hostname = withPort(gateway.Hostname, network.Port)
		if i.Tenant.Spec.Addons.Konnectivity != nil {
			i.refuse("controlPlane.gateway", "Kamaji routes konnectivity through the Gateway too, and Tenon doesn't. "+
				"The agents would have no way to reach the control plane.")
		}
	}

	address, err := netip.ParseAddr(network.Address)
	if err != nil || service.Spec.Type != corev1.ServiceTypeLoadBalancer || service.Spec.LoadBalancerIP == address.String() {
		return
	}
	hasAddress := func(ingress corev1.LoadBalancerIngress) bool { return ingress.IP == address.String() }
	if slices.ContainsFunc(service.Status.LoadBalancer.Ingress, hasAddress) {
		i.differs("networkProfile.address", "Tenon also asks the load balancer for this address, unless an annotation already does.")
	} else {
		i.refuse("networkProfile.address", "The load balancer has another address than %s, and Tenon would ask it for that one.", address)
	}
}

// withPort spells out Kamaji's default port of a hostname, because Tenon has another.
func withPort(hostname v1alpha1.Hostname, port int32) v1alpha1.Hostname {
	if _, _, err := net.SplitHostPort(string(hostname)); err == nil || hostname == "" {
		return hostname
	}
	return v1alpha1.Hostname(net.JoinHostPort(string(hostname), strconv.Itoa(int(port))))
}

// oldestKonnectivity is the first release that can count its servers by their Leases.
const oldestKonnectivity = "v0.32.0"

func (i *Inspection) translateKonnectivity() {
	spec := i.Tenant.Spec.Addons.Konnectivity
	if spec == nil {
		return
	}
	for _, container := range []*v1alpha1.KonnectivityContainer{&spec.Server.KonnectivityContainer, &spec.Agent.KonnectivityContainer} {
		if version := string(container.Version); semver.IsValid(version) && semver.Compare(version, oldestKonnectivity) < 0 {
			container.Version = ""
		}
	}
	if spec.Server.Version == "" || spec.Agent.Version == "" {
		i.differs("addons.konnectivity", "The version becomes %s, unless the spec names %s or later.",
			v1alpha1.DefaultKonnectivityVersion, oldestKonnectivity)
	}
	i.differs("addons.konnectivity", "The agents are replaced. Meanwhile, the API server's calls to nodes and pods may fail, "+
		"such as for `kubectl logs` or for a webhook.")
}
