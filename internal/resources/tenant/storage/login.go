package storage

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// Login is a credential that the datastore has been seen to accept, and to confine to the tenant's schema.
type Login struct {
	Driver v1alpha1.Driver
	// Secret is the datastore-certificate Secret. It always has tenantdata.KeyCA. It has the keys of pki.TLSFiles
	// if the datastore uses client certificates, and tenantdata.KeyKineEndpoint if the datastore is a SQL database.
	Secret secrets.Secret
	// Prefix is the value of the API server's --etcd-prefix.
	Prefix string
	// Schemas has the tenant's schema in each of its DataStores, in the order of Stores.All.
	Schemas []Schema
	// MaxReplicas is set while a SQL server has connections only for fewer pods than the spec asks for.
	MaxReplicas int32

	name   string
	claim  Claim
	config secrets.Data
	dial   datastore.Dialer
}

// Schema says how the tenant's pods reach its data in one DataStore.
type Schema struct {
	// Resources are those that spec.dataStoreOverrides stores here. The main DataStore has none, and stores all the others.
	Resources []string
	// Endpoints each have the form host:port.
	Endpoints []string
	Revisions datastore.Revisions
}

func newLogin(stores Stores, claim Claim, secret secrets.Secret) Login {
	name, _ := tenantdata.ParseLogin(secret.Data)
	login := Login{
		Driver:  stores.Settings.Driver,
		Secret:  secret,
		Schemas: []Schema{{Endpoints: stores.Settings.Endpoints}},
		Prefix:  datastore.EtcdPrefix(stores.Settings.Driver, claim.Schema),
		name:    name,
		claim:   claim,
		config:  stores.configData(claim),
		dial:    stores.Dial,
	}
	for _, override := range stores.Overrides {
		login.Schemas = append(login.Schemas, Schema{Resources: override.Resources, Endpoints: override.Settings.Endpoints})
	}
	for i := range min(len(claim.revisions), len(login.Schemas)) {
		login.Schemas[i].Revisions = claim.revisions[i]
	}
	return login
}

// KeyspaceIn opens the tenant's schema in one of its DataStores with this login.
func (l Login) KeyspaceIn(access storeaccess.Access) (datastore.SchemaKeyspace, error) {
	_, credential := tenantdata.ParseLogin(l.Secret.Data)
	return drivers.OpenKeyspace(access.Settings.WithLogin(credential), l.claim.Schema, access.Dial)
}

// Keyspace opens the tenant's data with this login.
// The addresses come from the DataStores and never from a Secret, because the tenant's author can write its Secrets.
func (l Login) Keyspace() (datastore.Keyspace, error) {
	return tenantdata.OpenData(l.config, l.Secret.Data, l.dial)
}

// GrantLogin is the handler that creates the tenant's login in each of its DataStores. No pod starts before it has succeeded.
func GrantLogin(
	placement *pipeline.Handle[tenantdata.Placement],
	stores *pipeline.Handle[Stores],
	claim *pipeline.Handle[Claim],
	certificate *pipeline.Handle[secrets.Secret],
	retainedKeys *pipeline.Handle[pipeline.None],
) pipeline.Resource[tenant, Login] {
	currentLogin := sync.OnceValue(func() Login {
		claimed := claim.Value()
		if placement.Value().LoginRevoked() {
			// No pod runs, and each attempt to load the data raises the revisions again. The Deployment needn't follow those.
			claimed.revisions = make([]datastore.Revisions, len(claimed.revisions))
		}
		return newLogin(stores.Value(), claimed, certificate.Value())
	})
	action := &pipeline.Action[tenant, int32]{
		Base: pipeline.Named("datastore-login", placement, stores, claim, certificate),
		Inputs: func(pass *pass) (string, error) {
			// With deletionPolicy Retain, no pod may write with a key until a copy of it would outlive the namespace.
			if _, _, err := retainedKeys.IfWanted(); err != nil {
				return "", err
			}
			if err := claim.Value().dataMissing; err != nil && !placement.Value().Stopped() {
				return "", err
			}
			name, credential := tenantdata.ParseLogin(certificate.Value().Data)
			further := string(placement.Value().Replacement.Step)
			if stores.Value().Settings.Driver.SQL() {
				further += strconv.Itoa(connectionsOf(pass.Owner))
			}
			return utilities.Checksum(stores.Value().Checksum(), name, string(credential.Certificate), credential.Password, further), nil
		},
		Run: func(ctx context.Context, pass *pass) (maxReplicas int32, err error) {
			if placement.Value().LoginRevoked() {
				return 0, nil
			}
			for _, access := range stores.Value().All() {
				if maxReplicas, err = currentLogin().grant(ctx, pass, access); err != nil {
					return maxReplicas, err
				}
			}
			return 0, nil
		},
	}
	return loginHandler{Action: action, currentLogin: currentLogin}
}

// loginHandler builds its Login in every pass from the handlers before it.
// The engine remembers an Action's value between passes, and that memory must not hold a private key.
// The Action's value is Login.MaxReplicas, which is zero unless the Action also reports a stall.
type loginHandler struct {
	*pipeline.Action[tenant, int32]
	currentLogin func() Login
}

// CreateOrUpdate implements pipeline.Resource.
func (h loginHandler) CreateOrUpdate(ctx context.Context, pass *pass) (login Login, err error) {
	login = h.currentLogin()
	login.MaxReplicas, err = h.Action.CreateOrUpdate(ctx, pass)
	return login, err
}

// grant prepares one DataStore for the tenant's pods. If it has connections only for some of them, maxReplicas says for how many.
func (l Login) grant(ctx context.Context, pass *pass, access storeaccess.Access) (maxReplicas int32, _ error) {
	record, err := l.claim.Record(ctx, access)
	if err != nil {
		return 0, err
	}
	if record.Replacing != "" {
		return 0, pipeline.Wait(tenantdata.ReasonReplacing,
			"the tenant's API stays stopped until the operator has finished an interrupted replacement of its data")
	}
	refusal := reserveConnections(ctx, pass, access, record)
	if refusal != nil {
		// A tenant that only wants more replicas goes on with those that it has room for, so that its keys can still be renewed.
		problem := pipeline.Classify(refusal)
		maxReplicas = int32(record.ReservedConnections() / connectionsPerPod(pass.Owner))
		if problem.Reason != reasonNoConnections || maxReplicas == 0 {
			return 0, refusal
		}
		refusal = pipeline.StallAndContinue(problem.Reason, "%s", problem.Message)
	}
	return maxReplicas, cmp.Or(l.ensureWorks(ctx, pass, access, record), refusal)
}

// ensureWorks creates the login in one DataStore unless it already works there, and then checks that it works.
func (l Login) ensureWorks(ctx context.Context, pass *pass, access storeaccess.Access, record *datastore.Record) error {
	_, credential := tenantdata.ParseLogin(l.Secret.Data)
	err := datastore.ErrDenied // A login that the record doesn't list doesn't exist.
	if slices.Contains(record.Logins, l.name) {
		err = access.Store.TryLogin(ctx, record.Schema, credential)
	}
	if errors.Is(err, datastore.ErrDenied) {
		err = pass.Change(func() error { return access.Store.Grant(ctx, record, l.name, credential) })
		if err == nil {
			err = access.Store.TryLogin(ctx, record.Schema, credential)
		}
	}
	if errors.Is(err, datastore.ErrUnconfined) {
		return access.UnconfinedError()
	}
	return err
}
