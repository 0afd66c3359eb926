package storage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// Destinations remembers the DataStore that each tenant with a selector runs on, or is going to. A tenant's status shows
// that only after its pass has ended, so tenants that are placed at the same time would otherwise not count each other.
// The zero value is ready for use. Losing it only makes the operator count by status until each tenant has had a pass.
type Destinations struct {
	mutex    sync.Mutex
	byTenant map[client.ObjectKey]string
}

// set records a tenant's destination. An empty name forgets it.
func (d *Destinations) set(owner tenant, dataStore string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.setLocked(client.ObjectKeyFromObject(owner), dataStore)
}

func (d *Destinations) setLocked(key client.ObjectKey, dataStore string) {
	if dataStore == "" {
		delete(d.byTenant, key)
		return
	}
	if d.byTenant == nil {
		d.byTenant = map[client.ObjectKey]string{}
	}
	d.byTenant[key] = dataStore
}

// assign makes the candidate with the most room a tenant's destination, and returns its name.
func (d *Destinations) assign(ctx context.Context, cache client.Reader, owner tenant, candidates []*v1alpha1.DataStore) (string, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	// The list is read under the lock, so that it has every tenant that was assigned earlier.
	var all v1alpha1.TenantControlPlaneList
	if err := cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return "", fmt.Errorf("counting the tenants of each DataStore: %w", err)
	}
	self, tenants := client.ObjectKeyFromObject(owner), map[string]int{}
	for i := range all.Items {
		other := &all.Items[i]
		if key := client.ObjectKeyFromObject(other); key != self {
			tenants[cmp.Or(other.NamedDataStore(), d.byTenant[key], other.Status.Data.Target, other.Status.Data.DataStore)]++
		}
	}
	chosen := withMostRoom(candidates, tenants).Name
	d.setLocked(self, chosen)
	return chosen, nil
}

// withMostRoom returns the DataStore that would have the most free space for each of its tenants, if it took one more.
// Free space alone would send all new tenants to one DataStore, because a new tenant has not stored anything yet.
// A DataStore that reports no capacity counts as having as much free space as the best of the others. The first wins a tie.
func withMostRoom(stores []*v1alpha1.DataStore, tenants map[string]int) *v1alpha1.DataStore {
	free, mostFree := map[string]float64{}, 1.0
	for _, store := range stores {
		if store.Status.Capacity == nil {
			continue
		}
		free[store.Name] = store.Status.Capacity.AsApproximateFloat64()
		if store.Status.Used != nil {
			free[store.Name] -= store.Status.Used.AsApproximateFloat64()
		}
		mostFree = max(mostFree, free[store.Name])
	}
	room := func(store *v1alpha1.DataStore) float64 {
		bytes, known := free[store.Name]
		if !known {
			bytes = mostFree
		}
		return bytes / float64(tenants[store.Name]+1)
	}
	return slices.MaxFunc(stores, func(a, b *v1alpha1.DataStore) int { return cmp.Compare(room(a), room(b)) })
}
