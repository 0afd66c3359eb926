package storage

import (
	"context"
	"fmt"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// storeWith returns a DataStore with this status. An empty capacity is unknown.
func storeWith(name, capacity, used string) *v1alpha1.DataStore {
	store := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if capacity != "" {
		store.Status.Capacity, store.Status.Used = new(resource.MustParse(capacity)), new(resource.MustParse(used))
	}
	return store
}

// tenantCache is a cache whose tenants never get a status.
type tenantCache struct {
	client.Reader
	tenants []v1alpha1.TenantControlPlane
}

func (c tenantCache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*v1alpha1.TenantControlPlaneList).Items = c.tenants
	return nil
}

func TestFiftyTenantsThatArePlacedAtOnceSpreadByFreeSpace(t *testing.T) {
	for name, c := range map[string]struct {
		a, b *v1alpha1.DataStore
		// namingA is how many further tenants name DataStore a.
		namingA, wantOnA int
	}{
		"equal":               {storeWith("a", "4Gi", "0"), storeWith("b", "4Gi", "0"), 0, 25},
		"nearly equal":        {storeWith("a", "4Gi", "1Mi"), storeWith("b", "4Gi", "0"), 0, 25},
		"one is larger":       {storeWith("a", "8Gi", "0"), storeWith("b", "2Gi", "0"), 0, 40},
		"one is fuller":       {storeWith("a", "4Gi", "3Gi"), storeWith("b", "4Gi", "0"), 0, 10},
		"one has tenants":     {storeWith("a", "4Gi", "0"), storeWith("b", "4Gi", "0"), 20, 15},
		"one reports nothing": {storeWith("a", "", ""), storeWith("b", "4Gi", "0"), 0, 25},
		"none reports":        {storeWith("a", "", ""), storeWith("b", "", ""), 0, 25},
	} {
		t.Run(name, func(t *testing.T) {
			const count = 50
			cache := tenantCache{tenants: make([]v1alpha1.TenantControlPlane, count+c.namingA)}
			for i := range cache.tenants {
				other := &cache.tenants[i]
				if other.Name = fmt.Sprint(i); i < count {
					other.Spec.DataStoreSelector = &metav1.LabelSelector{}
				} else {
					other.Spec.DataStore = "a"
				}
			}
			var (
				destinations Destinations
				passes       sync.WaitGroup
			)
			chosen, errs := make([]string, count), make([]error, count)
			for i := range count {
				passes.Go(func() {
					chosen[i], errs[i] = destinations.assign(t.Context(), cache, &cache.tenants[i], []*v1alpha1.DataStore{c.a, c.b})
				})
			}
			passes.Wait()

			g, perStore := NewWithT(t), map[string]int{}
			for _, name := range chosen {
				perStore[name]++
			}
			g.Expect(errs).To(HaveEach(Succeed()))
			g.Expect(perStore).To(Equal(map[string]int{"a": c.wantOnA, "b": count - c.wantOnA}))
		})
	}
}
