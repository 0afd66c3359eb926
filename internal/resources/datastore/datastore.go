// Package datastore has the handlers of a DataStore.
//
// For any DataStore, [Settings] reads the credentials, [Connection] checks the datastore, [Defragment] checks its space,
// and [RetainedData] lists the data of deleted tenants.
//
// The other handlers run a managed etcd: its Services and its [NetworkPolicy], its certificates and their rotation,
// its [PriorityClass], the size of its volumes ([VolumeSize]), and its StatefulSet ([Members]).
// A ConfigMap, the [Roster], tells each member which cluster to join, and [Membership] adds and replaces members.
package datastore

import (
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore/etcd"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
)

type (
	dataStore = *v1alpha1.DataStore
	pass      = pipeline.Pass[dataStore]
)

// isManaged reports whether the DataStore is a managed etcd.
func isManaged(pass *pass) bool { return pass.Owner.Spec.Managed != nil }

// etcdOf returns the connection to a managed etcd. It must not be called for an external datastore.
func etcdOf(access storeaccess.Access) *etcd.Store { return access.Store.(*etcd.Store) }
