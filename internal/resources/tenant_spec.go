package resources

import (
	"errors"

	kjson "sigs.k8s.io/json"

	"tenon.dev/tenon/api/v1alpha1"
)

// ParseTenantSpec decodes a tenant's spec that another kind holds, and whose fields the API server doesn't check.
// An unknown or a repeated field is an error.
func ParseTenantSpec(encoded []byte) (spec v1alpha1.TenantControlPlaneSpec, _ error) {
	problems, err := kjson.UnmarshalStrict(encoded, &spec)
	return spec, errors.Join(append(problems, err)...)
}
