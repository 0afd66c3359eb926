package controllers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
)

// selecting gives a tenant the selector tier=<tier>, in place of a DataStore's name.
func selecting(tier string) func(tenant) {
	return func(t tenant) {
		t.Spec.DataStore, t.Spec.DataStoreSelector = "", &metav1.LabelSelector{MatchLabels: map[string]string{"tier": tier}}
	}
}

// naming gives a tenant a DataStore's name, in place of a selector.
func naming(store *owner) func(tenant) {
	return func(t tenant) { t.Spec.DataStore, t.Spec.DataStoreSelector = store.object.GetName(), nil }
}

// inTier labels a DataStore.
func (o *owner) inTier(ctx context.Context, tier string) *owner {
	GinkgoHelper()
	edit(ctx, o.object.(dataStore), func(store dataStore) { store.Labels = map[string]string{"tier": tier} })
	return o
}

func (o *owner) setClosed(ctx context.Context, closed bool) {
	GinkgoHelper()
	edit(ctx, o.object.(dataStore), func(store dataStore) { store.Spec.Closed = closed })
}

func (o *owner) setDraining(ctx context.Context, draining bool) {
	GinkgoHelper()
	edit(ctx, o.object.(dataStore), func(store dataStore) { store.Spec.Draining = draining })
}

// reportsUse writes a DataStore's capacity and use into its status, where they stay until its next pass.
func (o *owner) reportsUse(ctx context.Context, capacity, used string) {
	GinkgoHelper()
	store := read(ctx, o.object.(dataStore))
	store.Status.Capacity, store.Status.Used = new(resource.MustParse(capacity)), new(resource.MustParse(used))
	Expect(cluster.Status().Update(ctx, store)).To(Succeed())
}

// runsOn settles a tenant, and checks that it is on this DataStore with no migration under way.
func (o *owner) runsOn(ctx context.Context, store *owner) *owner {
	GinkgoHelper()
	Expect(o.settles(ctx).dataStatus(ctx)).To(migratedTo(store))
	return o
}

// drained runs a pass over a DataStore, and returns its condition Drained.
func (o *owner) drained(ctx context.Context) metav1.Condition {
	GinkgoHelper()
	o.pass(ctx)
	return o.condition(ctx, v1alpha1.ConditionDrained)
}

func selectorShowcase() showcase {
	return showcase{"with a selector of DataStores", reconciled, func(ctx context.Context, w *world) func(tenant) {
		w.store.inTier(ctx, "shown").settles(ctx)
		return func(t tenant) { t.Spec.DataStore = "" }
	}, []field{
		{"dataStoreSelector", "{matchLabels: {tier: shown}}", func(s view) { s.o.runsOn(s.ctx, s.o.store) }},
	}}
}
