package members

import (
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

// claimReleased is the claim on a tenant whose member was deleted. The tenant still has that member's data, so no other member may take it.
const claimReleased = "released"

// ownsTenant reports whether a member creates or claims its tenant. Any other member only names an existing tenant, or has none.
func ownsTenant(member memberCluster) bool {
	return member.Spec.Referenced != nil || member.Spec.Hosted != nil && member.Spec.Hosted.Name == ""
}

// DeletesTenant reports whether deleting a member also deletes the tenant that it created or claimed.
func DeletesTenant(member memberCluster) bool {
	return member.Spec.DeletionPolicy == v1alpha1.RemovalDelete && ownsTenant(member)
}

// recordedTenantName returns the name that recordTenant has stored, or "".
func recordedTenantName(member memberCluster) string {
	name, _, _ := strings.Cut(member.Annotations[v1alpha1.AnnotationTenant], "/")
	return name
}

// recordTenant notes on a member which tenant it owns. Only that tenant may be deleted with the member.
//
// Call it for a tenant that the member has just created or claimed. Also call it for a tenant that has shown the member's cluster ID,
// because a restored tenant has a new UID.
func recordTenant(ctx context.Context, pass *pass, tenant tenantControlPlane) error {
	member := pass.Owner
	if !ownsTenant(member) {
		return nil
	}
	return kube.Edit(ctx, pass, member, func() {
		metav1.SetMetaDataAnnotation(&member.ObjectMeta, v1alpha1.AnnotationTenant, tenantclaim.Identity(tenant))
	})
}

// deleteOrReleaseTenant deletes the tenant of a member that is being deleted, if the deletion policy asks for that
// and the member has recorded that exact tenant. Otherwise it annotates the tenant as released.
func deleteOrReleaseTenant(ctx context.Context, pass *pass) error {
	member := pass.Owner
	if !ownsTenant(member) {
		return nil
	}
	// While Tenon is being uninstalled, the tenant is left unchanged, so that the member finds it again after a restore.
	uninstalling, err := resources.DeletedWithCRD(ctx, pass, member)
	if uninstalling || err != nil {
		return err
	}
	tenant, err := findTenant(ctx, pass)
	if tenant == nil {
		return err
	}
	if DeletesTenant(member) && member.Annotations[v1alpha1.AnnotationTenant] == tenantclaim.Identity(tenant) {
		if err := kube.Delete(ctx, pass, tenant); err != nil {
			return err
		}
		return pipeline.Progress("TenantDeleting", "waiting for tenant %s to be deleted", tenant.Name)
	}
	return kube.Edit(ctx, pass, tenant, func() {
		metav1.SetMetaDataAnnotation(&tenant.ObjectMeta, v1alpha1.AnnotationClaim, claimReleased)
	})
}
