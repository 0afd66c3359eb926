package controllers_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

var _ = Describe("The source of a migration", func() {
	var o, source, target *owner
	// The source is out of reach in the pass that ends the migration.
	BeforeEach(func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		source, target = w.store, w.storeOn(ctx, v1alpha1.DriverEtcd)
		o = w.tenant(ctx, "demo").settles(ctx).writesKeys(ctx, source, "a")
		o.editTenant(ctx, on(target))
		o.runsUntil(ctx, atStep(tenantdata.StepResume))
		reconnect := o.network.Cut()
		o.runsUntil(ctx, migratedTo(target))
		reconnect()
		// The connections that were cut would go on failing until gRPC's back-off ends, which the specs' clock doesn't control.
		o.restart()
		Expect(source.database().Record(ctx, o.schema())).To(HaveField("CopyState", BeEmpty()))
	})

	It("is marked as migrated later, if that write fails at first", func(ctx context.Context) {
		reachable := read(ctx, source.object.(dataStore)).Spec.Endpoints
		// The specs' network has no route to this name.
		o.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { spec.Endpoints = []string{"away.example.com:2379"} })
		Expect(o.settles(ctx).report(ctx).Resource("source-mark")).To(And(
			HaveField("State", v1alpha1.StateHeld),
			HaveField("Reason", "SourceNotMarked"),
		))

		o.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { spec.Endpoints = reachable })
		o.advance(time.Minute)
		Expect(o.settles(ctx).states(ctx)).To(HaveKeyWithValue("source-mark", v1alpha1.StateReady))
		Expect(source.database().Record(ctx, o.schema())).To(And(
			HaveField("CopyState", datastore.CopyMigratedAway),
			HaveField("Logins", BeEmpty()),
		))
	})

	It("is not marked if its DataStore now leads to the data in use", func(ctx context.Context) {
		o.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { *spec = read(ctx, target.object.(dataStore)).Spec })
		Expect(o.settles(ctx).states(ctx)).To(HaveKeyWithValue("source-mark", v1alpha1.StateReady))
		Expect(target.database().Record(ctx, o.schema())).To(HaveField("CopyState", BeEmpty()))
	})
})
