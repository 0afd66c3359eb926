package drivers_test

import (
	"context"
	"database/sql"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/kine"
	"tenon.dev/tenon/internal/testing/kamajitest"
)

// kamajiSchema returns a schema that has Kamaji's login, and no ownership record.
func (d database) kamajiSchema(ctx context.Context) *tenant {
	GinkgoHelper()
	schema := "kamaji-" + unique()
	original := &tenant{database: d, record: &datastore.Record{Schema: schema}, name: schema}
	if !d.settings.Driver.SQL() {
		kamajitest.GrantOnEtcd(ctx, etcdServer.Client, schema)
		pair := etcdServer.Login(schema)
		original.login = datastore.Credential{Certificate: pair.Certificate, Key: pair.Key}
		return original
	}
	original.login = kamajitest.GrantOnSQL(ctx, d.server, schema).Login
	return original
}

// adopt returns Tenon's tenant on the same schema.
func (t *tenant) adopt(ctx context.Context) *tenant {
	GinkgoHelper()
	adopted := &tenant{database: t.database, record: &datastore.Record{Schema: t.record.Schema, Username: unique(), PreviousLogin: t.name}}
	Expect(t.SaveRecord(ctx, adopted.record)).To(Succeed())
	adopted.newLogin(ctx)
	return adopted
}

