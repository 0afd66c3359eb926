// Package mysql is the datastore driver for MySQL and MariaDB.
//
// A login has rights only on the rows of its schema's kine table, so it can't define a view or a trigger. The rights are not
// granted on the database, because MySQL reads that name as a pattern in which an underscore matches any character.
package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"k8s.io/apimachinery/pkg/util/wait"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/kine"
)

// Open prepares an administrator's connection. It doesn't wait for the network.
func Open(settings datastore.Settings, dial datastore.Dialer) (datastore.Store, error) {
	return kine.Open(dialect{}, settings, dial)
}

// OpenKeyspace prepares a connection to one schema. It doesn't wait for the network.
func OpenKeyspace(settings datastore.Settings, schema string, dial datastore.Dialer) (datastore.SchemaKeyspace, error) {
	return kine.OpenKeyspace(dialect{}, settings, schema, dial)
}

// dialect implements kine.Dialect.
type dialect struct{}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// account returns the account of a user who may connect from any host.
func account(name string) string { return quote(name) + "@`%`" }

func (dialect) Open(settings datastore.Settings, database string, dial datastore.Dialer) (_ *sql.DB, err error) {
	config := mysql.NewConfig()
	if config.TLS, err = kine.TLSConfig(settings); err != nil {
		return nil, err
	}
	config.User, config.Passwd, config.DBName = settings.Login.Username, settings.Login.Password, database
	config.Net, config.Addr = "tcp", settings.Endpoints[0]
	config.DialFunc, config.Timeout = dial, kine.ConnectTimeout
	config.Logger = &mysql.NopLogger{}
	// Without strict mode, the server would silently truncate a long key.
	config.Params = map[string]string{"sql_mode": "'STRICT_ALL_TABLES'"}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return kine.NewDB(connector), nil
}

func (dialect) Bind(statement string) string { return statement }

// faults classifies the server's error numbers.
var faults = map[uint16]kine.Fault{
	1044: kine.FaultDenied,    // ER_DBACCESS_DENIED_ERROR
	1045: kine.FaultDenied,    // ER_ACCESS_DENIED_ERROR
	1095: kine.FaultDenied,    // ER_KILL_DENIED_ERROR
	1142: kine.FaultDenied,    // ER_TABLEACCESS_DENIED_ERROR
	1524: kine.FaultDenied,    // ER_PLUGIN_IS_NOT_LOADED, which MySQL 8.4 may answer to a user who doesn't exist
	1698: kine.FaultDenied,    // ER_ACCESS_DENIED_NO_PASSWORD_ERROR
	1049: kine.FaultMissing,   // ER_BAD_DB_ERROR
	1094: kine.FaultMissing,   // ER_NO_SUCH_THREAD
	1146: kine.FaultMissing,   // ER_NO_SUCH_TABLE
	1062: kine.FaultDuplicate, // ER_DUP_ENTRY
	1021: kine.FaultFull,      // ER_DISK_FULL
	1114: kine.FaultFull,      // ER_RECORD_FILE_FULL
}

func (dialect) Classify(err error) kine.Fault {
	if serverError, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return faults[serverError.Number]
	}
	return kine.FaultOther
}

func (dialect) IsReadOnly(ctx context.Context, server *sql.DB) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 FROM DUAL WHERE CONCAT(@@read_only) NOT IN ('0', 'OFF')")
}

func (dialect) HasDatabase(ctx context.Context, server *sql.DB, name string) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 FROM information_schema.schemata WHERE schema_name = ?", name)
}

func (dialect) HasUser(ctx context.Context, server *sql.DB, name string) (bool, error) {
	return kine.Exists(ctx, server, "SELECT 1 FROM mysql.user WHERE User = ? LIMIT 1", name)
}

// MayConnect can't tell without trying, because a user's rights may come from patterns and from roles.
func (dialect) MayConnect(context.Context, *sql.DB, string) (bool, error) { return true, nil }

func (d dialect) HasRows(ctx context.Context, store *kine.Store, schema string) (bool, error) {
	has, err := kine.Exists(ctx, store.Server(), "SELECT 1 FROM "+quote(schema)+".kine LIMIT 1")
	if d.Classify(err) == kine.FaultMissing {
		return false, nil
	}
	return has, err
}

