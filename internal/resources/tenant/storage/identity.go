package storage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// identity is who a tenant says it is, and where it says its data is. It comes partly from the tenant's Secrets,
// which the tenant's author can write. So it proves nothing until it matches an ownership record.
type identity struct {
	datastore.Owner
	spec v1alpha1.TenantControlPlaneSpec
	// config is the data of the tenant's datastore-config Secret. It is nil if there is no such Secret.
	config secrets.Data
}

func readIdentity(ctx context.Context, pass *pass) (identity, error) {
	installation, err := tenantdata.InstallationID(ctx, pass)
	if err != nil {
		return identity{}, err
	}
	secret := &corev1.Secret{}
	found, err := pass.Find(ctx, pass.Key(v1alpha1.ResourceDataStoreConfig), secret)
	if err != nil {
		return identity{}, err
	}
	if !found || !pass.Owns(v1alpha1.ResourceDataStoreConfig, secret) {
		secret = &corev1.Secret{}
	}
	return identity{
		Owner: datastore.Owner{
			Installation: installation,
			Namespace:    pass.Owner.Namespace,
			Name:         pass.Owner.Name,
			UID:          string(pass.Owner.UID),
			Nonce:        string(secret.Data[tenantdata.KeyNonce]),
		},
		spec:   pass.Owner.Spec,
		config: secret.Data,
	}, secrets.CheckFormat(secret)
}

// hasSameName reports whether an owner has this tenant's namespace and name, in this management cluster.
// That owner is either this tenant or an earlier one.
func (i identity) hasSameName(owner datastore.Owner) bool {
	return owner.Installation == i.Installation && owner.Namespace == i.Namespace && owner.Name == i.Name
}

// candidateSchemas lists the schemas that may hold the tenant's data. The schema that its Secret names comes first,
// so that a tenant which has data never depends on its schema's name being computed the same way again.
func (i identity) candidateSchemas() []string {
	fromSpec := cmp.Or(i.spec.DataStoreSchema, utilities.DerivedName(i.Namespace, i.Name))
	fromSecret := string(i.config[tenantdata.KeySchema])
	if datastore.ValidSchema(fromSecret) && fromSecret != fromSpec {
		return []string{fromSecret, fromSpec}
	}
	return []string{fromSpec}
}

// schema is the most likely of the candidateSchemas.
func (i identity) schema() string { return i.candidateSchemas()[0] }

// username is the datastore user that the spec asks for.
func (i identity) username() string {
	return cmp.Or(i.spec.DataStoreUsername, utilities.DerivedName(i.Namespace, i.Name))
}

// overrides returns spec.dataStoreOverrides in the format of an ownership record.
func (i identity) overrides() string {
	var pairs []string
	for _, override := range i.spec.DataStoreOverrides {
		pairs = append(pairs, override.Resource+"="+override.DataStore)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}

// findRecord returns the ownership record that the tenant owns in a datastore, or nil if it owns none.
func (i identity) findRecord(ctx context.Context, store datastore.Store) (*datastore.Record, error) {
	for _, schema := range i.candidateSchemas() {
		record, err := store.Record(ctx, schema)
		if err != nil || record != nil && record.Owner.Is(i.Owner) {
			return record, err
		}
	}
	return nil, nil
}

// mayAdopt reports whether the DataStore's spec.adopt lets this tenant take over a schema.
func (i identity) mayAdopt(store *v1alpha1.DataStore, schema string) bool {
	_, listed := i.adoptionOf(store, schema)
	return listed
}

func (i identity) adoptionOf(store *v1alpha1.DataStore, schema string) (_ v1alpha1.Adoption, listed bool) {
	for _, entry := range store.Spec.Adopt {
		if entry.Schema == schema && entry.Namespace == i.Namespace && entry.Name == i.Name {
			return entry, true
		}
	}
	return v1alpha1.Adoption{}, false
}

// dataStoreOtherThan returns the DataStore that the tenant's Secret names. It returns "" if that is the given one.
func (i identity) dataStoreOtherThan(name string) string {
	if fromSecret := string(i.config[tenantdata.KeyDataStore]); fromSecret != name {
		return fromSecret
	}
	return ""
}

// FindRecord returns the ownership record that the tenant owns in any DataStore, or nil if it owns none there.
// Unlike Claim.Record, it works when no other handler has succeeded.
func FindRecord(ctx context.Context, pass *pass, access storeaccess.Access) (*datastore.Record, error) {
	identity, err := readIdentity(ctx, pass)
	if err != nil {
		return nil, err
	}
	return identity.findRecord(ctx, access.Store)
}
