package controllers

import (
	"cmp"
	"context"
	"net/netip"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenant/addons"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/exposure"
	"tenon.dev/tenon/internal/resources/tenant/leaders"
	"tenon.dev/tenon/internal/resources/tenant/quota"
	"tenon.dev/tenon/internal/resources/tenant/storage"
	"tenon.dev/tenon/internal/resources/tenant/upgrade"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// Plan says what the operator would do for a tenant. It runs the tenant's handlers with a client whose writes are dry runs,
// and with stand-ins for those that need the datastore or the tenant's own API. It needs only the rights of the given client.
func (o *Operator) Plan(ctx context.Context, cluster client.Client, stored tenant) ([]pipeline.Outcome, error) {
	dryRun := planClient{client.NewDryRunClient(client.WithFieldOwner(cluster, v1alpha1.FieldManager))}
	kind := o.TenantControlPlane()
	kind.Build = func(p *pipeline.Pipeline[tenant]) pipeline.Summary[tenant] {
		handlers := o.addTenantHandlers(p)
		handlers.standInForDatastore(p, stored.Status)
		handlers.standInForTenantAPI(p)
		return nil
	}
	runtime := pipeline.Runtime{Client: dryRun, Live: dryRun, Clock: o.options.Clock, Metrics: o.metrics, Mirror: o.options.Mirror}
	return pipeline.NewEngine(runtime, kind).Plan(ctx, stored)
}

// planClient finds no other tenant's claim on a hostname where its user may not look.
type planClient struct{ client.Client }

func (c planClient) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := c.Client.List(ctx, list, options...)
	if apierrors.IsForbidden(err) && new(client.ListOptions).ApplyOptions(options).Namespace == "" {
		return nil
	}
	return err
}

func (c planClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	err := c.Client.Get(ctx, key, into, options...)
	if _, isTenant := into.(tenant); isTenant && apierrors.IsForbidden(err) {
		return apierrors.NewNotFound(v1alpha1.GroupVersion.WithResource("tenantcontrolplanes").GroupResource(), key.Name)
	}
	return err
}

// standInForDatastore assumes that the datastore is as the tenant's status last reported it.
func (t *tenantHandlers) standInForDatastore(p *pipeline.Pipeline[tenant], status v1alpha1.TenantControlPlaneStatus) {
	standIn(p, t.Placement, func(ctx context.Context, pass *tenantPass) (tenantdata.Placement, error) {
		return storage.AssumePlacement(ctx, pass, status.Data.DataStore)
	})
	standIn(p, t.claim, func(ctx context.Context, pass *tenantPass) (storage.Claim, error) {
		claim, isNew, err := storage.AssumeClaim(ctx, pass, status.Version)
		if isNew && err == nil {
			store := t.store.Value().DataStore
			err = cmp.Or(predictTakenNames(ctx, pass, store.Name), storage.AssumeOpen(pass, store))
		}
		return claim, cmp.Or(err, wouldWrite(pass, isNew))
	})
	t.dataWasUsed = func(context.Context, *tenantPass) (string, error) {
		_, err := t.claim.Get()
		return "", err
	}
	standIn(p, t.shares, func(ctx context.Context, pass *tenantPass) ([]quota.Share, error) {
		shares, changed, err := quota.AssumeQuotas(ctx, pass, t.store.Value(), status.Report)
		return shares, cmp.Or(err, wouldWrite(pass, changed))
	})
	standIn(p, t.recordedUse, func(_ context.Context, pass *tenantPass) (none pipeline.None, _ error) {
		return none, wouldWrite(pass, t.Login.Changed() || t.pods.Value().Upgrading())
	})
	standIn(p, t.migration, func(_ context.Context, pass *tenantPass) (none pipeline.None, _ error) {
		if due, err := t.dataMover.MigrationIsDue(pass); !due {
			return none, err
		}
		return none, cmp.Or(wouldWrite(pass, true),
			pipeline.Progress("Migrating", "the API would pause as the data moves to DataStore %s", t.Placement.Value().Wanted))
	})

	// The copy of the keys is in the operator's namespace, which the user may have no right to read.
	hasCopy := status.Resource(v1alpha1.ResourceRetainedKeys).State == v1alpha1.StateReady
	pipeline.StandIn[tenant, pipeline.None]{
		CreateOrUpdate: func(_ context.Context, pass *tenantPass) (none pipeline.None, _ error) {
			keysChanged := t.CA.Changed() || t.FrontProxyCA.Changed() || t.ServiceAccountKey.Changed() || t.EncryptionKey.Changed()
			return none, wouldWrite(pass, !hasCopy || keysChanged || t.storeConfig.Changed())
		},
		CleanUp: func(_ context.Context, pass *tenantPass) error { return wouldWrite(pass, hasCopy && !pass.Deleting()) },
	}.Replace(p, t.retainedKeys)

	// These act on requests that a manifest doesn't make.
	for _, handle := range []*pipeline.Handle[pipeline.None]{t.recoveredKeys, t.replacement, t.release, t.takeover} {
		pipeline.StandIn[tenant, pipeline.None]{
			CreateOrUpdate: func(context.Context, *tenantPass) (none pipeline.None, _ error) { return none, nil },
			CleanUp:        func(context.Context, *tenantPass) error { return nil },
		}.Replace(p, handle)
	}
}

