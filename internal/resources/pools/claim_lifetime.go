package pools

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

// LastHeartbeat returns the handler whose value is the time at which the operator first saw the claim's current heartbeat.
//
// That time is only in the operator's memory, so the job's clock doesn't matter. A new leader starts counting again,
// which spares the jobs that couldn't reach the API server while the last leader couldn't either.
func LastHeartbeat() pipeline.Resource[tenantClaim, time.Time] {
	return &pipeline.Action[tenantClaim, time.Time]{
		Base:   pipeline.Named("heartbeat"),
		Wanted: func(pass *claimPass) bool { return metav1.HasLabel(pass.Owner.ObjectMeta, v1alpha1.LabelHeartbeat) },
		Inputs: func(pass *claimPass) (string, error) { return pass.Owner.Labels[v1alpha1.LabelHeartbeat], nil },
		Every:  tenantclaim.MaxTTL,
		Run:    func(_ context.Context, pass *claimPass) (time.Time, error) { return pass.Now, nil },
		// Without a fixed checksum, each heartbeat would cause a write of status.
		Checksum: func(time.Time) string { return "" },
	}
}

// JobAlive returns the handler that ends a claim whose heartbeat has stopped.
func JobAlive(lastHeartbeat *pipeline.Handle[time.Time]) pipeline.Resource[tenantClaim, pipeline.None] {
	return &pipeline.Action[tenantClaim, pipeline.None]{
		Base: pipeline.Named("job"),
		Run: func(ctx context.Context, pass *claimPass) (none pipeline.None, _ error) {
			last, wanted, err := lastHeartbeat.IfWanted()
			if !wanted {
				return none, err
			}
			why := fmt.Sprintf("its job has sent no heartbeat for %v", tenantclaim.HeartbeatTimeout)
			return none, endClaimAt(ctx, pass, last.Add(tenantclaim.HeartbeatTimeout), "JobGone", why)
		},
	}
}

// Expiry returns the handler that ends a claim when its time has run out. Its value is that time.
// The time is stored on the tenant, by the write that takes the tenant.
func Expiry(claimed *pipeline.Handle[tenant]) pipeline.Resource[tenantClaim, time.Time] {
	return &pipeline.Action[tenantClaim, time.Time]{
		Base: pipeline.Named("expiry", claimed),
		Run: func(ctx context.Context, pass *claimPass) (time.Time, error) {
			tenant := claimed.Value()
			expiry, err := time.Parse(time.RFC3339, tenant.Annotations[v1alpha1.AnnotationExpiresAt])
			if err != nil {
				return expiry, pipeline.Stall("ExpiryInvalid",
					"the annotation %s of tenant %s must be a time such as 2030-01-31T12:00:00Z", v1alpha1.AnnotationExpiresAt, tenant.Name)
			}
			return expiry, endClaimAt(ctx, pass, expiry, "Expired", "its time has run out")
		},
	}
}

func endClaimAt(ctx context.Context, pass *claimPass, deadline time.Time, reason, why string) error {
	if pass.Now.Before(deadline) {
		pass.WakeAt(deadline)
		return nil
	}
	return endClaim(ctx, pass, reason, why)
}

// endClaim deletes the claim, whose clean-up then deletes its tenant. It always returns an error, which blocks the handlers that follow.
func endClaim(ctx context.Context, pass *claimPass, reason, why string) error {
	if err := kube.Delete(ctx, pass, pass.Owner); err != nil {
		return err
	}
	message := "the claim has ended, because " + why
	pass.Announce(ctx, pass.Owner, nil, corev1.EventTypeNormal, reason, "Delete", message)
	return pipeline.WaitForWatch(reason, "%s", message)
}
