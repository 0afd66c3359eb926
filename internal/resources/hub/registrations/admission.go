package registrations

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/hub"
	"tenon.dev/tenon/internal/resources/hub/jointokens"
)

// Admit returns the handler that finds the member with the agent's public key.
// If there is none, it stores the key in the member that the JoinToken names, or in a new member.
func Admit(shared *hub.Hub, token *pipeline.Handle[joinToken]) pipeline.Resource[clusterRegistration, memberCluster] {
	return &pipeline.Action[clusterRegistration, memberCluster]{
		Base: pipeline.Named("member", token),
		// The timeout includes the wait for the locks.
		Timeout: time.Minute,
		Run: func(ctx context.Context, pass *pass) (memberCluster, error) {
			attempt := admission{pass: pass, locks: shared.Locks, token: token.Value(), request: pass.Owner.Spec}
			member, err := attempt.findMemberWithKey(ctx)
			if member != nil || err != nil {
				return member, err
			}
			if err := pass.RequireLive(); err != nil {
				return nil, err
			}
			return attempt.admit(ctx)
		},
	}
}

// admission is one attempt to admit an agent.
type admission struct {
	pass    *pass
	locks   hub.Locks
	token   joinToken
	request v1alpha1.ClusterRegistrationSpec
}

// findMemberWithKey returns nil if no member in the JoinToken's namespace has the agent's public key.
func (a admission) findMemberWithKey(ctx context.Context) (memberCluster, error) {
	members, err := hub.ListMembers(ctx, a.pass, a.token.Namespace, client.MatchingFields{hub.ByPublicKey: string(a.request.PublicKey)})
	if len(members) == 0 {
		return nil, err
	}
	return &members[0], nil
}

// admit chooses the agent's member, counts a use of the JoinToken, and then stores the agent's key in the member.
func (a admission) admit(ctx context.Context) (memberCluster, error) {
	fingerprint := a.pass.Owner.Name
	key := client.ObjectKey{Namespace: a.token.Namespace, Name: cmp.Or(a.token.Spec.ClusterName, "cluster-"+fingerprint[:12])}
	defer a.locks.Member.Lock(key.Namespace, key.Name)()
	defer a.locks.ClusterID.Lock(key.Namespace, a.request.ClusterID)()
	member := &v1alpha1.MemberCluster{}
	found, err := a.pass.Find(ctx, key, member)
	switch {
	case err != nil:
		return nil, err
	case !found:
		member = &v1alpha1.MemberCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
			Spec:       v1alpha1.MemberClusterSpec{Agent: &v1alpha1.AgentSource{}},
		}
	case !member.HasAgent():
		return nil, pipeline.Stall(fleet.JoinTokenExhausted,
			"the JoinToken names MemberCluster %s, which doesn't use an agent: use a JoinToken with another spec.clusterName", key.Name)
	case member.Spec.PublicKey == a.request.PublicKey:
		return member, nil
	case member.Spec.PublicKey != "":
		return nil, pipeline.Stall(fleet.JoinTokenExhausted,
			"MemberCluster %s already has the key of another agent: to replace that agent, remove the member's spec.publicKey", key.Name)
	}
	if err := a.countUse(ctx, fingerprint); err != nil {
		return nil, err
	}
	return member, hub.WithClusterIDReserved(ctx, a.pass, key, a.request.ClusterID, func() error { return a.storeKey(ctx, member) })
}

// countUse adds the agent to the JoinToken's list of uses.
// The write succeeds only on the version that had a use left, so concurrent admissions can't exceed spec.maxUses.
func (a admission) countUse(ctx context.Context, fingerprint string) error {
	defer a.locks.JoinToken.Lock(a.token.Namespace, a.token.Name)()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		token := &v1alpha1.JoinToken{}
		if err := a.pass.Get(ctx, client.ObjectKeyFromObject(a.token), token); err != nil {
			return fmt.Errorf("reading JoinToken %s to count a use: %w", a.token.Name, err)
		}
		usedBy := jointokens.UsedBy(token)
		if slices.Contains(usedBy, fingerprint) {
			return nil
		}
		if len(usedBy) >= int(token.Spec.MaxUses) {
			return pipeline.Stall(fleet.JoinTokenExhausted,
				"JoinToken %s has no uses left: raise its spec.maxUses, or create a new one with `tenon cluster token`", token.Name)
		}
		return kube.Edit(ctx, a.pass, token, func() {
			metav1.SetMetaDataAnnotation(&token.ObjectMeta, v1alpha1.AnnotationUsedBy, strings.Join(append(usedBy, fingerprint), " "))
		})
	})
}

// storeKey stores the agent's public key in a member, and creates the member if it is new.
// If the member needs approval, the same write says so. The member is therefore never accepted with an unapproved key.
func (a admission) storeKey(ctx context.Context, member memberCluster) error {
	approvalReason, err := a.reasonToRequireApproval(ctx, member)
	if err != nil {
		return err
	}
	change := func() {
		member.Spec.PublicKey = a.request.PublicKey
		member.Spec.ClusterID = cmp.Or(member.Spec.ClusterID, a.request.ClusterID)
		member.Labels = labels.Merge(a.memberLabels(), member.Labels)
		metav1.SetMetaDataAnnotation(&member.ObjectMeta, v1alpha1.AnnotationAgentPod, a.request.AgentPod)
		if approvalReason != "" {
			hub.RequireApproval(member, approvalReason)
		}
	}
	if member.UID != "" {
		return kube.Edit(ctx, a.pass, member, change)
	}
	change()
	return kube.Save(ctx, a.pass, member)
}

// reasonToRequireApproval returns "" if the agent may join without approval.
func (a admission) reasonToRequireApproval(ctx context.Context, member memberCluster) (string, error) {
	// Read the members before the revocations. A revoked member disappears only after its revocation has been recorded,
	// so in this order at least one of the two reads finds it.
	sameID, err := hub.ListMembers(ctx, a.pass, member.Namespace, client.MatchingFields{hub.ByClusterID: a.request.ClusterID})
	if err != nil {
		return "", err
	}
	revoked, err := hub.WasRevoked(ctx, a.pass, member.Namespace, a.request.PublicKey, a.request.ClusterID)
	if err != nil {
		return "", err
	}
	duplicate := slices.ContainsFunc(sameID, func(other v1alpha1.MemberCluster) bool { return other.Name != member.Name })
	switch {
	case revoked:
		return fleet.Revoked, nil
	case duplicate && member.Spec.Agent != nil:
		// Only a member with spec.agent has its cluster ID on the agent's word. The hub reads the ID of any other member itself.
		return fleet.DuplicateClusterID, nil
	case a.token.Spec.Approval == v1alpha1.ApprovalManual:
		return fleet.AwaitingApproval, nil
	}
	return "", nil
}

// memberLabels returns the JoinToken's labels, and those of the agent's labels that the JoinToken allows. The JoinToken's values win.
func (a admission) memberLabels() labels.Set {
	allowed := labels.Set{}
	for _, key := range a.token.Spec.AllowedLabelKeys {
		if value, requested := a.request.Labels[key]; requested {
			allowed[key] = string(value)
		}
	}
	return labels.Merge(allowed, a.token.Spec.Labels)
}
