// Package drivers connects to a datastore through the driver that its settings name, and pools the connections.
//
// The tests of this package hold all three drivers to the same behaviour, against real servers.
package drivers

import (
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/etcd"
	"tenon.dev/tenon/internal/datastore/mysql"
	"tenon.dev/tenon/internal/datastore/postgresql"
)

// Open prepares an administrator's connection to a datastore. It doesn't wait for the network.
func Open(settings datastore.Settings, dial datastore.Dialer) (datastore.Store, error) {
	switch settings.Driver {
	case v1alpha1.DriverPostgreSQL:
		return postgresql.Open(settings, dial)
	case v1alpha1.DriverMySQL:
		return mysql.Open(settings, dial)
	default:
		return etcd.Open(settings, dial)
	}
}

// OpenKeyspace prepares a connection to one schema, with the tenant's login in settings. It doesn't wait for the network.
func OpenKeyspace(settings datastore.Settings, schema string, dial datastore.Dialer) (datastore.SchemaKeyspace, error) {
	switch settings.Driver {
	case v1alpha1.DriverPostgreSQL:
		return postgresql.OpenKeyspace(settings, schema, dial)
	case v1alpha1.DriverMySQL:
		return mysql.OpenKeyspace(settings, schema, dial)
	default:
		return etcd.OpenKeyspace(settings, schema, dial)
	}
}
