package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
)

// inspectDataStore sets the inspection's DataStore. That is one of Tenon's that has the endpoints of Kamaji's, or else a new one.
func (t *Takeover) inspectDataStore(ctx context.Context, i *Inspection) error {
	name := i.original.Status.Storage.DataStore
	object, err := t.findKamaji(ctx, kamajiDataStoreKind, client.ObjectKey{Name: name})
	if object == nil {
		i.refuse("dataStore", "Kamaji has no DataStore %q, so the tenant's data can't be found.", name)
		return err
	}
	original, err := decodeKamaji(object)
	if err != nil {
		return err
	}
	// It is closed, because nobody has chosen it for new tenants.
	store := &v1alpha1.DataStore{ObjectMeta: metav1.ObjectMeta{Name: "kamaji-" + name}, Spec: v1alpha1.DataStoreSpec{Closed: true}}
	if !decodeSpec(i, "DataStore "+name, original.Spec, &store.Spec) || !i.translateDataStore(&store.Spec) {
		return nil
	}
	if err := t.checkNotShared(ctx, i); err != nil {
		return err
	}

	var existing v1alpha1.DataStoreList
	if err := t.Cluster.List(ctx, &existing); meta.IsNoMatchError(err) {
		return operations.ErrNotInstalled
	} else if err != nil {
		return fmt.Errorf("listing the DataStores: %w", err)
	}
	for _, other := range existing.Items {
		if other.Spec.Driver == store.Spec.Driver && sets.New(other.Spec.Endpoints...).Equal(sets.New(store.Spec.Endpoints...)) {
			store = &other
		}
	}
	if accepted, err := t.tryDataStore(ctx, i, store); !accepted {
		return err
	}
	i.DataStore, i.Tenant.Spec.DataStore = store, store.Name

	found, err := t.tiesToKamaji(ctx, store)
	if !found.none() {
		i.differs("dataStore", "%s", t.explainTies(found, store.Name))
	}
	if found.sharesPeerCA {
		i.differs("dataStore", "Kamaji's etcd chart uses one CA for peers and for clients. So whoever can read a tenant's Secrets "+
			"can reach every tenant's data through the peer port. Tenon can't prevent that, so after the takeover, %s", t.offerMove())
	}
	return err
}

// translateDataStore reports whether Tenon can use the datastore.
func (i *Inspection) translateDataStore(spec *v1alpha1.DataStoreSpec) bool {
	switch {
	case spec.Driver != v1alpha1.DriverEtcd && !spec.Driver.SQL():
		i.refuse("dataStore", "The driver is %s, but Tenon supports only etcd, PostgreSQL and MySQL.", spec.Driver)
		return false
	case spec.TLSConfig == nil:
		i.refuse("dataStore", "Kamaji's DataStore has no tlsConfig, and Tenon connects only with TLS. Turn TLS on first.")
		return false
	case spec.Driver == v1alpha1.DriverEtcd:
		spec.BasicAuth = nil // Neither operator logs in to etcd with a password.
		return true
	}
	spec.Endpoints = spec.Endpoints[:min(1, len(spec.Endpoints))] // Kamaji uses only the first.
	hasValue := func(value v1alpha1.Value) bool { return len(value.Content) > 0 || value.SecretReference != nil }
	if hasValue(spec.TLSConfig.ClientCertificate.Certificate) && !hasValue(spec.TLSConfig.CertificateAuthority.PrivateKey) {
		i.differs("dataStore", "Tenon doesn't give tenants the administrator's client certificate. If the server asks for one, "+
			"add tlsConfig.certificateAuthority.privateKey to the DataStore, so that Tenon can sign one for each tenant.")
	}
	if spec.Driver == v1alpha1.DriverPostgreSQL {
		i.differs("dataStore", "A role of Tenon's becomes the owner of the database. If kine's table has another collation than C, "+
			"it is converted, and the tenant's requests wait while its indexes are rebuilt.")
	}
	return true
}

// checkNotShared refuses a schema or a login that another of Kamaji's tenants uses too.
func (t *Takeover) checkNotShared(ctx context.Context, i *Inspection) error {
	all := &unstructured.UnstructuredList{}
	all.SetGroupVersionKind(kamajiTenantKind)
	if err := t.Cluster.List(ctx, all); err != nil {
		return fmt.Errorf("listing Kamaji's tenants: %w", err)
	}
	own := i.original.Status.Storage
	for _, item := range all.Items {
		other, err := decodeKamaji(&item)
		storage := other.Status.Storage
		switch {
		case err != nil:
			return err
		case other.UID == i.original.UID || storage.DataStore != own.DataStore:
		case storage.Setup.Schema == own.Setup.Schema:
			i.refuse("dataStoreSchema", "The Kamaji tenant %s uses the same schema, and deleting it would erase this tenant's data.",
				client.ObjectKeyFromObject(&item))
		case storage.Setup.User == own.Setup.User:
			i.refuse("dataStoreUsername", "The Kamaji tenant %s uses the same login, which --finish would delete.",
				client.ObjectKeyFromObject(&item))
		}
	}
	return nil
}

// tryDataStore has the API server check the DataStore, together with the tenant's entry in spec.adopt.
func (t *Takeover) tryDataStore(ctx context.Context, i *Inspection, store *v1alpha1.DataStore) (accepted bool, _ error) {
	trial := store.DeepCopy()
	trial.Spec.Adopt = []v1alpha1.Adoption{i.adoption}
	switch err := kube.Save(ctx, client.NewDryRunClient(t.Cluster), trial); {
	case apierrors.IsAlreadyExists(err):
		i.refuse("dataStore", "Tenon's DataStore %s has other endpoints than Kamaji's. Create one with the same endpoints.", store.Name)
	case apierrors.IsInvalid(err):
		i.refuse("dataStore", "Tenon's API refuses the DataStore: %v", errors.Unwrap(err))
	case err != nil:
		return false, err
	case trial.Spec.Adopt[0].PreviousLogin == "":
		return false, errors.New("this cluster has a release of Tenon that can't take a tenant over: upgrade Tenon first")
	default:
		return true, nil
	}
	return false, nil
}

// provideDataStore creates the inspection's DataStore if that is new, and waits until it is Ready.
func (t *Takeover) provideDataStore(ctx context.Context, i *Inspection) error {
	store := i.DataStore.DeepCopy()
	if store.ResourceVersion == "" {
		create := once(func(ctx context.Context) error { return client.IgnoreAlreadyExists(kube.Save(ctx, t.Cluster, store)) })
		if err := t.run(ctx, step{"Creating DataStore " + store.Name, create}); err != nil {
			return err
		}
	}
	if err := t.Cluster.WaitForReady(ctx, store, t.Waiter); err != nil {
		return fmt.Errorf("waiting for DataStore %s: %w", store.Name, err)
	}
	return nil
}

// allowAdoption adds the tenant's entry to spec.adopt of its first DataStore, or removes it.
func (t *Takeover) allowAdoption(ctx context.Context, allowed bool) error {
	store, entry := &v1alpha1.DataStore{}, t.record.Adoption
	found, err := kube.Find(ctx, t.Cluster, client.ObjectKey{Name: t.record.Tenant.Spec.DataStore}, store)
	if !found || slices.Contains(store.Spec.Adopt, entry) == allowed {
		return err
	}
	return kube.Edit(ctx, t.Cluster, store, func() {
		store.Spec.Adopt = slices.DeleteFunc(store.Spec.Adopt, func(other v1alpha1.Adoption) bool { return other.Schema == entry.Schema })
		if allowed {
			store.Spec.Adopt = append(store.Spec.Adopt, entry)
		}
	})
}