func (dialect) CreateRecordDatabase(ctx context.Context, server *sql.DB) error {
	return kine.Execute(ctx, server, "CREATE DATABASE IF NOT EXISTS "+kine.RecordDatabase+" CHARACTER SET utf8mb4 COLLATE utf8mb4_bin")
}

// Grant creates the table that kine would create, but with a binary collation.
// With kine's own collation, two keys that differ only in case would count as the same key.
func (dialect) Grant(ctx context.Context, store *kine.Store, record *datastore.Record, login datastore.Credential, others []string) error {
	schema := record.Schema
	rights, err := readRights(ctx, store.Server(), schema, others)
	if err != nil {
		return err
	}
	granted := "SELECT, " + writePrivileges
	if slices.ContainsFunc(rights, func(other right) bool { return !other.mayWrite }) {
		granted = "SELECT"
	}
	table, user := quote(schema)+".kine", account(login.Username)
	authentication := " IDENTIFIED BY '" + login.Password + "' REQUIRE SSL"
	err = kine.Execute(ctx, store.Server(),
		"CREATE DATABASE IF NOT EXISTS "+quote(schema),
		"CREATE TABLE IF NOT EXISTS "+table+` (
			id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
			name VARCHAR(630) CHARACTER SET ascii COLLATE ascii_bin,
			created INT,
			deleted INT,
			create_revision BIGINT UNSIGNED,
			prev_revision BIGINT UNSIGNED,
			lease INT,
			value MEDIUMBLOB,
			old_value MEDIUMBLOB,
			INDEX kine_name_index (name),
			INDEX kine_name_id_index (name, id),
			INDEX kine_id_deleted_index (id, deleted),
			INDEX kine_prev_revision_index (prev_revision),
			UNIQUE INDEX kine_name_prev_revision_uindex (name, prev_revision)) ENGINE = InnoDB`,
	)
	if err == nil {
		err = keepReadable(ctx, store.Server(), record)
	}
	if err != nil {
		return err
	}
	return kine.Execute(ctx, store.Server(),
		"CREATE USER IF NOT EXISTS "+user+authentication,
		"ALTER USER "+user+authentication,
		"GRANT "+granted+" ON "+table+" TO "+user,
	)
}

// DropUser also kills the user's sessions, because DROP USER leaves them open.
func (d dialect) DropUser(ctx context.Context, server *sql.DB, name string) error {
	if err := kine.Execute(ctx, server, "DROP USER IF EXISTS "+account(name)); err != nil {
		return err
	}
	return d.endSessions(ctx, server, name)
}

// endSessions kills the sessions that the users have open now, and waits until they are gone.
// KILL only marks a session, which may still finish a commit.
func (d dialect) endSessions(ctx context.Context, server *sql.DB, users ...string) error {
	var sessions []int64
	for _, user := range users {
		open, err := kine.Column[int64](ctx, server, "SELECT id FROM information_schema.processlist WHERE BINARY user = ?", user)
		if err != nil {
			return err
		}
		sessions = append(sessions, open...)
	}
	for _, session := range sessions {
		if err := d.kill(ctx, server, session); err != nil && d.Classify(err) != kine.FaultMissing {
			return err
		}
	}
	return wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		open, err := kine.Column[int64](ctx, server, "SELECT id FROM information_schema.processlist")
		return !slices.ContainsFunc(open, func(session int64) bool { return slices.Contains(sessions, session) }), err
	})
}

// kill ends a session. On Amazon RDS, the administrator may end another user's session only through a stored procedure.
func (d dialect) kill(ctx context.Context, server *sql.DB, session int64) error {
	err := kine.Execute(ctx, server, fmt.Sprint("KILL ", session))
	if d.Classify(err) == kine.FaultDenied {
		return kine.Execute(ctx, server, fmt.Sprintf("CALL mysql.rds_kill(%d)", session))
	}
	return err
}

func (dialect) DropDatabase(ctx context.Context, server *sql.DB, schema string) error {
	return kine.Execute(ctx, server, "DROP DATABASE IF EXISTS "+quote(schema))
}

// ContinueIDsAfter has nothing to do, because AUTO_INCREMENT continues from the highest id in the table.
func (dialect) ContinueIDsAfter(context.Context, *sql.Tx, int64) error { return nil }
