// Package tenantclaim is how a tenant is claimed from a pool, whether by a MemberCluster or by a job's TenantClaim.
//
// A claim is an annotation on the tenant. It is written only on a version of the tenant that has none, and is never removed.
// So no tenant is handed out twice, however many claims or operators race for it.
package tenantclaim

import (
	"context"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/utilities/sealing"
)

type tenant = *v1alpha1.TenantControlPlane

// What the operator and `tenon claim` must agree on.
const (
	// KubeconfigPurpose is what a TenantClaim's kubeconfig is sealed for.
	KubeconfigPurpose sealing.Purpose = "tenon.dev/claim-kubeconfig/v1"
	// HeartbeatTimeout is how long a TenantClaim with a heartbeat outlives its last one.
	HeartbeatTimeout = 30 * time.Second
	// MaxTTL is the longest spec.ttl that the API server accepts.
	MaxTTL = 168 * time.Hour
)

// jobPrefix starts the claim of a TenantClaim. A member's claim starts with the member's name, which can't have a colon.
const jobPrefix = "TenantClaim:"

// IsClaimed reports whether a tenant has ever been handed out.
func IsClaimed(tenant tenant) bool {
	return metav1.HasAnnotation(tenant.ObjectMeta, v1alpha1.AnnotationClaim)
}

// IsAvailable reports whether a pool's tenant can be handed out now.
func IsAvailable(tenant tenant) bool {
	return !IsClaimed(tenant) && tenant.DeletionTimestamp == nil && tenant.Status.Phase == v1alpha1.PhaseReady
}

// IsHeldByMember reports whether a tenant was claimed by a MemberCluster.
func IsHeldByMember(tenant tenant) bool {
	return IsClaimed(tenant) && !strings.HasPrefix(tenant.Annotations[v1alpha1.AnnotationClaim], jobPrefix)
}

// Take claims a tenant that was available when it was read, and adds further annotations in the same write.
// It fails with a conflict if the tenant has changed since.
func Take(ctx context.Context, cluster client.Writer, tenant tenant, claim string, further labels.Set) error {
	return kube.Edit(ctx, cluster, tenant, func() {
		tenant.Annotations = labels.Merge(tenant.Annotations, further)
		tenant.Annotations[v1alpha1.AnnotationClaim] = claim
	})
}

// Identity identifies one tenant. It includes the UID, because labels and annotations can be copied to another tenant.
func Identity(tenant tenant) string { return tenant.Name + "/" + string(tenant.UID) }

// OfJob returns the claim with which a TenantClaim takes a tenant. It is made of both objects' UIDs, which no user can choose.
// So a job can't imitate another job's claim, and a copy of a claimed tenant belongs to no TenantClaim.
func OfJob(claim *v1alpha1.TenantClaim, tenant tenant) string {
	return jobPrefix + string(claim.UID) + "/" + string(tenant.UID)
}

// IsHeldBy reports whether a TenantClaim has taken a tenant.
func IsHeldBy(tenant tenant, claim *v1alpha1.TenantClaim) bool {
	return tenant.Annotations[v1alpha1.AnnotationClaim] == OfJob(claim, tenant)
}
