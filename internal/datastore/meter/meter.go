// Package meter measures, in the background, how much each tenant stores and writes.
//
// It asks the datastores and not the tenants' pods, because a tenant's author can change those pods. On etcd it scans each
// schema once, and then follows all of them with one watch. On SQL it polls each schema.
package meter

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"tenon.dev/tenon/internal/datastore"
)

// The Meter's periods are multiples of its Tick.
const (
	defaultTick = 250 * time.Millisecond
	// publishTicks is the least time between two readings of one schema, and so between the passes that they cause.
	publishTicks = 4
	// retryTicks is the pause after a failure.
	retryTicks = 8
	// longestPauseTicks bounds the pause after many failures, or after a slow measurement.
	longestPauseTicks = 480
	// A SQL schema is polled fast while it grows or is near its quota.
	fastPollTicks, slowPollTicks = 12, 40
	// pollsPerTick bounds the slow polls of one SQL server, however many schemas it has.
	pollsPerTick = 2
)

// Meter measures the schemas that it has been told to track. It is safe for concurrent use.
type Meter struct {
	// Tick is how often the Meter looks for work. Change it only before Run.
	Tick time.Duration

	connection func(dataStore string) datastore.Store

	// mutex guards all of the Meter's sources and gauges.
	mutex   sync.Mutex
	tenants map[types.NamespacedName][]*gauge
	sources map[string]*source
}

// New returns a Meter that measures nothing until Run is called.
// connection returns the administrator's current connection to a DataStore, or nil.
func New(connection func(dataStore string) datastore.Store) *Meter {
	return &Meter{
		Tick: defaultTick, connection: connection,
		tenants: map[types.NamespacedName][]*gauge{}, sources: map[string]*source{},
	}
}

// Schema is one of a tenant's schemas.
type Schema struct {
	DataStore, Name string
	// Login is needed only on SQL.
	Login datastore.Credential
}

// Limits are what a schema's use is compared with, in bytes.
type Limits struct {
	// Quota is zero while the schema has none.
	Quota          int64
	WritePerSecond int64
	// Capacity is that of the whole DataStore.
	Capacity int64
}

// Reading is a recent size of a schema. It changes only when the size crosses the quota, or is no longer Near.
type Reading struct {
	// Known is set once the schema has been measured.
	Known bool
	Size  int64
	// Failure says why the schema can't be measured, once several attempts in a row have failed.
	Failure string
}

// Near reports whether a size is too close to an earlier one to be worth reporting.
func Near(earlier, size int64) bool {
	return max(size-earlier, earlier-size) < max(earlier/64, 64<<10)
}

// Track sets the schemas of a tenant, and returns a Reading for each. It sends no request.
func (m *Meter) Track(tenant types.NamespacedName, schemas []Schema) (readings []Reading) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	isUnchanged := slices.EqualFunc(m.tenants[tenant], schemas, func(tracked *gauge, schema Schema) bool {
		return tracked.DataStore == schema.DataStore && tracked.Name == schema.Name
	})
	if !isUnchanged {
		m.forget(tenant)
		for _, schema := range schemas {
			m.add(tenant, schema)
		}
	}
	for i, tracked := range m.tenants[tenant] {
		if tracked.Login.Username != schemas[i].Login.Username {
			// The previous login may be why the last measurements failed.
			tracked.measuredAt = time.Time{}
		}
		tracked.Login = schemas[i].Login
		readings = append(readings, tracked.published)
	}
	return readings
}

func (m *Meter) add(tenant types.NamespacedName, schema Schema) {
	from := m.sources[schema.DataStore]
	if from == nil {
		from = &source{meter: m, dataStore: schema.DataStore, gauges: map[string][]*gauge{}}
		m.sources[schema.DataStore] = from
	}
	added := &gauge{Schema: schema}
	from.gauges[schema.Name] = append(from.gauges[schema.Name], added)
	m.tenants[tenant] = append(m.tenants[tenant], added)
}

// SetLimits sets the limits of a tenant's schemas, in the order in which Track got them.
func (m *Meter) SetLimits(tenant types.NamespacedName, limits []Limits) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for i, tracked := range m.tenants[tenant] {
		if tracked.limits != limits[i] {
			tracked.limits, m.sources[tracked.DataStore].capacity = limits[i], limits[i].Capacity
		}
	}
}

// Size returns the size in a tenant's latest Reading in one DataStore, or zero if there is none.
func (m *Meter) Size(tenant types.NamespacedName, dataStore string) int64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, tracked := range m.tenants[tenant] {
		if tracked.DataStore == dataStore {
			return tracked.published.Size
		}
	}
	return 0
}

// Forget stops measuring a tenant, and drops its metrics.
func (m *Meter) Forget(tenant types.NamespacedName) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.forget(tenant)
}

func (m *Meter) forget(tenant types.NamespacedName) {
	for _, tracked := range m.tenants[tenant] {
		gauges := m.sources[tracked.DataStore].gauges
		gauges[tracked.Name] = slices.DeleteFunc(gauges[tracked.Name], func(other *gauge) bool { return other == tracked })
		if len(gauges[tracked.Name]) == 0 {
			delete(gauges, tracked.Name)
		}
	}
	delete(m.tenants, tenant)
}

// Run measures until the context ends, and must be called only once. It calls wake for each tenant that has a new Reading.
func (m *Meter) Run(ctx context.Context, wake func(types.NamespacedName)) {
	var background sync.WaitGroup
	defer background.Wait()
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		m.startWork(ctx, &background)
		for _, tenant := range m.publish() {
			wake(tenant)
		}
	}, m.Tick)
}

func (m *Meter) startWork(ctx context.Context, background *sync.WaitGroup) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for name, from := range m.sources {
		if len(from.gauges) > 0 {
			from.start(ctx, background)
			continue
		}
		if from.stopWatch != nil {
			from.stopWatch()
		}
		delete(m.sources, name)
	}
}

// publish updates the readings, and returns the tenants whose readings have changed.
func (m *Meter) publish() (changed []types.NamespacedName) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	now := time.Now()
	for tenant, gauges := range m.tenants {
		for _, tracked := range gauges {
			if now.Sub(tracked.publishedAt) >= publishTicks*m.Tick && tracked.hasNews() {
				tracked.published, tracked.publishedAt = tracked.latest, now
				changed = append(changed, tenant)
			}
		}
	}
	return changed
}
