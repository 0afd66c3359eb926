package drivers_test

import (
	"context"
	"regexp"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/testing/testenv"
)

// ownerRole returns the PostgreSQL role that owns the tenant's database.
func (t *tenant) ownerRole(ctx context.Context) (role string) {
	GinkgoHelper()
	const query = "SELECT pg_get_userbyid(datdba) FROM pg_database WHERE datname = $1"
	Expect(t.server.Root.QueryRowContext(ctx, query, t.record.Schema).Scan(&role)).To(Succeed())
	return role
}

var _ = Describe("PostgreSQL's administrator", func() {
	It("has the ADMIN OPTION on a tenant's roles once it has claimed them, so the server can be upgraded", func(ctx context.Context) {
		t := open(ctx, postgreSQL).tenant(ctx, unique())
		administrator := t.Store.(datastore.RoleAdministrator)
		Expect(administrator.ClaimRoles(ctx, append(must(administrator.RolesToClaim(ctx)), "dropped"))).To(Succeed())
		Expect(administrator.RolesToClaim(ctx)).To(BeEmpty())
		for _, role := range []string{t.name, t.ownerRole(ctx)} {
			var has bool
			const query = "SELECT pg_has_role('keeper', $1::name, 'MEMBER WITH ADMIN OPTION')"
			Expect(t.server.Root.QueryRowContext(ctx, query, role).Scan(&has)).To(Succeed())
			Expect(has).To(BeTrue(), role)
		}
		Expect(t.Erase(ctx, t.record)).To(Succeed())
	})

	It("names the grant that it needs, if the server was upgraded before it claimed the roles", func(ctx context.Context) {
		t := open(ctx, recentPostgreSQL).tenant(ctx, unique())
		owner := t.ownerRole(ctx)
		// This is how pg_upgrade leaves the memberships.
		t.server.AsRoot(ctx, "REVOKE "+owner+", "+t.name+" FROM keeper CASCADE", "GRANT "+owner+" TO keeper, "+t.name)
		Expect(t.TryLogin(ctx, t.record.Schema, t.login)).To(Succeed())
		Expect(t.Store.(datastore.RoleAdministrator).RolesToClaim(ctx)).To(BeEmpty())

		remedy := regexp.MustCompile("`(GRANT .* WITH ADMIN OPTION)`")
		Expect(t.Erase(ctx, t.record)).To(MatchError(MatchRegexp(remedy.String())))
		err := t.Grant(ctx, t.record, t.name, t.login)
		Expect(err).To(MatchError(MatchRegexp(remedy.String())))
		t.server.AsRoot(ctx, remedy.FindStringSubmatch(err.Error())[1])
		t.newLogin(ctx)
		Expect(t.Erase(ctx, t.record)).To(Succeed())
	})

	for _, on := range []*platform{recentPostgreSQL, pgBouncer} {
		It("finds its records and a tenant's data whatever the default search path is, on "+on.name, func(ctx context.Context) {
			t := open(ctx, on).tenant(ctx, unique())
			t.server.AsRoot(ctx, "ALTER ROLE "+t.name+" SET search_path = elsewhere", "ALTER ROLE keeper SET search_path = elsewhere")
			DeferCleanup(func(ctx context.Context) { t.server.AsRoot(ctx, "ALTER ROLE keeper RESET search_path") })
			// A pooler's open sessions would keep the earlier default.
			t.server.AsRoot(ctx, "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename IN ('keeper', '"+t.name+"')")
			Expect(t.data().Replace(ctx, datastore.EntriesOf(entry("a", "b")))).To(Succeed())
			reopened := open(ctx, on)
			Expect(reopened.Record(ctx, t.record.Schema)).NotTo(BeNil())
			Expect(reopened.HasData(ctx, t.record.Schema)).To(BeTrue())
		})
	}
})

var _ = DescribeTable("MySQL's administrator needs a way to end a revoked login's sessions",
	func(ctx context.Context, on *platform, grant string, want OmegaMatcher) {
		name := unique()
		on.server.AsRoot(ctx,
			"CREATE USER "+name+" IDENTIFIED BY 'password'",
			"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, PROCESS, CREATE USER ON *.* TO "+name+" WITH GRANT OPTION",
			"GRANT "+grant+" TO "+name)
		store := must(drivers.Open(on.server.WithLogin(on.server.Credential(name, "password")), network.Dial))
		defer store.Close()
		Expect(store.CheckAdmin(ctx)).To(want)
	},
	Entry("with every privilege", mySQL, "ALL ON *.*", Succeed()),
	Entry("with no procedure to execute", mySQL, "EXECUTE ON *.*", MatchError(datastore.ErrDenied)),
	Entry("with the right to execute rds_kill", likeRDS, "EXECUTE ON PROCEDURE mysql.rds_kill", Succeed()),
	Entry("without that right", likeRDS, "USAGE ON *.*", MatchError(datastore.ErrDenied)),
)

var _ = It("An API server stores and watches objects through kine and PgBouncer", func(ctx context.Context) {
	t := open(ctx, pgBouncer).tenant(ctx, unique())
	core := must(corev1client.NewForConfig(testenv.StartAPIServerOn(ctx, t.api(ctx).Client)))
	must(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}, metav1.CreateOptions{}))
	configMaps := core.ConfigMaps("shop")
	events := must(configMaps.Watch(ctx, metav1.ListOptions{}))
	defer events.Stop()
	must(configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "precious"}}, metav1.CreateOptions{}))
	Eventually(events.ResultChan()).Should(Receive(HaveField("Object.ObjectMeta.Name", "precious")))
	Expect(all(t.data().Scan(ctx, "configmaps/shop/"))).To(ConsistOf(HaveField("Key", "configmaps/shop/precious")))
})
