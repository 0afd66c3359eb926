package members

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
)

// WatchedClusters keeps a connection to each member cluster to which the hub itself delivers Works, and watches their objects.
// It is a source of events for the members' controller. The zero value is ready for use.
type WatchedClusters struct {
	mutex    sync.Mutex
	clusters map[client.ObjectKey]*watchedCluster
	// queue is nil until the controller has started.
	queue atomic.Pointer[workqueue.TypedRateLimitingInterface[reconcile.Request]]
}

// watchedCluster is used by one pass at a time, except for changes.
type watchedCluster struct {
	*fleet.Cluster
	monitor *work.Monitor
	// login is the checksum of the login that opened the connection.
	login string
	// changes counts how often the monitor has reported a change.
	changes atomic.Int64

	// lastRun describes the last delivery that ended well.
	lastRun struct {
		inputs  string
		changes int64
		// appliedAllAt is when a delivery last applied every object.
		appliedAllAt time.Time
	}
}

// Start implements source.Source.
func (w *WatchedClusters) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.queue.Store(&queue)
	return nil
}

func (w *WatchedClusters) find(member client.ObjectKey) *watchedCluster {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.clusters[member]
}

// changes returns a number that grows when one of the objects on a member cluster changes.
func (w *WatchedClusters) changes(member client.ObjectKey) int64 {
	if watched := w.find(member); watched != nil {
		return watched.changes.Load()
	}
	return 0
}

// open returns the connection to a member cluster. It replaces one that has another login.
func (w *WatchedClusters) open(
	ctx context.Context, member client.ObjectKey, network fleet.Network, login fleet.Login,
) (*watchedCluster, error) {
	if watched := w.find(member); watched != nil && watched.login == login.Checksum() {
		return watched, nil
	}
	w.Forget(member)
	cluster, err := network.Open(login)
	if err != nil {
		return nil, err
	}
	watched := &watchedCluster{Cluster: cluster, login: login.Checksum()}
	watched.monitor = work.NewMonitor(context.WithoutCancel(ctx), cluster, func() {
		watched.changes.Add(1)
		if queue := w.queue.Load(); queue != nil {
			(*queue).Add(reconcile.Request{NamespacedName: member})
		}
	})
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.clusters == nil {
		w.clusters = map[client.ObjectKey]*watchedCluster{}
	}
	w.clusters[member] = watched
	return watched, nil
}

// Forget ends the watches on a member cluster, and closes the connection.
func (w *WatchedClusters) Forget(member client.ObjectKey) {
	w.mutex.Lock()
	watched := w.clusters[member]
	delete(w.clusters, member)
	w.mutex.Unlock()
	if watched != nil {
		watched.monitor.Close()
		watched.Close()
	}
}

// Close forgets every member cluster.
func (w *WatchedClusters) Close() {
	w.mutex.Lock()
	members := slices.Collect(maps.Keys(w.clusters))
	w.mutex.Unlock()
	for _, member := range members {
		w.Forget(member)
	}
}
