package drivers_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/testing/testenv"
	"tenon.dev/tenon/internal/utilities"
)

// A platform is one kind of server that the specs run on.
type platform struct {
	name   string
	driver v1alpha1.Driver
	// server is nil for etcd.
	server *testenv.SQL
}

var (
	plainEtcd        = &platform{name: "etcd", driver: v1alpha1.DriverEtcd}
	postgreSQL       = &platform{name: "PostgreSQL", driver: v1alpha1.DriverPostgreSQL}
	recentPostgreSQL = &platform{name: "a recent PostgreSQL", driver: v1alpha1.DriverPostgreSQL}
	pgBouncer        = &platform{name: "PgBouncer", driver: v1alpha1.DriverPostgreSQL}
	mySQL            = &platform{name: "MySQL", driver: v1alpha1.DriverMySQL}
	likeRDS          = &platform{name: "a MySQL like Amazon RDS", driver: v1alpha1.DriverMySQL}

	etcdServer *testenv.Etcd
	network    testenv.Network
)

func TestDrivers(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	RunSpecs(t, "Drivers")
}

var _ = BeforeSuite(func(ctx context.Context) {
	etcdServer = testenv.StartEtcd(ctx, "etcd")
	postgreSQL.server = testenv.StartSQL(ctx, v1alpha1.DriverPostgreSQL, "127.0.0.1")
	recentPostgreSQL.server = testenv.StartRecentPostgreSQL(ctx)
	pgBouncer.server = testenv.StartBehindPgBouncer(ctx)
	mySQL.server = testenv.StartSQL(ctx, v1alpha1.DriverMySQL, "127.0.0.1")
	likeRDS.server = testenv.StartMySQLLikeRDS(ctx)
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	return testenv.Must(value, err)
}

// database is an administrator's connection to one of the servers.
type database struct {
	datastore.Store
	settings datastore.Settings
	server   *testenv.SQL
}

func open(ctx context.Context, on *platform) database {
	GinkgoHelper()
	settings := etcdServer.Settings
	if on.driver.SQL() {
		settings = on.server.Settings
	}
	store := must(drivers.Open(settings, network.Dial))
	DeferCleanup(store.Close)
	if errors.Is(store.CheckConfinement(ctx), datastore.ErrUnconfined) {
		Expect(store.Confine(ctx)).To(Succeed())
	}
	return database{store, settings, on.server}
}

// tenant is a schema with its ownership record and its latest login.
type tenant struct {
	database
	record *datastore.Record
	name   string
	login  datastore.Credential
}

func unique() string { return "t" + utilities.RandomHex(5) }

func (d database) tenant(ctx context.Context, schema string) *tenant {
	GinkgoHelper()
	t := &tenant{database: d, record: &datastore.Record{Schema: schema, Username: unique()}}
	Expect(d.SaveRecord(ctx, t.record)).To(Succeed())
	t.newLogin(ctx)
	return t
}

func (t *tenant) newLogin(ctx context.Context) {
	GinkgoHelper()
	driver := t.settings.Driver
	t.name = datastore.NewLogin(driver, t.record.Username)
	if driver.SQL() {
		t.login = t.server.Credential(t.name, datastore.NewPassword())
	} else {
		pair := etcdServer.Login(t.name)
		t.login = datastore.Credential{Certificate: pair.Certificate, Key: pair.Key}
	}
	Expect(t.Grant(ctx, t.record, t.name, t.login)).To(Succeed())
}

func (t *tenant) data() datastore.SchemaKeyspace { return t.dataOf(t.record.Schema) }

func (t *tenant) dataOf(schema string) datastore.SchemaKeyspace {
	GinkgoHelper()
	data := must(drivers.OpenKeyspace(t.settings.WithLogin(t.login), schema, network.Dial))
	DeferCleanup(data.Close)
	return data
}

// api is a client that uses a schema as an API server does: directly on etcd, and through kine on SQL.
type api struct {
	*clientv3.Client
	root string
	stop func()
}

func (t *tenant) api(ctx context.Context) api {
	GinkgoHelper()
	a := api{root: datastore.EtcdPrefix(t.settings.Driver, t.record.Schema) + "/", stop: func() {}}
	if t.settings.Driver.SQL() {
		a.Client, a.stop = testenv.StartKine(ctx, t.settings.WithLogin(t.login), t.record.Schema)
	} else {
		a.Client = etcdServer.Connect(kubeadm.PEM{Certificate: t.login.Certificate, Key: t.login.Key})
	}
	return a
}

// write sets a key, or deletes it if the value is empty. It uses one of the few forms of transaction that kine supports.
func (a api) write(ctx context.Context, key, value string, options ...clientv3.OpOption) (revision int64) {
	GinkgoHelper()
	key = a.root + key
	if found := must(a.Get(ctx, key)).Kvs; len(found) > 0 {
		revision = found[0].ModRevision
	}
	change := clientv3.OpPut(key, value, options...)
	if value == "" {
		change = clientv3.OpDelete(key)
	}
	request := a.Txn(ctx).If(clientv3.Compare(clientv3.ModRevision(key), "=", revision)).Then(change)
	if revision > 0 {
		request = request.Else(clientv3.OpGet(key))
	}
	answer := must(request.Commit())
	Expect(answer.Succeeded).To(BeTrue())
	return answer.Header.Revision
}

func entry(key, value string) datastore.Entry { return datastore.Entry{Key: key, Value: []byte(value)} }

func all(entries datastore.Entries) (list []datastore.Entry, _ error) {
	for entry, err := range entries {
		if err != nil {
			return nil, err
		}
		list = append(list, entry)
	}
	return list, nil
}

// onEachPlatform declares the same specs for each platform.
func onEachPlatform(specs func(on *platform)) func() {
	return func() {
		for _, on := range []*platform{plainEtcd, postgreSQL, recentPostgreSQL, pgBouncer, mySQL, likeRDS} {
			Context("on "+on.name, func() { specs(on) })
		}
	}
}

// withSQL connects to the tenant's database with its own login.
func (t *tenant) withSQL(work func(*sql.DB) error) {
	GinkgoHelper()
	type connector interface {
		AsLogin(login datastore.Credential, database string, work func(*sql.DB) error) error
	}
	Expect(t.Store.(connector).AsLogin(t.login, t.record.Schema, work)).To(Succeed())
}
