package testenv

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

// pgBouncerConfig leaves the pool's mode and every timeout at its default. PgBouncer looks each login up with auth_query,
// and passes the client's SCRAM proof on to the server.
const pgBouncerConfig = `[databases]
* = host=%[1]s port=%[2]s

[pgbouncer]
listen_addr = %[1]s
listen_port = %[3]s
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users.txt
auth_user = pooler
auth_query = SELECT rolname, rolpassword FROM pg_catalog.pg_authid WHERE rolname OPERATOR(pg_catalog.=) $1 AND rolcanlogin
; Each database and user has its own pool, and by default their idle connections would soon fill the server.
server_idle_timeout = 2
client_tls_sslmode = verify-ca
client_tls_ca_file = %[4]s/ca.crt
client_tls_cert_file = %[4]s/tls.crt
client_tls_key_file = %[4]s/tls.key
server_tls_sslmode = verify-ca
server_tls_ca_file = %[4]s/ca.crt
server_tls_cert_file = pooler.crt
server_tls_key_file = pooler.key
`

// StartBehindPgBouncer runs a recent PostgreSQL with PgBouncer in front of it. The result's Settings lead to PgBouncer.
func StartBehindPgBouncer(ctx context.Context) *SQL {
	GinkgoHelper()
	s := StartRecentPostgreSQL(ctx)
	pooler := s.Credential("pooler", "password")
	s.AsRoot(ctx,
		"CREATE ROLE pooler LOGIN PASSWORD '"+pooler.Password+"' IN ROLE pg_read_all_data",
		// Debian's PgBouncer may be too old for auth_dbname, and then runs auth_query in the client's own database.
		// So its user must be able to connect to each database, and the administrator must be able to end those sessions.
		"GRANT keeper TO pooler",
		"GRANT pg_signal_backend TO keeper",
	)

	host, serverPort, _ := net.SplitHostPort(s.Endpoints[0]) // StartSQL has joined them.
	folder, port := filepath.Join(s.folder, "pgbouncer"), FreePort(host)
	Expect(os.Mkdir(folder, 0o755)).To(Succeed())
	for name, content := range map[string][]byte{
		"pgbouncer.ini": fmt.Appendf(nil, pgBouncerConfig, host, serverPort, port, s.folder),
		"users.txt":     fmt.Appendf(nil, "%q %q\n", pooler.Username, pooler.Password),
		"pooler.crt":    pooler.Certificate,
		"pooler.key":    pooler.Key,
	} {
		s.chownToServer(writeFile(folder, name, content))
	}
	s.Endpoints = []string{net.JoinHostPort(host, port)}
	command := unprivileged(Must(binaries.PgBouncer.Install(ctx, GinkgoWriter)), folder, "pgbouncer", "pgbouncer.ini")
	DeferCleanup(launch(ctx, command, folder, func() error { return accepts(s.Endpoints[0]) }).stop)
	return s
}
