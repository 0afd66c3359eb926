package drivers_test

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/datastore/etcd"
	"tenon.dev/tenon/internal/testing/testenv"
)

var _ = Describe("A store", onEachPlatform(func(on *platform) {
	var d database
	BeforeEach(func(ctx context.Context) { d = open(ctx, on) })
	precious := entry("secrets/a/b", "precious")

	It("passes its own checks", func(ctx context.Context) {
		Expect(errors.Join(d.Ping(ctx), d.CheckAdmin(ctx), d.CheckConfinement(ctx), d.CheckSpace(ctx))).To(Succeed())
	})

	It("lets one of two writers of a record win, and gives a username to one schema", func(ctx context.Context) {
		t := d.tenant(ctx, unique())
		stale := must(d.Record(ctx, t.record.Schema))
		t.record.Started = true
		Expect(d.SaveRecord(ctx, t.record)).To(Succeed())
		Expect(d.SaveRecord(ctx, stale)).To(MatchError(datastore.ErrRaced))
		Expect(d.SaveRecord(ctx, &datastore.Record{Schema: t.record.Schema, Username: unique()})).To(MatchError(datastore.ErrRaced))
		sameUsername := &datastore.Record{Schema: unique(), Username: t.record.Username}
		Expect(d.SaveRecord(ctx, sameUsername)).To(MatchError(datastore.ErrUsernameTaken))
		Expect(d.Record(ctx, t.record.Schema)).To(HaveField("Started", true))
	})

	It("confines a login to its schema, whatever the others are named", func(ctx context.Context) {
		stem := unique()
		t := d.tenant(ctx, stem+"_a")
		Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
		for _, schema := range []string{stem + "-a", stem + "_a0", stem} {
			other := d.tenant(ctx, schema)
			Expect(other.data().Replace(ctx, datastore.EntriesOf(precious))).To(Succeed())
			Expect(d.TryLogin(ctx, schema, t.login)).To(MatchError(datastore.ErrDenied))
			// Each attempt has its own login, because PgBouncer makes a login wait once the server has refused it.
			t.newLogin(ctx)
			Expect(all(t.dataOf(schema).Scan(ctx, ""))).Error().To(testenv.BeDenied())
			t.newLogin(ctx)
			Expect(t.dataOf(schema).Replace(ctx, datastore.EntriesOf())).To(testenv.BeDenied())
			Expect(all(other.data().Scan(ctx, ""))).To(ConsistOf(precious))
		}
	})

	It("does not accept a tenant's login as an administrator", func(ctx context.Context) {
		unprivileged := must(drivers.Open(d.settings.WithLogin(d.tenant(ctx, unique()).login), network.Dial))
		defer unprivileged.Close()
		Expect(unprivileged.CheckAdmin(ctx)).To(MatchError(datastore.ErrDenied))
	})

	It("serves two logins at once, and ends the open sessions of one that is revoked", func(ctx context.Context) {
		t := d.tenant(ctx, unique())
		old := t.data()
		t.newLogin(ctx)
		Expect(old.Replace(ctx, datastore.EntriesOf(precious))).To(Succeed())
		Expect(d.Revoke(ctx, t.record, t.name)).To(Succeed())
		Expect(old.Replace(ctx, datastore.EntriesOf())).To(testenv.BeLockedOut())
		Expect(all(t.data().Scan(ctx, ""))).To(ConsistOf(precious))
	})

	It("erases a tenant that is in use, and no other", func(ctx context.Context) {
		other := d.tenant(ctx, unique())
		Expect(other.data().Replace(ctx, datastore.EntriesOf(precious))).To(Succeed())
		var before []string
		if on.driver.SQL() {
			before = on.server.Names(ctx)
		}
		t := d.tenant(ctx, unique())
		Expect(d.HasData(ctx, t.record.Schema)).To(BeFalse())
		t.api(ctx).write(ctx, "a", "b")
		Expect(d.HasData(ctx, t.record.Schema)).To(BeTrue())

		Expect(d.Erase(ctx, t.record)).To(Succeed())
		Expect(d.Record(ctx, t.record.Schema)).To(BeNil())
		Expect(d.HasData(ctx, t.record.Schema)).To(BeFalse())
		Expect(d.HasUser(ctx, t.name)).To(BeFalse())
		Expect(all(other.data().Scan(ctx, ""))).To(ConsistOf(precious))
		if on.driver.SQL() {
			Expect(on.server.Names(ctx)).To(ConsistOf(before))
		}
	})

	if !on.driver.SQL() {
		It("detects a login that can read outside its schema, even just after a successful check", func(ctx context.Context) {
			t := d.tenant(ctx, unique())
			Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
			must(etcdServer.UserGrantRole(ctx, t.name, datastore.RootUser))
			Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(MatchError(datastore.ErrUnconfined))
		})

		It("tries a login on whichever member answers", func(ctx context.Context) {
			t, settings := d.tenant(ctx, unique()), d.settings
			settings.Endpoints = append([]string{testenv.LoopbackAddress()}, settings.Endpoints...)
			oneMemberDown := must(drivers.Open(settings, network.Dial))
			defer oneMemberDown.Close()
			for range 10 {
				Expect(oneMemberDown.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
			}
		})

		It("says why a login can't connect", func(ctx context.Context) {
			t, settings := d.tenant(ctx, unique()), d.settings
			settings.Endpoints = []string{testenv.LoopbackAddress()}
			unreachable := must(drivers.Open(settings, network.Dial))
			defer unreachable.Close()
			Expect(unreachable.TryLogin(ctx, t.record.Schema, t.login)).To(MatchError(ContainSubstring("connection refused")))
		})

		It("does not report one caller's cancellation as the cause of an outage", func(ctx context.Context) {
			settings := d.settings
			settings.Endpoints = []string{testenv.LoopbackAddress()}
			unreachable := must(drivers.Open(settings, network.Dial))
			defer unreachable.Close()
			impatient, giveUp := context.WithCancel(ctx)
			giveUp()
			Expect(unreachable.Ping(impatient)).To(MatchError(ContainSubstring("context canceled")))
			Expect(unreachable.Ping(ctx)).To(MatchError(ContainSubstring("connection refused")))
		})

		It("does not block later pings behind one that hangs", func(ctx context.Context) {
			var hanging atomic.Bool
			hangOnce := func(
				call context.Context, method string, request, reply any,
				conn *grpc.ClientConn, send grpc.UnaryInvoker, options ...grpc.CallOption,
			) error {
				if hanging.CompareAndSwap(false, true) {
					<-ctx.Done()
				}
				return send(call, method, request, reply, conn, options...)
			}
			store := must(etcd.Open(d.settings, network.Dial, grpc.WithChainUnaryInterceptor(hangOnce)))
			defer store.Close()
			Eventually(ctx, func() error {
				briefly, cancel := context.WithTimeout(ctx, time.Second)
				defer cancel()
				return store.Ping(briefly)
			}).WithTimeout(time.Minute).Should(Succeed())
			Expect(hanging.Load()).To(BeTrue())
		})
		return
	}

	It("treats the server's own databases as someone else's data", func(ctx context.Context) {
		systemDatabase := map[v1alpha1.Driver]string{v1alpha1.DriverPostgreSQL: "postgres", v1alpha1.DriverMySQL: "mysql"}
		for _, name := range []string{"tenon", systemDatabase[on.driver]} {
			Expect(d.HasData(ctx, name)).To(BeTrue(), name)
		}
	})

	It("puts only names and passwords that Tenon generated into a statement", func(ctx context.Context) {
		t := d.tenant(ctx, unique())
		foreignLogins := []datastore.Credential{
			{Username: t.name, Password: "it's"},
			{Username: "keeper", Password: datastore.NewPassword()},
		}
		for _, login := range foreignLogins {
			Expect(d.Grant(ctx, t.record, login.Username, login)).To(MatchError(ContainSubstring("was not generated by Tenon")))
		}
	})

	It("reports a wrong password, a dropped user and a dropped database as a denial, which a new grant repairs", func(ctx context.Context) {
		t := d.tenant(ctx, unique())
		dropDatabase := "DROP DATABASE " + t.record.Schema
		if on.driver == v1alpha1.DriverPostgreSQL {
			dropDatabase += " WITH (FORCE)"
		}
		for _, damage := range []func(){
			func() { t.login.Password = datastore.NewPassword() },
			func() { on.server.AsRoot(ctx, "DROP USER "+t.name) },
			func() { on.server.AsRoot(ctx, dropDatabase) },
		} {
			damage()
			Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(MatchError(datastore.ErrDenied))
			Expect(d.Grant(ctx, t.record, t.name, t.login)).To(Succeed())
			Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
		}
	})

	It("detects a login that can read the ownership records, even just after a successful check", func(ctx context.Context) {
		t := d.tenant(ctx, unique())
		Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
		if on.driver == v1alpha1.DriverPostgreSQL {
			on.server.AsRoot(ctx, "GRANT CONNECT ON DATABASE tenon TO "+t.name, "GRANT pg_read_all_data TO "+t.ownerRole(ctx))
		} else {
			on.server.AsRoot(ctx, "GRANT SELECT ON tenon.* TO "+t.name)
		}
		Expect(d.TryLogin(ctx, t.record.Schema, t.login)).To(MatchError(datastore.ErrUnconfined))
	})

	It("refuses a server that another CA has signed", func(ctx context.Context) {
		settings := d.settings
		settings.CA = etcdServer.CA.Certificate
		wrongCA := must(drivers.Open(settings, network.Dial))
		defer wrongCA.Close()
		Expect(wrongCA.Ping(ctx)).To(MatchError(ContainSubstring("unknown authority")))
	})
}))
