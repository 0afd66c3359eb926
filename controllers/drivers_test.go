package controllers_test

import (
	"context"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

const (
	postgreSQL = v1alpha1.DriverPostgreSQL
	mySQL      = v1alpha1.DriverMySQL
)

var (
	sqlServers = map[v1alpha1.Driver]*testenv.SQL{}
	// otherEtcd has another CA than etcd.
	otherEtcd *testenv.Etcd
)

// storeOn creates and settles one more DataStore, which uses this driver and another database than the world's own.
func (w *world) storeOn(ctx context.Context, driver v1alpha1.Driver) *owner {
	GinkgoHelper()
	name := strings.ToLower(string(driver)) + "-" + utilities.RandomHex(5)
	store := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: otherEtcd.Spec()}
	if driver.SQL() {
		sqlServers[driver].Start(ctx)
		store.Spec = sqlServers[driver].Spec()
		// The server keeps the reservations of earlier specs' tenants, which run no pods.
		store.Spec.MaxConnections = 10_000
	}
	added := w.add(ctx, store)
	w.disownsRecordsAtEnd(added)
	return added.settles(ctx)
}

// usePostgreSQL replaces the suite's PostgreSQL server until the end of the spec.
func usePostgreSQL(server *testenv.SQL) {
	usual := sqlServers[postgreSQL]
	sqlServers[postgreSQL] = server
	DeferCleanup(func() { sqlServers[postgreSQL] = usual })
}

func on(store *owner) func(tenant) {
	return func(t tenant) { t.Spec.DataStore = store.object.GetName() }
}

// database connects to a DataStore's database as its administrator.
func (o *owner) database() datastore.Store {
	GinkgoHelper()
	spec, settings := o.object.(dataStore).Spec, etcd.Settings
	if spec.Driver.SQL() {
		settings = sqlServers[spec.Driver].Settings
	} else if spec.Endpoints[0] == otherEtcd.Endpoint {
		settings = otherEtcd.Settings
	}
	store := must(drivers.Open(settings, new(testenv.Network).Dial))
	DeferCleanup(store.Close)
	return store
}

// data opens the tenant's data with the login that its Secrets hold at this moment.
// It dials through a separate network, so injected faults don't affect it.
func (o *owner) data(ctx context.Context) datastore.Keyspace {
	GinkgoHelper()
	config, login := o.secret(ctx, v1alpha1.ResourceDataStoreConfig), o.secret(ctx, v1alpha1.ResourceDataStoreCertificate)
	data := must(tenantdata.OpenData(config.Data, login.Data, new(testenv.Network).Dial))
	DeferCleanup(data.Close)
	return data
}

// keysNamed returns one entry for each key, with the key as its value.
func keysNamed(keys ...string) datastore.Entries {
	return func(yield func(datastore.Entry, error) bool) {
		for _, key := range keys {
			if !yield(datastore.Entry{Key: key, Value: []byte(key)}, nil) {
				return
			}
		}
	}
}

// writesKeys simulates an API server that has run on this DataStore and left exactly these keys.
func (o *owner) writesKeys(ctx context.Context, store *owner, keys ...string) *owner {
	GinkgoHelper()
	Expect(o.data(ctx).Replace(ctx, keysNamed(keys...))).To(Succeed())
	database := store.database()
	record := must(database.Record(ctx, o.schema()))
	record.Started = true
	Expect(database.SaveRecord(ctx, record)).To(Succeed())
	return o
}

// hasKeys checks that the tenant's data is exactly these keys.
func (o *owner) hasKeys(ctx context.Context, keys ...string) {
	GinkgoHelper()
	Expect(datastore.VerifyCopy(ctx, o.data(ctx), must(datastore.DigestOf(keysNamed(keys...))))).To(Succeed())
}

