package drivers_test

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/kine"
)

// observedSource runs a function before each read of values, and counts the values.
type observedSource struct {
	datastore.SchemaKeyspace
	beforeRead func()
	values     int
}

func (s *observedSource) Read(ctx context.Context, versions []datastore.Version) ([]datastore.Change, error) {
	s.beforeRead()
	s.values += len(versions)
	return s.SchemaKeyspace.Read(ctx, versions)
}

// compact discards the history of a tenant's schema, as its datastore does after five minutes.
func (t *tenant) compact(ctx context.Context) {
	GinkgoHelper()
	revision := must(t.data().Revision(ctx))
	if !t.settings.Driver.SQL() {
		must(etcdServer.Compact(ctx, revision))
		return
	}
	t.withSQL(func(db *sql.DB) error {
		return kine.Execute(ctx, db,
			`DELETE FROM kine WHERE deleted <> 0 OR id IN
				(SELECT prev_revision FROM (SELECT prev_revision FROM kine WHERE name <> 'compact_rev_key') AS superseded)`,
			fmt.Sprintf("UPDATE kine SET prev_revision = %d WHERE name = 'compact_rev_key'", revision))
	})
}

var _ = Describe("A live copy", func() {
	const keys = 200
	var (
		from, to *tenant
		source   *observedSource
		live     *datastore.LiveCopy
	)
	key := func(i int) string { return fmt.Sprintf("pods/default/%05d", i) }
	begin := func(ctx context.Context, sourceOn, targetOn *platform, count int) {
		from, to = open(ctx, sourceOn).tenant(ctx, unique()), open(ctx, targetOn).tenant(ctx, unique())
		var entries []datastore.Entry
		for i := range count {
			entries = append(entries, entry(key(i), "first"))
		}
		Expect(from.data().Replace(ctx, datastore.EntriesOf(entries...))).To(Succeed())
		Expect(to.data().Replace(ctx, datastore.EntriesOf(entry("left/from/before", "x")))).To(Succeed())
		source = &observedSource{SchemaKeyspace: from.data(), beforeRead: func() {}}
		live = datastore.NewLiveCopy(source, to.data())
	}
	expectExact := func(ctx context.Context) {
		GinkgoHelper()
		Expect(datastore.VerifyCopy(ctx, to.data(), must(datastore.DigestOf(from.data().Scan(ctx, ""))))).To(Succeed())
	}

	for _, pair := range [][2]*platform{{plainEtcd, postgreSQL}, {postgreSQL, mySQL}, {mySQL, plainEtcd}, {pgBouncer, recentPostgreSQL}} {
		Context("from "+pair[0].name+" to "+pair[1].name, func() {
			It("ends exact and at higher revisions, though the source is written to and compacted all along", func(ctx context.Context) {
				begin(ctx, pair[0], pair[1], keys)
				api, random := from.api(ctx), rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
				var last int64
				writeSome := func() {
					for range 3 {
						name := key(random.IntN(keys + 20))
						if last = api.write(ctx, name, fmt.Sprint(random.Int())); random.IntN(2) == 0 {
							api.write(ctx, name, "")
						}
					}
					last = api.write(ctx, "latest", fmt.Sprint(last))
				}
				source.beforeRead = func() { writeSome(); from.compact(ctx) }
				Expect(live.CatchUp(ctx)).To(Succeed())
				source.beforeRead, source.values = writeSome, 0
				for range 3 {
					Expect(live.CatchUp(ctx)).To(Succeed())
				}
				Expect(live.Verify(ctx)).To(Succeed())
				api.write(ctx, "events/a", "x", clientv3.WithLease(must(api.Grant(ctx, 3600)).ID))
				api.write(ctx, "leases/leader", "x")

				source.beforeRead = func() {}
				Expect(from.SetWritable(ctx, from.record, false)).To(Succeed())
				// The clients of this source are a day ahead of the clock.
				seen := datastore.Revisions{Offset: time.Now().Add(24 * time.Hour).UnixMicro()}
				revisions := must(live.Finish(ctx, seen, "leases/leader"))
				Expect(source.values).To(BeNumerically("<", keys/2), "catching up should read only what has changed")
				Expect(must(to.data().List(ctx)).Revisions).To(HaveEach(And(
					BeNumerically(">", last+seen.Offset-revisions.Offset), BeNumerically("<=", revisions.First-revisions.Offset))))
				Expect(all(to.data().Scan(ctx, "events/"))).To(ConsistOf(HaveField("TTL", BeEquivalentTo(3600))))
				Expect(all(to.data().Scan(ctx, "leases/"))).To(BeEmpty())

				By("serving from the copy")
				api = to.api(ctx)
				events := api.Watch(ctx, api.root+"leases/", clientv3.WithPrefix(), clientv3.WithRev(revisions.First-revisions.Offset+1))
				api.write(ctx, "leases/leader", "x")
				Eventually(events).Should(Receive(HaveField("Events", HaveLen(1))))
				expectExact(ctx)
			})
		})
	}

	It("copies more keys than fit a page, and notices a key that is changed, added or lost", func(ctx context.Context) {
		begin(ctx, postgreSQL, plainEtcd, 5100)
		Expect(live.CatchUp(ctx)).To(Succeed())
		expectExact(ctx)
		api := to.api(ctx)
		for _, damage := range []struct{ key, value, original string }{
			{key(7), "x", "first"}, {"extra", "x", ""}, {key(5099), "", "first"},
		} {
			Expect(live.Verify(ctx)).To(Succeed())
			api.write(ctx, damage.key, damage.value)
			Expect(live.Verify(ctx)).To(MatchError(datastore.ErrCopyDiffers))
			api.write(ctx, damage.key, damage.original)
		}
	})

	for _, on := range []*platform{postgreSQL, mySQL} {
		It("has a write to "+on.name+" that commits after a later one was copied", func(ctx context.Context) {
			begin(ctx, on, plainEtcd, 1)
			const insert = "INSERT INTO kine (name, created, deleted, prev_revision, value) VALUES ('/registry/%s', 1, 0, 0, 'x')"
			from.withSQL(func(db *sql.DB) error {
				slow := must(db.BeginTx(ctx, nil))
				must(slow.ExecContext(ctx, fmt.Sprintf(insert, "slow")))
				must(db.ExecContext(ctx, fmt.Sprintf(insert, "quick")))
				for range 2 {
					Expect(live.CatchUp(ctx)).To(Succeed())
				}
				return slow.Commit()
			})
			Expect(live.CatchUp(ctx)).To(Succeed())
			Expect(live.LastingKeys()).To(Equal(3))
			expectExact(ctx)

			By("refusing a source that has gone back, as after a failover to a replica that was behind")
			from.withSQL(func(db *sql.DB) error {
				return kine.Execute(ctx, db, "DELETE FROM kine WHERE name = '/registry/quick'")
			})
			Expect(live.CatchUp(ctx)).To(MatchError(ContainSubstring("has gone back")))
		})
	}
})
