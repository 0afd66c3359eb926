package drivers_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
)

// holdConnections opens connections with the tenant's login until it has this many, or the server refuses one.
// They stay open until the spec ends.
func (t *tenant) holdConnections(ctx context.Context, count int) (held int, _ error) {
	type loginOpener interface {
		AsLogin(login datastore.Credential, database string, work func(*sql.DB) error) error
	}
	err := t.Store.(loginOpener).AsLogin(t.login, t.record.Schema, func(db *sql.DB) error {
		// A connection that is in use outlives its pool.
		db.SetMaxOpenConns(0)
		for ; held < count; held++ {
			connection, err := db.Conn(ctx)
			if err != nil {
				return err
			}
			DeferCleanup(func() { _ = connection.Close() })
		}
		return nil
	})
	return held, err
}

var _ = DescribeTable("Fifty tenants that ask for one server's connections at once",
	func(ctx context.Context, on *platform, serverLimit, fit int) {
		const share = 2 * datastore.KineConnections
		d := open(ctx, on)
		limiter := d.Store.(datastore.ConnectionLimiter)
		Expect(limiter.MaxConnections(ctx)).To(Equal(serverLimit))

		var (
			asking   sync.WaitGroup
			records  = make([]*datastore.Record, 50)
			refusals = make([]error, len(records))
			admitted []*tenant
		)
		for i := range records {
			records[i] = &datastore.Record{Schema: unique(), Username: unique()}
			asking.Go(func() { refusals[i] = limiter.ReserveConnections(ctx, records[i], share, serverLimit) })
		}
		asking.Wait()
		for i, record := range records {
			if refusals[i] != nil {
				Expect(refusals[i]).To(BeAssignableToTypeOf(&datastore.NoConnectionsError{}))
				continue
			}
			t := &tenant{database: d, record: record}
			t.newLogin(ctx)
			admitted = append(admitted, t)
		}
		Expect(admitted).To(HaveLen(fit))
		Expect(datastore.ConnectionsNeeded(repeated(admitted[0].record, 50))).To(Equal(424), "the docs give this number")

		By("letting one of them take all that it can")
		held, err := admitted[0].holdConnections(ctx, serverLimit)
		Expect(err).To(MatchError(MatchRegexp("too many connections for role|max_user_connections")))
		Expect(held).To(BeNumerically("<=", admitted[0].record.LoginLimit()))
		for _, other := range admitted[1:] {
			Expect(other.holdConnections(ctx, share)).To(Equal(share))
		}
		operator := must(drivers.Open(d.settings, network.Dial))
		defer operator.Close()
		Expect(errors.Join(operator.CheckAdmin(ctx), operator.CheckSpace(ctx))).To(Succeed())
	},
	Entry("fit a default PostgreSQL, or are refused", postgreSQL, 97, 9),
	Entry("fit a default MySQL, or are refused", mySQL, 151, 15),
)

func repeated(record *datastore.Record, times int) (records []*datastore.Record) {
	for range times {
		records = append(records, record)
	}
	return records
}

var _ = It("kine serves a burst of requests within its share of connections", func(ctx context.Context) {
	t := open(ctx, postgreSQL).tenant(ctx, unique())
	api := t.api(ctx)
	events := api.Watch(ctx, api.root+"burst/", clientv3.WithPrefix(), clientv3.WithRev(api.write(ctx, "start", "now")))
	const writers = 64
	var burst errgroup.Group
	for i := range writers {
		burst.Go(func() error {
			key := fmt.Sprint(api.root, "burst/", i)
			_, err := api.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", 0)).Then(clientv3.OpPut(key, "value")).Commit()
			return err
		})
	}
	Expect(burst.Wait()).To(Succeed())
	for seen := 0; seen < writers; {
		var answer clientv3.WatchResponse
		Eventually(ctx, events).Should(Receive(&answer))
		seen += len(answer.Events)
	}
	var open int
	Expect(t.server.Root.QueryRowContext(ctx, "SELECT count(*) FROM pg_stat_activity WHERE usename = $1", t.name).Scan(&open)).To(Succeed())
	Expect(open).To(BeNumerically("<=", datastore.KineConnections))
})
