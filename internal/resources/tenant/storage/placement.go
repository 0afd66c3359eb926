package storage

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// Placement is the handler that says which DataStore the tenant runs on, and which one it should run on.
// The two differ until a migration has moved the data.
func Placement(opener storeaccess.Opener, destinations *Destinations) pipeline.Resource[tenant, tenantdata.Placement] {
	return &pipeline.Action[tenant, tenantdata.Placement]{
		Base: pipeline.Named(tenantdata.ResourcePlacement),
		Run: func(ctx context.Context, pass *pass) (tenantdata.Placement, error) {
			return placer{pass: pass, opener: opener, destinations: destinations}.place(ctx)
		},
		Remove: func(ctx context.Context, pass *pass) error {
			destinations.set(pass.Owner, "")
			if retainsData(pass) {
				return nil
			}
			return deletePlacement(ctx, pass)
		},
	}
}

func deletePlacement(ctx context.Context, pass *pass) error {
	return pipeline.DeleteOwned(ctx, pass, pass.Key(tenantdata.ResourcePlacement), &corev1.ConfigMap{})
}

// placer works out one tenant's placement in one pass.
type placer struct {
	pass         *pass
	opener       storeaccess.Opener
	destinations *Destinations
	// offline is set in a plan, which can't contact a datastore. lastReported is then the DataStore in the tenant's status.
	offline      bool
	lastReported string
}

// place may return a usable placement together with an error that says why the tenant stays where it is.
func (p placer) place(ctx context.Context) (tenantdata.Placement, error) {
	placement, err := p.readPlacement(ctx)
	if err != nil {
		return placement, err
	}
	if named := p.pass.Owner.NamedDataStore(); named != "" {
		p.destinations.set(p.pass.Owner, "")
		return p.placeByName(ctx, placement, named)
	}
	placement, err = p.placeBySelector(ctx, placement)
	if placement.Wanted != "" {
		p.destinations.set(p.pass.Owner, placement.Wanted)
	}
	return placement, err
}

// readPlacement reads the stored placement. If that is a selector's choice which the tenant can no longer use,
// and on which it has claimed nothing, the choice is withdrawn. Such a tenant has no data to migrate.
func (p placer) readPlacement(ctx context.Context) (tenantdata.Placement, error) {
	placement, err := tenantdata.ReadPlacement(ctx, p.pass)
	if err != nil || placement.Selection.Selector == nil || p.offline {
		return placement, err
	}
	claimed, err := hasClaimed(ctx, p.pass)
	if claimed || err != nil {
		return placement, err
	}
	isValid := p.pass.Owner.NamedDataStore() == placement.DataStore
	if p.pass.Owner.Spec.DataStoreSelector != nil {
		isValid, err = p.isCandidate(ctx, placement.DataStore)
	}
	if isValid || err != nil {
		return placement, err
	}
	if err := deletePlacement(ctx, p.pass); err != nil {
		return placement, err
	}
	return tenantdata.ReadPlacement(ctx, p.pass)
}

// placeByName places a tenant that has no selector.
func (p placer) placeByName(ctx context.Context, placement tenantdata.Placement, named string) (_ tenantdata.Placement, err error) {
	if placement.DataStore == "" {
		if placement.DataStore, err = p.inferDataStore(ctx, named); err != nil {
			return placement, err
		}
	}
	placement.Wanted = named
	if placement.Selection != (tenantdata.Selection{}) {
		placement.Selection = tenantdata.Selection{}
		if err := placement.Save(ctx, p.pass); err != nil {
			return placement, err
		}
	}
	if placement.DataStore == named || placement.Step != "" {
		return placement, nil
	}
	// A migration to a closed DataStore doesn't start, even if that DataStore still has an old copy of the tenant's data.
	target, err := p.findDataStore(ctx, named)
	if target == nil || storeaccess.WhyClosed(target) == "" {
		return placement, err
	}
	placement.Wanted = placement.DataStore
	return placement, pipeline.Progress(tenantdata.ReasonClosed,
		"the tenant stays on DataStore %s, because DataStore %s %s: open that DataStore, or name another in spec.dataStore",
		placement.DataStore, named, storeaccess.WhyClosed(target))
}

// inferDataStore returns the DataStore of a tenant that has neither a selector nor a stored placement.
//
// The tenant's Secrets may name another DataStore than its spec does. If this very TenantControlPlane, with the same UID,
// owns a schema there, the user has edited the spec to ask for a migration. If the tenant was recreated or restored,
// the difference is more likely a mistake. Then the spec's DataStore is returned, and ClaimSchema reports the mismatch.
func (p placer) inferDataStore(ctx context.Context, fromSpec string) (string, error) {
	identity, err := readIdentity(ctx, p.pass)
	fromSecret := identity.dataStoreOtherThan(fromSpec)
	if err != nil || fromSecret == "" {
		return fromSpec, err
	}
	if p.offline {
		return cmp.Or(p.lastReported, fromSpec), nil
	}
	record, err := p.ownRecordIn(ctx, fromSecret)
	if record != nil && record.Owner.UID == identity.UID {
		return fromSecret, nil
	}
	return fromSpec, err
}

// ownRecordIn returns the ownership record that the tenant owns in a DataStore. It returns nil if either doesn't exist.
func (p placer) ownRecordIn(ctx context.Context, dataStore string) (*datastore.Record, error) {
	access, found, err := storeaccess.Connect(ctx, p.pass, p.opener, dataStore)
	if !found || err != nil {
		return nil, err
	}
	return FindRecord(ctx, p.pass, access)
}

// findDataStore returns nil if there is no such DataStore.
func (p placer) findDataStore(ctx context.Context, name string) (*v1alpha1.DataStore, error) {
	store := &v1alpha1.DataStore{}
	if found, err := p.pass.Find(ctx, client.ObjectKey{Name: name}, store); !found {
		return nil, err
	}
	return store, nil
}
