package drivers_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/testing/testenv"
)

var _ = Describe("A read-only schema", onEachPlatform(func(on *platform) {
	var t *tenant
	precious := entry("secrets/a/b", "precious")
	BeforeEach(func(ctx context.Context) {
		t = open(ctx, on).tenant(ctx, unique())
		Expect(t.data().Replace(ctx, datastore.EntriesOf(precious))).To(Succeed())
	})

	It("refuses the writes of old and new logins, serves reads, and leaves its neighbour alone", func(ctx context.Context) {
		neighbour, old := t.tenant(ctx, unique()), t.data()
		Expect(all(old.Scan(ctx, ""))).To(ConsistOf(precious))
		for range 2 {
			Expect(t.SetWritable(ctx, t.record, false)).To(Succeed())
		}
		Expect(old.Replace(ctx, datastore.EntriesOf())).To(testenv.BeLockedOut())
		t.newLogin(ctx)
		Expect(t.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
		Expect(t.data().Replace(ctx, datastore.EntriesOf())).To(testenv.BeDenied())
		Expect(all(t.data().Scan(ctx, ""))).To(ConsistOf(precious))
		Expect(neighbour.data().Replace(ctx, datastore.EntriesOf(precious))).To(Succeed())

		Expect(t.SetWritable(ctx, t.record, true)).To(Succeed())
		Expect(old.Replace(ctx, datastore.EntriesOf())).To(Succeed())
		Expect(t.data().Replace(ctx, datastore.EntriesOf())).To(Succeed())
	})

	It("is writable for a login that replaces all the others", func(ctx context.Context) {
		Expect(t.SetWritable(ctx, t.record, false)).To(Succeed())
		Expect(t.Revoke(ctx, t.record)).To(Succeed())
		t.newLogin(ctx)
		Expect(t.data().Replace(ctx, datastore.EntriesOf())).To(Succeed())
	})

	if !on.driver.SQL() {
		return
	}

	It("ends a transaction that has written and not yet committed", func(ctx context.Context) {
		// Replace has deleted every row in its transaction by the time that it reads its entries.
		Expect(t.data().Replace(ctx, func(func(datastore.Entry, error) bool) {
			Expect(t.SetWritable(ctx, t.record, false)).To(Succeed())
		})).NotTo(Succeed())
		Expect(all(t.data().Scan(ctx, ""))).To(ConsistOf(precious))
	})
}))
