package drivers_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
)

var _ = Describe("A keyspace", onEachPlatform(func(on *platform) {
	var t *tenant
	BeforeEach(func(ctx context.Context) { t = open(ctx, on).tenant(ctx, unique()) })

	many := func(count int) (entries []datastore.Entry) {
		for i := range count {
			entries = append(entries, entry(fmt.Sprintf("pods/default/%05d", i), fmt.Sprint(i)))
		}
		return entries
	}

	It("keeps every byte, over many pages, and nothing from before", func(ctx context.Context) {
		entries := append(many(5100),
			entry("roles/Admin", "upper"),
			entry("roles/admin", "lower"),
			entry(`roles/it's 100%_\`, "\x00\xff"),
			entry("large/a", strings.Repeat("a", 1<<20)),
			entry("large/b", strings.Repeat("b", 1<<20)),
		)
		data, want := t.data(), must(datastore.DigestOf(datastore.EntriesOf(entries...)))
		Expect(data.Replace(ctx, datastore.EntriesOf(entry("earlier", "gone")))).To(Succeed())
		Expect(datastore.VerifyCopy(ctx, data, want)).To(MatchError(ContainSubstring("differs")))
		Expect(data.Replace(ctx, datastore.EntriesOf(entries...))).To(Succeed())
		Expect(datastore.VerifyCopy(ctx, data, want)).To(Succeed())
		Expect(all(data.Scan(ctx, "roles/"))).To(ConsistOf(entries[5100:5103]))
	})

	It("reads what an API server has left, as of one moment", func(ctx context.Context) {
		Expect(t.data().Replace(ctx, datastore.EntriesOf(many(300)...))).To(Succeed())
		api := t.api(ctx)
		api.write(ctx, "pods/default/00001", "changed")
		api.write(ctx, "pods/default/00002", "")
		api.write(ctx, "pods/default/new", "made")
		want := append(many(300)[3:], many(1)[0], entry("pods/default/00001", "changed"), entry("pods/default/new", "made"))

		var found []datastore.Entry
		for next, err := range t.data().Scan(ctx, "") {
			if found = append(found, must(next, err)); len(found) == 1 {
				api.write(ctx, "pods/default/00299", "")
				api.write(ctx, "pods/default/later", "too late")
			}
		}
		Expect(found).To(ConsistOf(want))
	})

	It("copies a key's lease, which then expires", func(ctx context.Context) {
		api := t.api(ctx)
		api.write(ctx, "events/long", "x", clientv3.WithLease(must(api.Grant(ctx, 3600)).ID))
		Expect(all(t.data().Scan(ctx, ""))).To(ConsistOf(HaveField("TTL", BeEquivalentTo(3600))))
		api.stop()

		short := datastore.Entry{Key: "events/short", Value: []byte("x"), TTL: 1}
		Expect(t.data().Replace(ctx, datastore.EntriesOf(short, entry("lasting", "x")))).To(Succeed())
		data := t.data()
		t.api(ctx)
		scan := func() ([]datastore.Entry, error) { return all(data.Scan(ctx, "")) }
		Eventually(scan).WithPolling(100 * time.Millisecond).Should(ConsistOf(entry("lasting", "x")))
	})

	if !on.driver.SQL() {
		return
	}

	It("refuses a watch from any revision of the data before it was replaced, and serves a new one", func(ctx context.Context) {
		Expect(t.data().Replace(ctx, datastore.EntriesOf(many(3)...))).To(Succeed())
		api := t.api(ctx)
		seen := api.write(ctx, "pods/default/a", "x")
		api.stop()
		Expect(t.data().Replace(ctx, datastore.EntriesOf(many(3)...))).To(Succeed())

		api = t.api(ctx)
		staleWatch := api.Watch(ctx, api.root+"pods/", clientv3.WithPrefix(), clientv3.WithRev(seen+1))
		Eventually(staleWatch).Should(Receive(HaveField("Canceled", true)))
		listed := must(api.Get(ctx, api.root+"pods/", clientv3.WithPrefix()))
		Expect(listed.Kvs).To(HaveLen(3))
		events := api.Watch(ctx, api.root+"pods/", clientv3.WithPrefix(), clientv3.WithRev(listed.Header.Revision+1))
		Expect(api.write(ctx, "pods/default/00000", "y")).To(BeNumerically(">", seen))
		Eventually(events).Should(Receive(HaveField("Events", HaveLen(1))))
	})
}))

var _ = It("A split keyspace keeps each resource in its own part", func(ctx context.Context) {
	d := open(ctx, plainEtcd)
	main, other := d.tenant(ctx, unique()).data(), d.tenant(ctx, unique()).data()
	split := datastore.SplitKeyspace{
		{Keyspace: main},
		{Keyspace: other, Resources: []string{"/events", "/nodes", "coordination.k8s.io/leases"}},
	}
	entries := []datastore.Entry{
		entry("pods/a/b", "1"),
		entry("eventsources/a", "2"),
		entry("events/a/b", "3"),
		entry("minions/a", "4"),
		entry("leases/a/b", "5"),
	}
	Expect(split.Replace(ctx, datastore.EntriesOf(entries...))).To(Succeed())
	Expect(all(main.Scan(ctx, ""))).To(ConsistOf(entries[:2]))
	Expect(all(split.Scan(ctx, ""))).To(ConsistOf(entries))
})
