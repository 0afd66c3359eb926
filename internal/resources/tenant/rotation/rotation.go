// Package rotation has the handlers that move each of a tenant's root keys through the steps Trust, Issue and Retire.
// The package keys says how each step changes a key's Secret. This package says what must happen inside the tenant
// before the old key is retired, and what must be cleaned up there afterwards.
package rotation

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/tenant/addons"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
)

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]

	// Handler is a handler that has no value for later handlers.
	Handler = pipeline.Resource[tenant, pipeline.None]
)

// Tenant has the handles that the rotation of every root key needs. Its exported methods return the handlers.
type Tenant struct {
	Pods *pipeline.Handle[controlplane.Pods]
	API  *pipeline.Handle[addons.API]
}

// newAdvance returns the handler <name>-rotation, which takes a rotation's next step once every pod has the current step's keys.
func (t Tenant) newAdvance(name string, rootKey pipeline.Dependency, secret func() secrets.Secret) *secrets.Advance[tenant] {
	return &secrets.Advance[tenant]{
		Base:    pipeline.Named(name+"-rotation", rootKey, t.Pods),
		Root:    secret,
		Settled: func() bool { return t.Pods.Value().Settled() },
	}
}

// withClient turns work that needs a client of the tenant's API into a hook of secrets.Advance.
// While the tenant is scaled to zero it has no API, and the hook holds the rotation.
func (t Tenant) withClient(work func(context.Context, *pass, client.Client) error) func(context.Context, *pass) error {
	return func(ctx context.Context, pass *pass) error {
		api, hasReplicas, err := t.API.IfWanted()
		if err != nil {
			return err
		}
		if !hasReplicas {
			return pipeline.Hold(v1alpha1.ReasonSleeping,
				"the rotation needs the tenant's API, but the tenant is scaled to zero: scale it up to go on")
		}
		cluster, err := api.Client()
		if err != nil {
			return err
		}
		return work(ctx, pass, cluster)
	}
}
