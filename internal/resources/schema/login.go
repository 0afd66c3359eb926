package schema

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/stores"
	"tenon.dev/tenon/internal/utilities"
)

// Login is a credential that the datastore has been seen to accept, and to confine.
type Login struct {
	// Secret holds KeyCA and the pair under pki.TLSFiles.
	Secret pipeline.Secret
	// Servers are the datastore's URLs.
	Servers []string
	// Prefix starts each of the tenant's keys.
	Prefix string

	name  string
	claim Claim
	store stores.Access
}

// Scan visits the tenant's keys that start with a prefix, as they were at one moment.
func (l Login) Scan(ctx context.Context, prefix string, visit func(key string, value []byte) error) error {
	return l.store.Etcd.Scan(ctx, l.Prefix+"/"+prefix, visit)
}

// Grant makes the datastore accept the tenant's certificate. As the last handler before the pods,
// it is the first to clean up after them: that is where a deleted tenant's data is erased.
func Grant(directory stores.Directory, store *pipeline.Handle[stores.Access], claim *pipeline.Handle[Claim], certificate *pipeline.Handle[pipeline.Secret]) pipeline.Resource[tenant, Login] {
	describe := func(context.Context, *pass) (Login, error) {
		login := Login{
			Secret:  certificate.Value(),
			Servers: store.Value().Settings.URLs(),
			Prefix:  datastore.Prefix(claim.Value().Schema),
			claim:   claim.Value(),
			store:   store.Value(),
		}
		certificates, err := kubeadm.ParseCertificates(login.Secret.Data[pki.TLSFiles.Certificate])
		if err != nil {
			return login, err
		}
		login.name = certificates[0].Subject.CommonName
		return login, nil
	}
	return &pipeline.Task[tenant, Login]{
		Base: pipeline.Named("datastore-login", store, claim, certificate),
		Inputs: func(*pass) (string, error) {
			return utilities.Checksum(store.Value().Checksum(), string(certificate.Value().Data[pki.TLSFiles.Certificate])), nil
		},
		Predict: describe,
		Run: func(ctx context.Context, pass *pass) (Login, error) {
			login, err := describe(ctx, pass)
			if err != nil {
				return login, err
			}
			return login, login.grant(ctx, pass, store.Value())
		},
		Remove: func(ctx context.Context, pass *pass) error { return erase(ctx, pass, directory) },
	}
}

func (l Login) grant(ctx context.Context, pass *pass, store stores.Access) error {
	record, err := l.claim.record(ctx, store)
	if err != nil {
		return err
	}
	try := func() error {
		return store.Etcd.TryLogin(ctx, record.Schema, datastore.Credential(pki.TLSFiles.In(l.Secret.Data)))
	}
	err = datastore.ErrDenied
	if slices.Contains(record.Logins, l.name) {
		err = try()
	}
	if errors.Is(err, datastore.ErrDenied) {
		if err = pass.Change(func() error { return store.Etcd.Grant(ctx, record, l.name) }); err == nil {
			err = try()
		}
	}
	if errors.Is(err, datastore.ErrUnconfined) {
		return store.Unconfined()
	}
	return err
}

// Use is how the tenant's pods stand, as far as its data is concerned.
type Use interface {
	// Versions are those of the API servers that run on the data, oldest first.
	Versions() []string
	// Upgrading reports whether they are giving way to another version.
	Upgrading() bool
	// Settled reports whether every pod, terminating ones included, has the current keys.
	Settled() bool
}

// RecordUse notes which version has run and, once no pod has an earlier login, drops those.
func RecordUse[U Use](store *pipeline.Handle[stores.Access], login *pipeline.Handle[Login], pods *pipeline.Handle[U]) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Task[tenant, pipeline.None]{
		Base: pipeline.Named("datastore-record", store, login, pods),
		Inputs: func(*pass) (string, error) {
			return utilities.Checksum(login.Value().name, strings.Join(pods.Value().Versions(), ","), strconv.FormatBool(pods.Value().Settled())), nil
		},
		Checksum: func(pipeline.None) string { return "" },
		Predict: func(_ context.Context, pass *pass) (none pipeline.None, _ error) {
			if login.Changed() || pods.Value().Upgrading() {
				pass.Foresee()
			}
			return none, nil
		},
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			current, etcd := login.Value(), store.Value().Etcd
			record, err := current.claim.record(ctx, store.Value())
			if err != nil {
				return none, err
			}
			if running := pods.Value().Versions(); len(running) > 0 && later(running[len(running)-1], record.Kubernetes) {
				record.Started, record.Kubernetes = true, running[len(running)-1]
				if err := pass.Change(func() error { return etcd.SaveRecord(ctx, record) }); err != nil {
					return none, err
				}
			}
			if pods.Value().Settled() && slices.ContainsFunc(record.Logins, func(name string) bool { return name != current.name }) {
				return none, pass.Change(func() error { return etcd.Revoke(ctx, record, current.name) })
			}
			return none, nil
		},
	}
}

func later(running, recorded string) bool {
	order, err := version.MustParseSemantic(running).Compare(recorded)
	return err != nil || order > 0
}
