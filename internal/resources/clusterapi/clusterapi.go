// Package clusterapi has the handlers of a TenonControlPlane, which is Tenon's control plane provider for Cluster API.
//
// A TenonControlPlane makes one tenant, and translates between that tenant and Cluster API's contract.
// Its objects are named after its Cluster, because a ClusterClass gives the TenonControlPlane itself a random name.
// They have no owner references, so Kubernetes' garbage collector never deletes a tenant.
package clusterapi

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

type (
	controlPlane = *controlplanev1.TenonControlPlane
	tenant       = *v1alpha1.TenantControlPlane
	cluster      = *clusterv1.Cluster
	pass         = pipeline.Pass[controlPlane]
)

// The names of the handlers that own an object. Cluster API prescribes the last two, as the ends of its Secrets' names.
const (
	resourceTenant     = "tenant"
	resourceCA         = "ca"
	resourceKubeconfig = "kubeconfig"
)

// ClusterKey names the Cluster of a control plane. Cluster API marks a control plane with both an owner reference and a label.
// Until it has, the Cluster is assumed to have the control plane's own name.
func ClusterKey(owner controlPlane) client.ObjectKey {
	name := cmp.Or(owner.Labels[clusterv1.ClusterNameLabel], owner.Name)
	for _, reference := range owner.OwnerReferences {
		if reference.Kind == clusterv1.ClusterKind && strings.HasPrefix(reference.APIVersion, clusterv1.GroupVersion.Group+"/") {
			name = reference.Name
		}
	}
	return client.ObjectKey{Namespace: owner.Namespace, Name: name}
}

var notInServiceNames = regexp.MustCompile(`[^-a-z0-9]`)

// TenantName returns the name of a Cluster's tenant. The rule is permanent, because the name is how a tenant is found.
//
// A tenant can't have its Cluster's name, because each needs a Secret called <name>-ca.
func TenantName(clusterName string) string {
	const suffix = "-cp"
	if name := clusterName + suffix; len(validation.IsDNS1035Label(name)) == 0 {
		return name
	}
	// A tenant's name also names a Service. Unlike that, a Cluster's name may have dots, or start with a digit.
	readable := notInServiceNames.ReplaceAllString(clusterName, "-")
	return "c-" + readable[:min(len(readable), 40)] + "-" + utilities.Checksum(clusterName)[:8] + suffix
}

func tenantKey(pass *pass) client.ObjectKey {
	key := pass.Key("")
	key.Name = TenantName(key.Name)
	return key
}

// clusterLabel returns the label by which Cluster API finds the objects of a Cluster.
func clusterLabel(pass *pass) map[string]string {
	return map[string]string{clusterv1.ClusterNameLabel: pass.Key("").Name}
}
