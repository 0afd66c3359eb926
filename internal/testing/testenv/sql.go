package testenv

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	_ "github.com/go-sql-driver/mysql" // It registers the driver "mysql".
	_ "github.com/jackc/pgx/v5/stdlib" // It registers the driver "pgx".

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/sandbox/binaries"
)

// SQL is a PostgreSQL or MariaDB server that serves TLS. PostgreSQL also requires client certificates.
type SQL struct {
	// Settings log in as an administrator who has only the privileges that the docs ask for.
	datastore.Settings
	// Root is a connection as the superuser.
	Root *sql.DB

	ca           kubeadm.CA
	signer       kubeadm.PEM
	folder       string
	installation binaries.Installation
	command      []string
	process      *process
}

// StartSQL runs a server for the driver. It listens on host, which must be an address of this machine.
func StartSQL(ctx context.Context, driver v1alpha1.Driver, host string) *SQL {
	GinkgoHelper()
	if driver == v1alpha1.DriverPostgreSQL {
		return startSQL(ctx, driver, host, binaries.PostgreSQL.Install)
	}
	return startSQL(ctx, driver, host, binaries.MariaDB.Install)
}

// StartRecentPostgreSQL runs PostgreSQL 17 or later on the loopback address.
func StartRecentPostgreSQL(ctx context.Context) *SQL {
	GinkgoHelper()
	return startSQL(ctx, v1alpha1.DriverPostgreSQL, loopbackHost, binaries.RecentPostgreSQL)
}

// StartMySQLLikeRDS runs MariaDB on the loopback address, with an administrator like the master user of Amazon RDS.
// That user has its privileges through a role, and can end another user's session only with the procedure mysql.rds_kill.
func StartMySQLLikeRDS(ctx context.Context) *SQL {
	GinkgoHelper()
	s := StartSQL(ctx, v1alpha1.DriverMySQL, loopbackHost)
	s.AsRoot(ctx,
		"REVOKE ALL PRIVILEGES, GRANT OPTION FROM keeper",
		"CREATE ROLE master",
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, PROCESS, CREATE USER, EXECUTE ON *.* TO master WITH GRANT OPTION",
		"GRANT master TO keeper",
		"SET DEFAULT ROLE master FOR keeper",
		"CREATE PROCEDURE mysql.rds_kill(thread BIGINT) SQL SECURITY DEFINER KILL thread",
	)
	return s
}

func startSQL(ctx context.Context, driver v1alpha1.Driver, host string, install binaries.Installer) *SQL {
	GinkgoHelper()
	s := &SQL{folder: Must(os.MkdirTemp("", "tenon-sql-")), installation: Must(install(ctx, GinkgoWriter))}
	DeferCleanup(os.RemoveAll, s.folder)
	// The CA is backdated, because a spec's fake clock may be behind the real one.
	s.signer = Must(kubeadm.NewCA(kubeadm.CAProfile{CommonName: string(driver)}, time.Now().AddDate(-2, 0, 0)))
	s.ca = kubeadm.CA{Pair: Must(s.signer.Parse())}
	port, serving := FreePort(host), Must(s.ca.Issue(kubeadm.Server(kubeadm.DefaultValidity, "sql", host), time.Now()))
	s.Settings = datastore.Settings{Driver: driver, Endpoints: []string{net.JoinHostPort(host, port)}, CA: s.signer.Certificate}
	file := func(name string, content []byte) string { return s.chownToServer(writeFile(s.folder, name, content)) }
	ca, certificate, key := file("ca.crt", s.CA), file("tls.crt", serving.Certificate), file("tls.key", serving.Key)
	data, password := filepath.Join(s.chownToServer(s.folder), "data"), `an "odd" @password/`

	var setUp []string
	if driver == v1alpha1.DriverPostgreSQL {
		s.run("initdb", "--no-sync", "--username=postgres", "--locale=C", "--encoding=UTF8", "--pgdata="+data)
		rules := file("hba.conf", []byte("local all all trust\nhostssl all all all scram-sha-256 clientcert=verify-ca\n"))
		s.command = []string{"postgres", "-D", data, "-h", host, "-p", port, "-k", s.folder, "-F", "--hba_file=" + rules,
			"--ssl=on", "--ssl_ca_file=" + ca, "--ssl_cert_file=" + certificate, "--ssl_key_file=" + key}
		s.Root = Must(sql.Open("pgx", fmt.Sprintf("host=%s port=%s user=postgres", s.folder, port)))
		setUp = []string{"CREATE ROLE keeper LOGIN CREATEDB CREATEROLE PASSWORD '" + password + "'"}
	} else {
		server := Must(filepath.EvalSymlinks(Must(s.installation.Program("mariadbd"))))
		base := "--basedir=" + filepath.Dir(filepath.Dir(server))
		s.run("mariadb-install-db", "--no-defaults", base, "--datadir="+data, "--skip-test-db",
			"--auth-root-authentication-method=normal", "--skip-name-resolve",
			"--innodb-flush-log-at-trx-commit=0", "--innodb-log-file-size=32M")
		socket := filepath.Join(s.folder, "socket")
		s.command = []string{"mariadbd", "--no-defaults", base, "--datadir=" + data, "--bind-address=" + host, "--port=" + port,
			"--socket=" + socket, "--skip-name-resolve", "--innodb-flush-log-at-trx-commit=2", "--innodb-log-file-size=32M",
			"--ssl-cert=" + certificate, "--ssl-key=" + key}
		s.Root = Must(sql.Open("mysql", "root@unix("+socket+")/"))
		setUp = []string{
			"CREATE USER keeper IDENTIFIED BY '" + password + "'",
			"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, PROCESS, CREATE USER, CONNECTION ADMIN ON *.* TO keeper WITH GRANT OPTION",
		}
	}
	s.Root.SetMaxIdleConns(0)
	DeferCleanup(s.Root.Close)
	DeferCleanup(s.Kill)
	s.Start(ctx)
	s.AsRoot(ctx, setUp...)
	s.Login = s.Credential("keeper", password)
	return s
}

