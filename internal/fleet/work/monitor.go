package work

import (
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/fleet"
)

const (
	// gatherDelay lets a burst of changes cause one repair.
	gatherDelay = 100 * time.Millisecond
	// A Monitor reports repairBurst changes at once, and then one in each repairPeriod.
	// That limits a fight with a controller on the member cluster that keeps changing a Work's field.
	repairBurst  = 20
	repairPeriod = 3 * time.Second
)

// Monitor watches the objects that an Applier has applied to one member cluster, and says when one of them has changed.
// A change may be drift, or a new status. Either way the Applier applies that object again, and sees its health in the answer.
//
// An Applier works without a Monitor too, so the methods that it calls accept nil.
type Monitor struct {
	cluster *fleet.Cluster
	// start runs a function until the Monitor is closed, or until the returned function is called.
	start func(run func(context.Context)) (stop func())
	close func()
	// events is signalled when an object may have changed.
	events chan struct{}

	mutex   sync.Mutex
	watches map[watchScope]*kindWatch
	// orders has what each order's last execution observed, by the order's ID.
	orders map[string]observations
}

// watchScope is what one watch covers. The namespace is empty for a cluster-scoped kind.
type watchScope struct {
	kind      schema.GroupVersionKind
	namespace string
}

// observation is an object as the API server returned it after an apply.
type observation struct {
	uid             types.UID
	resourceVersion string
	// problem is nil if the object was healthy.
	problem *Failure

	scope watchScope
	name  string
	// watchStarts is how often the object's watch had started when the apply began.
	watchStarts int
}

type observations map[objectID]observation

// NewMonitor returns a Monitor that calls changed when HasChanged has become true for an order.
func NewMonitor(ctx context.Context, cluster *fleet.Cluster, changed func()) *Monitor {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	m := &Monitor{
		cluster: cluster,
		start: func(run func(context.Context)) func() {
			ctx, stop := context.WithCancel(ctx)
			running.Go(func() { run(ctx) })
			return stop
		},
		close:   func() { cancel(); running.Wait() },
		events:  make(chan struct{}, 1),
		watches: map[watchScope]*kindWatch{},
		orders:  map[string]observations{},
	}
	m.start(func(ctx context.Context) { m.reportChanges(ctx, changed) })
	return m
}

// Close ends all watches.
func (m *Monitor) Close() { m.close() }

func (m *Monitor) reportChanges(ctx context.Context, changed func()) {
	limiter := rate.NewLimiter(rate.Every(repairPeriod), repairBurst)
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.events:
		}
		time.Sleep(gatherDelay)
		if m.anyHasChanged() && limiter.Wait(ctx) == nil {
			changed()
		}
	}
}

func (m *Monitor) signal() {
	select {
	case m.events <- struct{}{}:
	default:
	}
}

// HasChanged reports whether one of an order's objects may have changed since the order was last executed.
func (m *Monitor) HasChanged(orderID string) bool {
	if m == nil {
		return false
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.anyOutdated(m.orders[orderID])
}

func (m *Monitor) anyHasChanged() bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, observed := range m.orders {
		if m.anyOutdated(observed) {
			return true
		}
	}
	return false
}

func (m *Monitor) anyOutdated(observed observations) bool {
	for _, seen := range observed {
		if m.isOutdated(seen) {
			return true
		}
	}
	return false
}

// isOutdated is also true if the watch has started anew, because it may have missed a change.
func (m *Monitor) isOutdated(seen observation) bool {
	if seen.resourceVersion == "" {
		return false // It is a Job that has been deleted.
	}
	watch := m.watches[seen.scope]
	latest := watch.versions[seen.name]
	if watch.starts != seen.watchStarts {
		return true
	}
	if latest == "" || latest == seen.resourceVersion {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(latest, seen.resourceVersion)
	return err == nil && order > 0
}

// Retain forgets all orders but those with these IDs.
func (m *Monitor) Retain(orderIDs sets.Set[string]) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.orders, func(id string, _ observations) bool { return !orderIDs.Has(id) })

	needed := map[watchScope]sets.Set[string]{}
	for _, observed := range m.orders {
		for _, seen := range observed {
			if needed[seen.scope] == nil {
				needed[seen.scope] = sets.New[string]()
			}
			needed[seen.scope].Insert(seen.name)
		}
	}
	for scope, watch := range m.watches {
		maps.DeleteFunc(watch.versions, func(name, _ string) bool { return !needed[scope].Has(name) })
		if len(watch.versions) == 0 {
			watch.stop()
			delete(m.watches, scope)
		}
	}
}

// beginExecution returns those of an order's observations that still hold.
// Until endExecution the Monitor has none for that order, so the execution's own writes don't count as changes.
func (m *Monitor) beginExecution(orderID string) observations {
	if m == nil {
		return nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	unchanged := m.orders[orderID]
	delete(m.orders, orderID)
	maps.DeleteFunc(unchanged, func(_ objectID, seen observation) bool { return m.isOutdated(seen) || !m.watches[seen.scope].open })
	return unchanged
}

func (m *Monitor) endExecution(orderID string, observed observations) {
	if m == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.orders[orderID] = observed
	m.signal()
}

// startObserving comes before an object's apply, so that no later change is missed. It returns the start of the observation.
func (m *Monitor) startObserving(mapping *meta.RESTMapping, key client.ObjectKey) observation {
	if m == nil {
		return observation{}
	}
	scope := watchScope{kind: mapping.GroupVersionKind}
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		scope.namespace = key.Namespace
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	watch := m.watches[scope]
	if watch == nil {
		watch = &kindWatch{monitor: m, scope: scope, versions: map[string]string{}}
		watch.stop = m.start(watch.run)
		m.watches[scope] = watch
	}
	if _, watched := watch.versions[key.Name]; !watched {
		watch.versions[key.Name] = ""
	}
	return observation{scope: scope, name: key.Name, watchStarts: watch.starts}
}
