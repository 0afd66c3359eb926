package members

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub"
)

// preflight runs before the hub installs anything on a member cluster. It checks that an imported login has the required permissions,
// and that the login leads to the cluster in spec.clusterID. At the first contact, it stores the cluster's ID there.
func (env Environment) preflight(
	ctx context.Context, pass *pass, cluster *fleet.Cluster, source loginSource, required join.Permissions,
) (fleet.Facts, error) {
	member := pass.Owner
	if member.Spec.Imported != nil {
		if err := required.Review(ctx, cluster, "on the member, the user of "+source.description, nil); err != nil {
			return fleet.Facts{}, err
		}
	}
	facts, err := cluster.ReadFacts(ctx)
	if err != nil {
		return facts, err
	}
	if member.Spec.ClusterID != "" {
		return facts, checkClusterID(member, facts.ClusterID)
	}
	return facts, env.storeClusterID(ctx, pass, facts.ClusterID)
}

// checkClusterID fails if the ID that a cluster has shown is not the member's spec.clusterID.
func checkClusterID(member memberCluster, id string) error {
	if id == member.Spec.ClusterID {
		return nil
	}
	return fleet.NewFinding(fleet.ClusterIDChanged,
		"the cluster has the ID %q, but spec.clusterID is %s: if the cluster was rebuilt, remove spec.clusterID", id, member.Spec.ClusterID)
}

// storeClusterID stores the ID that the hub has read at its first contact with a member cluster. A dry run only checks the ID.
func (env Environment) storeClusterID(ctx context.Context, pass *pass, id string) error {
	if err := pass.RequireLive(); err != nil {
		return err
	}
	if isDryRun(pass.Owner) {
		return CheckUnique(ctx, pass, pass.Owner, id)
	}
	defer env.Locks.ClusterID.Lock(pass.Owner.Namespace, id)()
	if pass.Owner.Spec.Imported != nil {
		return storeImportedClusterID(ctx, pass, id)
	}
	return storeTenantClusterID(ctx, pass, id)
}

// storeImportedClusterID refuses a cluster that is already a member.
func storeImportedClusterID(ctx context.Context, pass *pass, id string) error {
	member := pass.Owner
	return hub.WithClusterIDReserved(ctx, pass, client.ObjectKeyFromObject(member), id, func() error {
		if err := CheckUnique(ctx, pass, member, id); err != nil {
			return err
		}
		return kube.Edit(ctx, pass, member, func() { member.Spec.ClusterID = id })
	})
}

// storeTenantClusterID requires approval if the tenant was revoked, and its spec.registration has created the member again.
// That happens automatically when the member is deleted, so it doesn't show that anyone wants the tenant back in.
func storeTenantClusterID(ctx context.Context, pass *pass, id string) error {
	member := pass.Owner
	revoked, err := hub.WasRevoked(ctx, pass, member.Namespace, "", id)
	if err != nil {
		return err
	}
	needsApproval := revoked && member.Labels[v1alpha1.LabelKind] == resources.KindTenant
	err = kube.Edit(ctx, pass, member, func() {
		member.Spec.ClusterID = id
		if needsApproval {
			hub.RequireApproval(member, fleet.Revoked)
		}
	})
	if err != nil || !needsApproval {
		return err
	}
	// The approval handler has already run in this pass, so this handler must stall in its place.
	return hub.CheckAccepted(member)
}

// CheckUnique fails if another member in the same namespace already stands for the cluster with this ID.
// Two members may share a cluster if each is limited to a different namespace of it.
func CheckUnique(ctx context.Context, reader client.Reader, member memberCluster, id string) error {
	sameID, err := hub.ListMembers(ctx, reader, member.Namespace, client.MatchingFields{hub.ByClusterID: id})
	if err != nil {
		return err
	}
	for _, other := range sameID {
		scope, otherScope := namespaceScope(member), namespaceScope(&other)
		overlaps := scope == "" || otherScope == "" || scope == otherScope
		if other.Name != member.Name && overlaps {
			return fleet.NewFinding(fleet.DuplicateClusterID,
				"this cluster has already joined as MemberCluster %s: delete one of the two members", other.Name)
		}
	}
	return nil
}