// AsRoot runs statements as the superuser.
func (s *SQL) AsRoot(ctx context.Context, statements ...string) {
	GinkgoHelper()
	for _, statement := range statements {
		Must(s.Root.ExecContext(ctx, statement))
	}
}

// nobody is the user and group ID of the servers when the tests run as root, because the servers refuse to run as root.
const nobody = 65534

func (s *SQL) chownToServer(path string) string {
	if os.Geteuid() == 0 {
		Expect(os.Chown(path, nobody, nobody)).To(Succeed())
	}
	return path
}

func (s *SQL) unprivileged(command ...string) *exec.Cmd {
	return unprivileged(s.installation, s.folder, command...)
}

func unprivileged(installation binaries.Installation, folder string, command ...string) *exec.Cmd {
	cmd := exec.Command(Must(installation.Program(command[0])), command[1:]...)
	// A MariaDB that starts deletes every temporary table in its TMPDIR, even those of another server.
	cmd.Dir, cmd.Env = folder, append(installation.Environment(), "TMPDIR="+folder)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (s *SQL) run(command ...string) {
	GinkgoHelper()
	output, err := s.unprivileged(command...).CombinedOutput()
	Expect(err).NotTo(HaveOccurred(), "%s", output)
}

// Start runs the server unless it is running already. Use it to bring the server back after Kill.
func (s *SQL) Start(ctx context.Context) {
	GinkgoHelper()
	if s.process == nil || !s.process.alive() {
		s.process = launch(ctx, s.unprivileged(s.command...), s.folder, func() error { return s.Root.PingContext(ctx) })
	}
}

// Kill ends the server as a crash would.
func (s *SQL) Kill() {
	switch {
	case s.process == nil:
	case s.Driver == v1alpha1.DriverPostgreSQL:
		// Each PostgreSQL session is a process of its own, and would survive a SIGKILL of the server.
		s.process.end(syscall.SIGQUIT)
	default:
		s.process.stop()
	}
}

// RefuseWrites makes the server read-only, or writable again. Hosted databases become read-only when they are full.
func (s *SQL) RefuseWrites(ctx context.Context, refuse bool) {
	GinkgoHelper()
	if s.Driver == v1alpha1.DriverMySQL {
		Must(s.Root.ExecContext(ctx, fmt.Sprint("SET GLOBAL read_only = ", refuse)))
		return
	}
	Must(s.Root.ExecContext(ctx, fmt.Sprint("ALTER SYSTEM SET default_transaction_read_only = ", refuse)))
	Must(s.Root.ExecContext(ctx, "SELECT pg_reload_conf()"))
}

// Credential returns what a user needs to log in. For PostgreSQL, that includes a new client certificate.
func (s *SQL) Credential(username, password string) datastore.Credential {
	GinkgoHelper()
	login := datastore.Credential{Username: username, Password: password}
	if s.Driver == v1alpha1.DriverPostgreSQL {
		pair := Must(s.ca.Issue(kubeadm.Client(kubeadm.DefaultValidity, username), time.Now()))
		login.Certificate, login.Key = pair.Certificate, pair.Key
	}
	return login
}

// Spec returns the spec of a DataStore for this server.
func (s *SQL) Spec() v1alpha1.DataStoreSpec {
	security := &v1alpha1.TLSConfig{CertificateAuthority: Inline(kubeadm.PEM{Certificate: s.CA})}
	if s.Driver == v1alpha1.DriverPostgreSQL {
		security.CertificateAuthority = Inline(s.signer)
		security.ClientCertificate = Inline(kubeadm.PEM{Certificate: s.Login.Certificate, Key: s.Login.Key})
	}
	return v1alpha1.DataStoreSpec{Driver: s.Driver, Endpoints: s.Endpoints, TLSConfig: security, BasicAuth: &v1alpha1.BasicAuth{
		Username: v1alpha1.Value{Content: []byte(s.Login.Username)}, Password: v1alpha1.Value{Content: []byte(s.Login.Password)},
	}}
}

// Names lists the server's databases and users.
func (s *SQL) Names(ctx context.Context) (names []string) {
	GinkgoHelper()
	query := "SELECT schema_name FROM information_schema.schemata UNION ALL SELECT CONVERT(User USING utf8) FROM mysql.user"
	if s.Driver == v1alpha1.DriverPostgreSQL {
		query = "SELECT datname FROM pg_database UNION ALL SELECT rolname FROM pg_roles"
	}
	rows := Must(s.Root.QueryContext(ctx, query))
	defer rows.Close()
	for rows.Next() {
		var name string
		Expect(rows.Scan(&name)).To(Succeed())
		names = append(names, name)
	}
	Expect(rows.Err()).To(Succeed())
	return names
}
