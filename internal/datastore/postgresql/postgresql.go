// Package postgresql is the datastore driver for PostgreSQL.
//
// Each schema has a role that owns its database. A login acts as that role, so the login itself owns nothing and can be dropped.
package postgresql

import (
	"cmp"
	"context"
	"database/sql"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"tenon.dev/tenon/internal/utilities"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/kine"
)

// Open prepares an administrator's connection. It doesn't wait for the network.
func Open(settings datastore.Settings, dial datastore.Dialer) (datastore.Store, error) {
	opened, err := kine.Open(dialect{}, settings, dial)
	if err != nil {
		return nil, err
	}
	return store{opened}, nil
}

// OpenKeyspace prepares a connection to one schema. It doesn't wait for the network.
func OpenKeyspace(settings datastore.Settings, schema string, dial datastore.Dialer) (datastore.SchemaKeyspace, error) {
	return kine.OpenKeyspace(dialect{}, settings, schema, dial)
}

// dialect implements kine.Dialect.
type dialect struct{}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// ownerRole returns the name of the role that owns a schema's database.
func ownerRole(schema string) string { return "tenon_" + utilities.Checksum(schema)[:32] }

func (dialect) Open(settings datastore.Settings, database string, dial datastore.Dialer) (*sql.DB, error) {
	tlsConfig, err := kine.TLSConfig(settings)
	if err != nil {
		return nil, err
	}
	// The endpoint comes from a user, so it must not go into the URL, whose parameters can name local files.
	config, err := pgx.ParseConfig("postgres://placeholder?sslmode=disable")
	if err != nil {
		return nil, err
	}
	config.Host = tlsConfig.ServerName
	config.User, config.Password, config.Database = settings.Login.Username, settings.Login.Password, cmp.Or(database, "postgres")
	config.TLSConfig, config.Fallbacks, config.ConnectTimeout = tlsConfig, nil, kine.ConnectTimeout
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		return dial(ctx, "tcp", settings.Endpoints[0])
	}
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.MaxProtocolMessageBodyLen = 16 << 20
	config.RuntimeParams = map[string]string{"application_name": "tenon"}
	return kine.NewDB(stdlib.GetConnector(*config, stdlib.OptionAfterConnect(setSearchPath))), nil
}

// setSearchPath overrides any default that a database's owner has set for its sessions. The server searches pg_catalog first,
// because the path doesn't name it. PgBouncer would refuse the path as a parameter of the connection.
func setSearchPath(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, "SET search_path = public")
	return err
}

func (dialect) Bind(statement string) string {
	parts := strings.Split(statement, "?")
	for i := 1; i < len(parts); i++ {
		parts[i] = "$" + strconv.Itoa(i) + parts[i]
	}
	return strings.Join(parts, "")
}

// executeIgnoring runs statements and ignores one kind of error.
// It is for statements that have no IF EXISTS or IF NOT EXISTS form.
func (d dialect) executeIgnoring(ctx context.Context, db *sql.DB, harmless kine.Fault, statements ...string) error {
	for _, statement := range statements {
		if err := kine.Execute(ctx, db, statement); err != nil && d.Classify(err) != harmless {
			return err
		}
	}
	return nil
}

func (dialect) IsAdmin(ctx context.Context, server *sql.DB) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolcreatedb AND rolcreaterole)")
}

func (dialect) IsReadOnly(ctx context.Context, server *sql.DB) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 WHERE current_setting('transaction_read_only') = 'on'")
}

func (dialect) HasDatabase(ctx context.Context, server *sql.DB, name string) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 FROM pg_database WHERE datname = $1", name)
}

func (dialect) HasUser(ctx context.Context, server *sql.DB, name string) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 FROM pg_roles WHERE rolname = $1", name)
}

// MayConnect asks the catalog, because a login that the server refuses makes PgBouncer hold back the next ones for a while.
func (d dialect) MayConnect(ctx context.Context, db *sql.DB, database string) (bool, error) {
	may, err := kine.Exists(ctx, db, "SELECT 1 WHERE pg_catalog.has_database_privilege(session_user, $1, 'CONNECT')", database)
	if d.Classify(err) == kine.FaultMissing {
		// A pooler can hand out a session whose user has since been dropped and created again. That session can't tell.
		return true, nil
	}
	return may, err
}

// HasRows checks the size of the table's file, because reading the table could run the tenant's code.
// The functions and the operator are qualified, so that the tenant can't substitute its own.
// The search path is no protection if a pooler runs the statement in another session.
func (dialect) HasRows(ctx context.Context, store *kine.Store, schema string) (has bool, err error) {
	err = store.AsAdmin(schema, func(db *sql.DB) error {
		has, err = kine.Exists(ctx, db, `SELECT 1
			WHERE pg_catalog.pg_relation_size(pg_catalog.to_regclass('public.kine')) OPERATOR(pg_catalog.>) 0`)
		return err
	})
	return has, err
}