// standInForTenantAPI assumes that the tenant's kubelets allow an upgrade, and that the pods reach their target version.
func (t *tenantHandlers) standInForTenantAPI(p *pipeline.Pipeline[tenant]) {
	standIn(p, t.Version, func(ctx context.Context, pass *tenantPass) (string, error) {
		pods, err := controlplane.Observe(ctx, pass)
		if err != nil {
			return "", err
		}
		return upgrade.NextVersion(pass.Owner, t.claim.Value(), pods)
	})
	standIn(p, t.api, func(ctx context.Context, pass *tenantPass) (addons.API, error) {
		placement, _ := t.Placement.Get() // Without a placement, the addons at worst count as changed.
		return addons.AssumeAPI(ctx, pass, placement, t.pods)
	})
	standIn(p, t.leaders, func(context.Context, *tenantPass) (leaders.Leaders, error) { return leaders.Leaders{}, nil })
	standIn(p, t.verdict, func(ctx context.Context, pass *tenantPass) (none pipeline.None, _ error) {
		if pods, _ := t.pods.Get(); !pods.Applied() || pass.Owner.Replicas() == 0 {
			return none, nil
		}
		return none, t.rollout.AssumeSuccess(ctx, pass, t.Version.Value())
	})
	standIn(p, t.advertised, func(ctx context.Context, pass *tenantPass) ([]netip.Addr, error) {
		return exposure.ResolveAdvertised(ctx, t.options.Resolve, pass.Owner, t.Endpoint.Value())
	})
}

type tenantPass = pipeline.Pass[tenant]

func standIn[V any](p *pipeline.Pipeline[tenant], handle *pipeline.Handle[V], run func(context.Context, *tenantPass) (V, error)) {
	pipeline.StandIn[tenant, V]{CreateOrUpdate: run}.Replace(p, handle)
}

// wouldWrite marks the running handler as changed, if the condition holds.
func wouldWrite(pass *tenantPass, condition bool) error {
	if !condition {
		return nil
	}
	return pass.Change(func() error { return nil })
}

// Rolls reports whether the outcomes would replace any pod of a tenant.
func Rolls(ctx context.Context, cluster client.Reader, outcomes []pipeline.Outcome) (bool, error) {
	for _, outcome := range outcomes {
		for _, write := range outcome.Writes {
			if after, ok := write.Object.(*appsv1.Deployment); ok {
				before := &appsv1.Deployment{}
				if err := cluster.Get(ctx, client.ObjectKeyFromObject(after), before); err != nil {
					return false, client.IgnoreNotFound(err)
				}
				hasPods := *before.Spec.Replicas > 0 && *after.Spec.Replicas > 0
				return hasPods && !utilities.SemanticallyEqual(before.Spec.Template, after.Spec.Template), nil
			}
		}
	}
	return false, nil
}
