package kamajitest

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	clientv3 "go.etcd.io/etcd/client/v3"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/testing/testenv"
)

// GrantOnEtcd creates a user and a role with the schema's name, as Kamaji does.
func GrantOnEtcd(ctx context.Context, root *clientv3.Client, schema string) {
	GinkgoHelper()
	prefix, readWrite := "/"+schema+"/", clientv3.PermissionType(clientv3.PermReadWrite)
	testenv.Must(root.UserAddWithOptions(ctx, schema, "", &clientv3.UserAddOptions{NoPassword: true}))
	testenv.Must(root.RoleAdd(ctx, schema))
	testenv.Must(root.RoleGrantPermission(ctx, schema, prefix, clientv3.GetPrefixRangeEnd(prefix), readWrite))
	testenv.Must(root.UserGrantRole(ctx, schema, schema))
}

// GrantOnSQL creates a database and a user with the schema's name, as Kamaji does. It returns the settings with that login.
func GrantOnSQL(ctx context.Context, server *testenv.SQL, schema string) datastore.Settings {
	GinkgoHelper()
	const password = "kamaji"
	statements := []string{
		"CREATE DATABASE `%[1]s`",
		"CREATE USER `%[1]s`@`%%` IDENTIFIED BY '" + password + "'",
		"GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, INDEX ON `%[1]s`.* TO `%[1]s`@`%%`",
		"GRANT ALTER ON `%[1]s`.* TO " + server.Login.Username, // Kamaji's administrator has every right that it grants.
	}
	if server.Driver == v1alpha1.DriverPostgreSQL {
		statements = []string{
			`CREATE ROLE "%[1]s" LOGIN PASSWORD '` + password + "'",
			`GRANT "%[1]s" TO ` + server.Login.Username + " WITH ADMIN OPTION",
			`CREATE DATABASE "%[1]s" OWNER "%[1]s"`,
		}
	}
	for _, statement := range statements {
		server.AsRoot(ctx, fmt.Sprintf(statement, schema))
	}
	return server.WithLogin(server.Credential(schema, password))
}