func (d dialect) CreateRecordDatabase(ctx context.Context, server *sql.DB) error {
	return d.executeIgnoring(ctx, server, kine.FaultDuplicate,
		"CREATE DATABASE "+kine.RecordDatabase,
		"REVOKE ALL ON DATABASE "+kine.RecordDatabase+" FROM PUBLIC",
	)
}

func (d dialect) Grant(
	ctx context.Context, store *kine.Store, record *datastore.Record, login datastore.Credential, others []string,
) error {
	schema := record.Schema
	verifier, err := scramVerifier(login.Password)
	if err != nil {
		return err
	}
	database, owner, user := quote(schema), ownerRole(schema), quote(login.Username)
	statements := append([]string{"CREATE ROLE " + owner, "GRANT " + owner + " TO CURRENT_USER"}, admitPreviousLogin(record)...)
	err = d.executeIgnoring(ctx, store.Server(), kine.FaultDuplicate, append(statements,
		"CREATE DATABASE "+database+" OWNER "+owner+" TEMPLATE template0 ENCODING 'UTF8'",
		"ALTER DATABASE "+database+" OWNER TO "+owner,
		"REVOKE ALL ON DATABASE "+database+" FROM PUBLIC",
	)...)
	if err != nil {
		return d.explainDenial(ctx, store.Server(), err, owner, login.Username, record.PreviousLogin)
	}
	// The table comes before the login, because pods start as soon as the login works.
	if err := store.AsAdmin(schema, func(db *sql.DB) error { return adoptTable(ctx, db, record) }); err != nil {
		return err
	}
	err = d.executeIgnoring(ctx, store.Server(), kine.FaultDuplicate,
		"CREATE ROLE "+user,
		"ALTER ROLE "+user+" LOGIN PASSWORD '"+verifier+"'",
		"GRANT "+owner+" TO "+user,
		"ALTER ROLE "+user+" SET role = "+owner,
	)
	if err != nil {
		return d.explainDenial(ctx, store.Server(), err, owner, login.Username)
	}
	// These are the table and the indexes that kine creates when it starts. If kine had to index a tenant's copied data,
	// the tenant's API would stay stopped meanwhile.
	return store.AsLogin(login, schema, func(db *sql.DB) error {
		err := kine.Execute(ctx, db,
			`CREATE TABLE IF NOT EXISTS public.kine (
				id bigserial PRIMARY KEY,
				name text COLLATE "C",
				created integer,
				deleted integer,
				create_revision bigint,
				prev_revision bigint,
				lease integer,
				value bytea,
				old_value bytea)`,
			`CREATE INDEX IF NOT EXISTS kine_name_index ON public.kine (name);
			CREATE INDEX IF NOT EXISTS kine_name_id_index ON public.kine (name, id);
			CREATE INDEX IF NOT EXISTS kine_id_deleted_index ON public.kine (id, deleted);
			CREATE INDEX IF NOT EXISTS kine_prev_revision_index ON public.kine (prev_revision);
			CREATE UNIQUE INDEX IF NOT EXISTS kine_name_prev_revision_uindex ON public.kine (name, prev_revision);
			CREATE INDEX IF NOT EXISTS kine_list_query_index ON public.kine (name, id DESC, deleted)`)
		if err != nil || len(others) > 0 {
			return err
		}
		return kine.Execute(ctx, db, allowWrites(schema))
	})
}

func (d dialect) DropUser(ctx context.Context, server *sql.DB, name string) error {
	user := quote(name)
	// The administrator must be a member of a role to end that role's sessions.
	err := d.executeIgnoring(ctx, server, kine.FaultMissing, "ALTER ROLE "+user+" NOLOGIN", "GRANT "+user+" TO CURRENT_USER")
	if err != nil {
		return d.explainDenial(ctx, server, err, name)
	}
	sessions, err := kine.Column[int32](ctx, server, "SELECT pid FROM pg_stat_activity WHERE usename = $1", name)
	if err != nil {
		return err
	}
	if err := endSessions(ctx, server, sessions); err != nil {
		return err
	}
	return kine.Execute(ctx, server, "DROP ROLE IF EXISTS "+user)
}

func (d dialect) DropDatabase(ctx context.Context, server *sql.DB, schema string) error {
	err := kine.Execute(ctx, server, "DROP DATABASE IF EXISTS "+quote(schema)+" WITH (FORCE)", "DROP ROLE IF EXISTS "+ownerRole(schema))
	return d.explainDenial(ctx, server, err, ownerRole(schema))
}

func (dialect) ContinueIDsAfter(ctx context.Context, tx *sql.Tx, id int64) error {
	_, err := tx.ExecContext(ctx, "SELECT setval(pg_get_serial_sequence('public.kine', 'id'), $1)", id)
	return err
}
