package adopt

import (
	"bytes"
	"encoding/json"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
)

// listDifferences adds the fields that keep their value, but that Tenon acts on in another way than Kamaji.
func (i *Inspection) listDifferences() {
	const inDeployment = "controlPlane.deployment."
	spec := i.Tenant.Spec
	deployment, addons := spec.ControlPlane.Deployment, spec.Addons
	// These types always encode.
	placement, _ := json.Marshal(v1alpha1.DeploymentSpec{
		Affinity: deployment.Affinity, TopologySpreadConstraints: deployment.TopologySpreadConstraints,
	})
	resources := deployment.Resources

	for _, row := range []struct {
		applies       bool
		subject, text string
	}{{
		!slices.Contains(spec.Kubernetes.AdmissionControllers, "NodeRestriction"), "kubernetes.admissionControllers",
		"NodeRestriction is added, so a kubelet can change only its own Node and its own pods.",
	}, {
		true, "kubernetes.kubelet",
		"The kubelet configuration starts from kubeadm's, and not from Kamaji's. A node reads it when it joins or is upgraded.",
	}, {
		true, "storage",
		"The tenant gets a quota and a write rate. The quota is an eighth of the datastore's capacity, or more if the data needs it.",
	}, {
		true, "certificates",
		"The CAs and the service-account key stay. The other certificates and the kubeconfigs are issued again, with ECDSA keys. " +
			"The earlier ones remain valid.",
	}, {
		true, inDeployment + "podAdditionalMetadata",
		"The pods and the other objects have Tenon's labels, and not Kamaji's. Check what selects them, such as a ServiceMonitor.",
	}, {
		deployment.PodSecurityContext == nil && !hasUserContainers(&deployment), inDeployment + "podSecurityContext",
		"The containers run as a numeric user, with a read-only root filesystem.",
	}, {
		deployment.PodSecurityContext == nil && hasUserContainers(&deployment), inDeployment + "podSecurityContext",
		"The containers run as a numeric user. That includes your additional containers, unless they name a user themselves.",
	}, {
		len(deployment.AdditionalVolumes) > 0, inDeployment + "additionalVolumes",
		"Changing a ConfigMap or a Secret that these volumes mount rolls the pods.",
	}, {
		bytes.Contains(placement, []byte(kamajiDomain)), inDeployment + "affinity",
		"The affinity or the topologySpreadConstraints select pods by Kamaji's labels, so they no longer match the tenant's pods.",
	}, {
		resources.APIServer == nil || resources.ControllerManager == nil || resources.Scheduler == nil,
		inDeployment + "resources", "A container that has no resources in the spec gets Tenon's default requests.",
	}, {
		deployment.Probes != v1alpha1.Probes{}, inDeployment + "probes",
		"A failing controller manager or scheduler is restarted, but no longer makes its pod unready.",
	}, {
		deployment.Strategy.Type == "" && deployment.Strategy.RollingUpdate == nil, inDeployment + "strategy",
		"A rollout adds one extra pod at a time.",
	}, {
		true, "networkProfile.dnsServiceIPs", "It can no longer be changed.",
	}, {
		true, "dataStoreUsername",
		"The tenant gets logins with Tenon's own names. --finish deletes Kamaji's, " + i.adoption.PreviousLogin + ".",
	}, {
		true, inDeployment + "shutdownDelay",
		"A stopping pod goes on serving for " + controlplane.ShutdownDelay(i.Tenant).String() + ". A PodDisruptionBudget is added.",
	}, {
		i.DataStore.Spec.Driver.SQL(), inDeployment + "registrySettings.kineImage",
		"kine runs from the image " + v1alpha1.DefaultKineImage + ", with a limited number of connections.",
	}, {
		addons.CoreDNS != nil && addons.CoreDNS.ImageTag == "", "addons.coreDNS",
		"CoreDNS rolls to the version " + kubeadm.CoreDNSVersion + ". Set imageTag to keep another.",
	}, {
		addons.KubeProxy != nil, "addons.kubeProxy", "The pods of kube-proxy are replaced once, one at a time.",
	}, {
		spec.WritePermissions != v1alpha1.WritePermissions{}, "writePermissions",
		"An admission policy replaces Kamaji's webhook. It exempts nodes and Kubernetes' own controllers, and not whole namespaces.",
	}} {
		if row.applies {
			i.differs(row.subject, "%s", row.text)
		}
	}
}
