// Package works has the handlers of a Work and of a ClusterWork, and the rules for which member clusters get one.
//
// These handlers never contact a member cluster. They prepare a bundle of manifests for each member (bundles.go), decide when
// the member may have it (rollout.go), and store that decision as the member's Assignment. Each member's own handlers,
// in package members, deliver the assigned bundle and store the result in a DeliveryRecord. The last handler sums those up.
package works

import (
	"context"
	"net"

	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// The names of the handlers that store something. Each names its Secrets after the Work and itself.
const (
	resourceManifests = "manifests"
	resourceChart     = "chart"
	resourceBundle    = "bundle"
	// ResourceRollout names the Work's handler that stores its Assignments in a Secret.
	ResourceRollout = "rollout"
	// ResourceDeliveryRecords names the member's handler that stores its DeliveryRecords in a ConfigMap.
	ResourceDeliveryRecords = "work"
)

// clusterWorkPrefix keeps the names of a ClusterWork's objects apart from those of a Work with the same name.
const clusterWorkPrefix = "clusterwork-"

type memberCluster = *v1alpha1.MemberCluster

// Work is a Work or a ClusterWork.
type Work interface {
	pipeline.Owner
	WorkSpec() *v1alpha1.WorkSpec
	WorkStatus() *v1alpha1.WorkStatus
}

// Environment is what the handlers need from the operator.
type Environment struct {
	// Namespace is the operator's own. It holds the Secrets that a ClusterWork names, and those that it creates.
	// The users of a member's namespace can therefore neither read nor write them.
	Namespace string
	// Dial opens the connections to registries.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	// recentFailures keeps each pass of a stalled Work from pulling or rendering its chart again.
	recentFailures *cache.LRUExpireCache
}

// NewEnvironment returns an Environment whose clock decides when a failed pull or rendering is tried again.
func NewEnvironment(namespace string, dial func(context.Context, string, string) (net.Conn, error), clock cache.Clock) Environment {
	return Environment{Namespace: namespace, Dial: dial, recentFailures: cache.NewLRUExpireCacheWithClock(4096, clock)}
}

func isClusterWork(hubWork Work) bool {
	_, is := hubWork.(*v1alpha1.ClusterWork)
	return is
}

// KeyPrefix returns the namespace of a Work's Secrets, and the start of the names of those that it creates.
func (env Environment) KeyPrefix(hubWork Work) client.ObjectKey {
	if isClusterWork(hubWork) {
		return client.ObjectKey{Namespace: env.Namespace, Name: clusterWorkPrefix + hubWork.GetName()}
	}
	return client.ObjectKeyFromObject(hubWork)
}

// DeliveryName identifies a Work among all that one member has: in its records, its orders and its agent's report.
// That of a ClusterWork is longer than a Work's name can be, so that no Work can pose as a ClusterWork.
func DeliveryName(hubWork Work) string {
	if isClusterWork(hubWork) {
		return clusterWorkPrefix + hubWork.GetName() + "-" + utilities.Checksum(hubWork.GetName())
	}
	return hubWork.GetName()
}

// OwnerOf returns what a member cluster needs to know about a Work to settle a conflict.
func OwnerOf(hubWork Work) work.Owner {
	return work.Owner{Name: hubWork.GetName(), ClusterWork: isClusterWork(hubWork), Created: hubWork.GetCreationTimestamp().UTC()}
}
