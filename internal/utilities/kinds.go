package utilities

import (
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	rschema "k8s.io/apimachinery/pkg/runtime/schema"

	"tenon.dev/tenon/api/v1alpha1"
)

// KnownKinds returns a RESTMapper for the kinds that Tenon itself uses in other clusters.
// With it, a new connection to such a cluster needs no API discovery.
var KnownKinds = sync.OnceValue(func() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	add := func(group string, scope meta.RESTScope, kinds ...string) {
		for _, kind := range kinds {
			mapper.Add(rschema.GroupVersionKind{Group: group, Version: "v1", Kind: kind}, scope)
		}
	}
	add("", meta.RESTScopeNamespace, "ConfigMap", "Endpoints", "Secret", "Service", "ServiceAccount")
	add("", meta.RESTScopeRoot, "Namespace", "Node")
	add("apps", meta.RESTScopeNamespace, "DaemonSet", "Deployment")
	add("admissionregistration.k8s.io", meta.RESTScopeRoot,
		"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration")
	add("authorization.k8s.io", meta.RESTScopeRoot, "SelfSubjectAccessReview", "SubjectAccessReview")
	add("certificates.k8s.io", meta.RESTScopeRoot, "CertificateSigningRequest")
	add("coordination.k8s.io", meta.RESTScopeNamespace, "Lease")
	add("discovery.k8s.io", meta.RESTScopeNamespace, "EndpointSlice")
	add("rbac.authorization.k8s.io", meta.RESTScopeNamespace, "Role", "RoleBinding")
	add("rbac.authorization.k8s.io", meta.RESTScopeRoot, "ClusterRole", "ClusterRoleBinding")
	mapper.Add(v1alpha1.GroupVersion.WithKind("ClusterRegistration"), meta.RESTScopeNamespace)
	return mapper
})