// fill makes a DataStore's database refuse writes, as if it were full, until makeRoom is called.
func (o *owner) fill(ctx context.Context) (makeRoom func(context.Context)) {
	GinkgoHelper()
	full := func(ctx context.Context, full bool) {
		if driver := o.object.(dataStore).Spec.Driver; driver.SQL() {
			sqlServers[driver].RefuseWrites(ctx, full)
		} else {
			otherEtcd.RefuseWrites(ctx, full)
		}
	}
	makeRoom = func(ctx context.Context) { full(ctx, false) }
	DeferCleanup(makeRoom)
	full(ctx, true)
	return makeRoom
}

// reachesOverTime runs passes a minute apart until Ready has this reason, and returns that condition's message.
// The clock must advance because the operator checks a database only at intervals.
func (o *owner) reachesOverTime(ctx context.Context, reason string) string {
	GinkgoHelper()
	Eventually(ctx, func() string {
		o.advance(time.Minute)
		_ = o.step(ctx) // The condition says how it went.
		return o.condition(ctx, v1alpha1.ConditionReady).Reason
	}).Should(Equal(reason))
	return o.condition(ctx, v1alpha1.ConditionReady).Message
}

var _ = Describe("A tenant", func() {
	const pooled = "a recent PostgreSQL behind PgBouncer"
	for _, platform := range []struct {
		name   string
		driver v1alpha1.Driver
	}{{"etcd", v1alpha1.DriverEtcd}, {"PostgreSQL", postgreSQL}, {pooled, postgreSQL}, {"MySQL", mySQL}} {
		Context("on "+platform.name, func() {
			var o, store *owner
			BeforeEach(func(ctx context.Context) {
				if platform.name == pooled {
					usePostgreSQL(testenv.StartBehindPgBouncer(ctx))
				}
				w := newWorld(ctx)
				store = w.storeOn(ctx, platform.driver)
				o = w.tenant(ctx, "demo", on(store)).settles(ctx).writesKeys(ctx, store, "precious")
			})

			It("gets a new login when asked or when its Secrets are lost, and leaves nothing behind", func(ctx context.Context) {
				for _, change := range []func(){
					func() {
						annotate(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreCertificate), v1alpha1.AnnotationRotate, "")
					},
					func() { remove(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreCertificate)) },
					func() { remove(ctx, o.secret(ctx, v1alpha1.ResourceDataStoreConfig)) },
				} {
					old := o.data(ctx)
					change()
					o.settles(ctx).hasKeys(ctx, "precious")
					Expect(old.Replace(ctx, keysNamed())).To(testenv.BeLockedOut())
				}
				staysStill(ctx, o)
				login := must(store.database().Record(ctx, o.schema())).Logins[0]
				o.delete(ctx)
				Expect(store.database().HasData(ctx, o.schema())).To(BeFalse())
				Expect(store.database().HasUser(ctx, login)).To(BeFalse())
			})

			It("gets neither another's data, nor a start on none", func(ctx context.Context) {
				thief := o.tenant(ctx, "other", on(store), inSchema(o.schema()))
				thief.stalls(ctx, "SchemaTaken")
				thief.delete(ctx)
				o.hasKeys(ctx, "precious")

				Expect(store.database().Erase(ctx, must(store.database().Record(ctx, o.schema())))).To(Succeed())
				o.editTenant(ctx, replicas(1))
				o.stalls(ctx, "DataMissing")
			})

			It("names a DataStore that is full or out of reach, and recovers by itself", func(ctx context.Context) {
				makeRoom := store.fill(ctx)
				Expect(store.reachesOverTime(ctx, "DataStoreFull")).To(ContainSubstring(store.object.GetName()))
				Expect(o.reachesOverTime(ctx, "DataStoreFull")).To(ContainSubstring(store.object.GetName()))
				makeRoom(ctx)
				store.reachesOverTime(ctx, reconciled)
				o.reachesOverTime(ctx, reconciled)

				reconnect := o.network.Cut()
				store.reachesOverTime(ctx, "DataStoreUnreachable")
				Expect(o.reachesOverTime(ctx, "DataStoreUnreachable")).To(ContainSubstring(store.object.GetName()))
				reconnect()
				store.reachesOverTime(ctx, reconciled)
				o.reachesOverTime(ctx, reconciled)
				o.hasKeys(ctx, "precious")
			})
		})
	}

	It("follows the password of a SQL DataStore, with no new login", func(ctx context.Context) {
		w, server := newWorld(ctx), testenv.StartSQL(ctx, postgreSQL, "127.0.0.1")
		w.store = w.add(ctx, &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}, Spec: server.Spec()}).settles(ctx)
		o := w.tenant(ctx, "demo").settles(ctx)
		keys := o.keys(ctx)
		must(server.Root.ExecContext(ctx, "ALTER ROLE keeper PASSWORD 'next'"))
		w.restart()
		Expect(w.store.reaches(ctx, "DataStoreUnreachable")).To(ContainSubstring("password"))
		w.editStore(ctx, func(spec *v1alpha1.DataStoreSpec) { spec.BasicAuth.Password.Content = []byte("next\n") })
		w.store.settles(ctx)
		Expect(o.settles(ctx).keys(ctx)).To(Equal(keys))
	})

	It("stays under the operator's control if its PostgreSQL server is upgraded", func(ctx context.Context) {
		w := newWorld(ctx)
		store := w.storeOn(ctx, postgreSQL)
		o := w.tenant(ctx, "demo", on(store)).settles(ctx)
		keys := o.keys(ctx)
		store.reachesOverTime(ctx, reconciled)
		var has bool
		const query = "SELECT pg_has_role('keeper', datdba, 'MEMBER WITH ADMIN OPTION') FROM pg_database WHERE datname = $1"
		Expect(sqlServers[postgreSQL].Root.QueryRowContext(ctx, query, o.schema()).Scan(&has)).To(Succeed())
		Expect(has).To(BeTrue())
		Expect(o.settles(ctx).keys(ctx)).To(Equal(keys))
	})

	It("is told which name or override can't work", func(ctx context.Context) {
		w := newWorld(ctx)
		store := on(w.storeOn(ctx, mySQL))
		Expect(w.tenant(ctx, "a", store, inSchema("Upper")).stalls(ctx, "NameUnsupported")).To(ContainSubstring("spec.dataStoreSchema"))
		longUsername := set("dataStoreUsername", long(26))
		Expect(w.tenant(ctx, "b", store, longUsername).stalls(ctx, "NameUnsupported")).To(ContainSubstring("spec.dataStoreUsername"))
		w.tenant(ctx, "c", store, eventsIn(w.store)).stalls(ctx, "OverridesUnsupported")
		w.tenant(ctx, "d", set("dataStoreOverrides", "[{resource: /deployments, dataStore: other}]")).stalls(ctx, "OverridesUnsupported")
	})

	It("keeps its Events in a second etcd, and takes them with it", func(ctx context.Context) {
		w := newWorld(ctx).runPods()
		second := w.storeOn(ctx, v1alpha1.DriverEtcd)
		o := w.tenant(ctx, "demo", replicas(1), eventsIn(second)).settles(ctx)
		Expect(o.admin(ctx).Create(ctx, &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "seen"}})).To(Succeed())
		key := "/" + o.schema() + "/events/default/seen"
		Expect(otherEtcd.Get(ctx, key)).To(HaveField("Count", BeEquivalentTo(1)))
		Expect(etcd.Get(ctx, key)).To(HaveField("Count", BeZero()))
		staysStill(ctx, o)

		o.editTenant(ctx, on(w.storeOn(ctx, v1alpha1.DriverEtcd)))
		o.stalls(ctx, "SameDatabase")
		o.migratesTo(ctx, w.store)
		Expect(otherEtcd.Get(ctx, key)).To(HaveField("Count", BeEquivalentTo(1)))
		o.delete(ctx)
		Expect(otherEtcd.Store.HasData(ctx, o.schema())).To(BeFalse())
	})
})

func eventsIn(store *owner) func(tenant) {
	return set("dataStoreOverrides", "[{resource: /events, dataStore: "+store.object.GetName()+"}]")
}