var _ = Describe("An adopted schema", func() {
	for _, on := range []*platform{plainEtcd, postgreSQL, recentPostgreSQL, mySQL} {
		Context("on "+on.name, func() {
			var (
				original, adopted *tenant
				kamajiAPI         api
			)
			before, during := entry("pods/a/before", "1"), entry("pods/a/during", "2")
			BeforeEach(func(ctx context.Context) {
				original = open(ctx, on).kamajiSchema(ctx)
				kamajiAPI = original.api(ctx)
				kamajiAPI.write(ctx, before.Key, string(before.Value))
				adopted = original.adopt(ctx)
			})

			It("is shared with the previous login until that is revoked", func(ctx context.Context) {
				kamajiAPI.write(ctx, during.Key, string(during.Value))
				Expect(adopted.TryLogin(ctx, adopted.record.Schema, adopted.login)).To(Succeed())
				Expect(all(adopted.data().Scan(ctx, ""))).To(ConsistOf(before, during))

				kamajiAPI.stop()
				Expect(adopted.RevokePreviousLogin(ctx, adopted.record)).To(Succeed())
				Expect(adopted.HasUser(ctx, original.name)).To(BeFalse())
				Expect(adopted.Record(ctx, adopted.record.Schema)).To(HaveField("PreviousLogin", BeEmpty()))
				adopted.api(ctx).write(ctx, during.Key, "")
				Expect(all(adopted.data().Scan(ctx, ""))).To(ConsistOf(before))
			})

			It("goes back with Tenon's writes, and can be adopted again", func(ctx context.Context) {
				tenonAPI := adopted.api(ctx)
				tenonAPI.write(ctx, during.Key, string(during.Value))
				tenonAPI.stop()
				Expect(adopted.SetWritable(ctx, adopted.record, false)).To(Succeed())
				Expect(adopted.HandBack(ctx, adopted.record)).To(Succeed())
				Expect(adopted.Record(ctx, adopted.record.Schema)).To(BeNil())
				Expect(adopted.HasUser(ctx, adopted.name)).To(BeFalse())

				kamajiAPI.stop()
				original.api(ctx).write(ctx, before.Key, "")
				Expect(all(original.adopt(ctx).data().Scan(ctx, ""))).To(ConsistOf(during))
			})

			It("is erased together with the previous login", func(ctx context.Context) {
				kamajiAPI.stop()
				Expect(adopted.Erase(ctx, adopted.record)).To(Succeed())
				Expect(adopted.HasData(ctx, adopted.record.Schema)).To(BeFalse())
				Expect(adopted.HasUser(ctx, original.name)).To(BeFalse())
			})
		})
	}

	DescribeTable("gets no NULL that an earlier kine can't read, while it is shared", func(ctx context.Context, on *platform) {
		original := open(ctx, on).kamajiSchema(ctx)
		original.api(ctx).stop()
		original.withSQL(func(db *sql.DB) error {
			return kine.Execute(ctx, db, "UPDATE kine SET create_revision = 0 WHERE create_revision IS NULL")
		})
		adopted := original.adopt(ctx)
		nullsAfterCreating := func(key string) (nulls int) {
			through := adopted.api(ctx)
			defer through.stop()
			through.write(ctx, key, "value")
			adopted.withSQL(func(db *sql.DB) error {
				return db.QueryRowContext(ctx, "SELECT COUNT(*) FROM kine WHERE create_revision IS NULL").Scan(&nulls)
			})
			return nulls
		}
		Expect(nullsAfterCreating("pods/a/during")).To(BeZero())
		Expect(adopted.RevokePreviousLogin(ctx, adopted.record)).To(Succeed())
		Expect(nullsAfterCreating("pods/a/after")).To(Equal(1))
	}, Entry("on PostgreSQL", postgreSQL), Entry("on a recent PostgreSQL", recentPostgreSQL), Entry("on MySQL", mySQL))

	DescribeTable("gets the collation C, and no prepared statement of the previous login fails", func(ctx context.Context, on *platform) {
		original := open(ctx, on).kamajiSchema(ctx)
		var adopted *tenant
		original.withSQL(func(db *sql.DB) error {
			// Like en_US, this collation ignores punctuation, and so puts /registry/pods/a after /registry/pods0.
			must(db.ExecContext(ctx, `CREATE COLLATION words (provider = icu, locale = 'en-US-u-ka-shifted');
				CREATE TABLE kine (id bigserial PRIMARY KEY, name varchar(630) COLLATE words, created integer, deleted integer,
					create_revision bigint, prev_revision bigint, lease integer, value bytea, old_value bytea);
				CREATE UNIQUE INDEX kine_name_prev_revision_uindex ON kine (name, prev_revision)`))
			session := must(db.Conn(ctx))
			defer session.Close()
			must(session.ExecContext(ctx, "RESET search_path")) // The operator's sessions set it, and kine's don't.
			insert := must(session.PrepareContext(ctx, `INSERT INTO kine
				(name, created, deleted, create_revision, prev_revision, lease, value)
				VALUES ($1, 1, 0, 0, 0, 0, 'x') RETURNING id`))
			defer insert.Close()
			read := must(session.PrepareContext(ctx, "SELECT name FROM kine WHERE id = $1"))
			defer read.Close()
			writeAndRead := func(key string) (name string) {
				var id int64
				Expect(insert.QueryRowContext(ctx, key).Scan(&id)).To(Succeed())
				Expect(read.QueryRowContext(ctx, id).Scan(&name)).To(Succeed())
				return name
			}

			Expect(writeAndRead("/registry/pods/a/before")).To(Equal("/registry/pods/a/before"))
			adopted = original.adopt(ctx)
			Expect(writeAndRead("/registry/pods/a/during")).To(Equal("/registry/pods/a/during"))
			return nil
		})

		for _, t := range []*tenant{adopted, original} {
			through := t.api(ctx)
			Expect(through.Get(ctx, "/registry/pods/", clientv3.WithPrefix())).To(HaveField("Kvs", HaveLen(2)))
			through.stop()
		}

		By("handing the converted database back, and adopting it for good")
		Expect(adopted.HandBack(ctx, adopted.record)).To(Succeed())
		adopted = original.adopt(ctx)
		original.withSQL(func(db *sql.DB) error {
			return kine.Execute(ctx, db, "ALTER COLLATION words OWNER TO pg_database_owner")
		})
		Expect(adopted.RevokePreviousLogin(ctx, adopted.record)).To(Succeed())
		Expect(adopted.HasUser(ctx, original.name)).To(BeFalse())
		Expect(all(adopted.data().Scan(ctx, "pods/"))).To(HaveLen(2))
	}, Entry("on PostgreSQL", postgreSQL), Entry("on a recent PostgreSQL", recentPostgreSQL))
})
