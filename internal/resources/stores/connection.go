package stores

import (
	"context"
	"errors"
	"time"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
)

// ResourceSettings is the handler whose checksum changes with the way to reach a DataStore.
const ResourceSettings = "settings"

// Settings reads the keys that the spec points to, or that the handlers before it have made.
func Settings(directory Directory) pipeline.Resource[owner, Access] {
	return &pipeline.Task[owner, Access]{
		Base:     pipeline.Named(ResourceSettings),
		Checksum: Access.Checksum,
		Run: func(ctx context.Context, pass *pass) (Access, error) {
			return Open(ctx, pass, directory, pass.Owner)
		},
		Remove: func(_ context.Context, pass *pass) error {
			directory.Pool.Drop(pass.Owner.Name)
			return nil
		},
	}
}

// Connection checks that the database answers and confines its logins. In a managed etcd it turns that on.
func Connection(settings *pipeline.Handle[Access], members *pipeline.Handle[Running]) pipeline.Resource[owner, Access] {
	return &pipeline.Task[owner, Access]{
		Base:  pipeline.Named("connection", settings),
		Every: 30 * time.Second,
		Inputs: func(pass *pass) (string, error) {
			if _, err := members.Get(); managed(pass) && err != nil {
				return "", err
			}
			return settings.Value().Checksum(), nil
		},
		Run: func(ctx context.Context, pass *pass) (Access, error) {
			access := settings.Value()
			if err := access.Reach(ctx); err != nil {
				return access, err
			}
			if err := access.Etcd.CheckAdmin(ctx); errors.Is(err, datastore.ErrDenied) {
				return access, pipeline.Stall("NotAdministrator", "the user in spec.tlsConfig.clientCertificate lacks etcd's root role: grant it with `etcdctl user grant-role USER root`")
			} else if err != nil {
				return access, err
			}
			switch err := access.Etcd.CheckConfinement(ctx); {
			case !errors.Is(err, datastore.ErrUnconfined):
				return access, err
			case managed(pass):
				return access, pass.Change(func() error { return access.Etcd.Confine(ctx) })
			}
			return access, access.Unconfined()
		},
	}
}

// Unconfined is the problem of a database that doesn't enforce logins.
func (a Access) Unconfined() error {
	if a.DataStore.Spec.Managed != nil {
		return pipeline.Wait("DataStoreNotReady", "DataStore %s has yet to turn authentication on", a.DataStore.Name)
	}
	return pipeline.Stall("DataStoreUnconfined", "DataStore %s does not confine its logins, so each tenant could read the others' data: run `etcdctl auth enable`, on etcd's latest patch release", a.DataStore.Name)
}
