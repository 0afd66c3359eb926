// Package v1alpha1 holds the kinds of the tenon.dev API group, and the names of the labels, annotations and Secrets
// that users' scripts rely on.
//
// The comment of a field becomes its text in `kubectl explain` and in docs/api.md, where it hides the comment of the
// field's type. So put what a user must know in the field's comment, and refer to other fields by their JSON names.
//
// +kubebuilder:object:generate=true
// +groupName=tenon.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "tenon.dev", Version: "v1alpha1"}

// AddToScheme registers every kind of this API.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&TenantControlPlane{}, &TenantControlPlaneList{},
		&TenantPool{}, &TenantPoolList{},
		&TenantClaim{}, &TenantClaimList{},
		&DataStore{}, &DataStoreList{},
		&MemberCluster{}, &MemberClusterList{},
		&JoinToken{}, &JoinTokenList{},
		&ClusterRegistration{}, &ClusterRegistrationList{},
		&Work{}, &WorkList{},
		&ClusterWork{}, &ClusterWorkList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
