// Package hub has the admission rules that the hub's handlers share: approving a member cluster, remembering that one was revoked,
// and reserving a cluster ID.
//
// The handlers are in one package for each kind: jointokens, registrations, members and works.
package hub

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/enrollment"
)

type memberCluster = *v1alpha1.MemberCluster

// Hub is the state that the handlers of all the hub's kinds share.
type Hub struct {
	enrollment.Settings
	Locks Locks
}

// Both the cache and the API server can select MemberClusters by these fields.
const (
	ByPublicKey = "spec.publicKey"
	ByClusterID = "spec.clusterID"
)

// ListMembers lists the MemberClusters in a namespace, sorted by name.
func ListMembers(
	ctx context.Context, reader client.Reader, namespace string, options ...client.ListOption,
) ([]v1alpha1.MemberCluster, error) {
	var members v1alpha1.MemberClusterList
	if err := reader.List(ctx, &members, append(options, client.InNamespace(namespace))...); err != nil {
		return nil, fmt.Errorf("listing MemberClusters: %w", err)
	}
	slices.SortFunc(members.Items, func(a, b v1alpha1.MemberCluster) int { return cmp.Compare(a.Name, b.Name) })
	return members.Items, nil
}
