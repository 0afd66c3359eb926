package storage

import (
	"context"
	"slices"
	"strconv"
	"sync"

	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/storeaccess"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// Stores are the DataStores that a tenant runs on. The embedded Access is for the main one.
type Stores struct {
	storeaccess.Access
	Overrides []Override
}

// Override is a DataStore that spec.dataStoreOverrides names, with the resources that are stored in it.
type Override struct {
	storeaccess.Access
	Resources []string
}

// All lists the main DataStore, and then the overrides.
func (s Stores) All() []storeaccess.Access {
	all := []storeaccess.Access{s.Access}
	for _, override := range s.Overrides {
		all = append(all, override.Access)
	}
	return all
}

// Checksum changes when the connection settings of any of the DataStores change, or when an override's DataStore is edited.
func (s Stores) Checksum() string {
	checksum := s.Access.Checksum()
	for _, override := range s.Overrides {
		checksum = utilities.Checksum(checksum, override.Checksum(), strconv.FormatInt(override.DataStore.Generation, 10))
	}
	return checksum
}

// DataStore is the handler that opens the tenant's DataStores, and checks that the tenant may use them.
func DataStore(opener storeaccess.Opener, placement *pipeline.Handle[tenantdata.Placement]) pipeline.Resource[tenant, Stores] {
	return &pipeline.Lookup[tenant, Stores]{
		Base:     pipeline.Named("datastore", placement),
		Checksum: Stores.Checksum,
		Read: func(ctx context.Context, pass *pass) (Stores, error) {
			main, err := Open(ctx, pass, opener, placement.Value().DataStore)
			if err != nil {
				return Stores{}, err
			}
			overrides, err := openOverrides(ctx, pass, opener)
			return Stores{Access: main, Overrides: overrides}, err
		},
	}
}

// openOverrides returns one Override for each DataStore that spec.dataStoreOverrides names.
func openOverrides(ctx context.Context, pass *pass, opener storeaccess.Opener) ([]Override, error) {
	var overrides []Override
	for _, entry := range pass.Owner.Spec.DataStoreOverrides {
		if !overridableResources()[entry.Resource] {
			return overrides, pipeline.Stall("OverridesUnsupported",
				"spec.dataStoreOverrides names the resource %s, which the API server would ignore: "+
					"name a built-in resource together with its API group, such as /events or apps/deployments",
				entry.Resource)
		}
		i := slices.IndexFunc(overrides, func(override Override) bool { return override.DataStore.Name == entry.DataStore })
		if i < 0 {
			access, err := Open(ctx, pass, opener, entry.DataStore)
			if err != nil {
				return overrides, err
			}
			i = len(overrides)
			overrides = append(overrides, Override{Access: access})
		}
		overrides[i].Resources = append(overrides[i].Resources, entry.Resource)
	}
	return overrides, nil
}

// overridableResources returns the built-in resources, as "group/resource", that can be stored in another etcd.
// It excludes the group events.k8s.io, because the API server stores those Events under the core group.
var overridableResources = sync.OnceValue(func() map[string]bool {
	overridable := map[string]bool{}
	for kind := range clientgoscheme.Scheme.AllKnownTypes() {
		resource, _ := meta.UnsafeGuessKindToResource(kind)
		overridable[resource.Group+"/"+resource.Resource] = resource.Group != eventsv1.GroupName
	}
	return overridable
})

// Open opens the named DataStore, which must exist and must accept the tenant. It sends no request to the datastore.
func Open(ctx context.Context, pass *pass, opener storeaccess.Opener, name string) (storeaccess.Access, error) {
	acceptsTenant := func(store *v1alpha1.DataStore) error {
		if err := checkNamespaceAllowed(ctx, pass, store); err != nil {
			return err
		}
		if store.Spec.Driver.SQL() && len(pass.Owner.Spec.DataStoreOverrides) > 0 {
			return pipeline.Stall("OverridesUnsupported",
				"spec.dataStoreOverrides works only with etcd, but DataStore %s is %s: use etcd DataStores, or do without overrides",
				name, store.Spec.Driver)
		}
		return nil
	}
	access, found, err := storeaccess.Find(ctx, pass, opener, name, acceptsTenant)
	if !found && err == nil {
		err = pipeline.Wait("DataStoreNotFound",
			"DataStore %s does not exist: create it, or correct spec.dataStore or spec.dataStoreOverrides if either names it", name)
	}
	return access, err
}

// checkNamespaceAllowed stalls if the DataStore's spec.namespaceSelector excludes the tenant's namespace.
func checkNamespaceAllowed(ctx context.Context, pass *pass, store *v1alpha1.DataStore) error {
	if store.Spec.NamespaceSelector == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(store.Spec.NamespaceSelector)
	if err != nil {
		return pipeline.Stall("DataStoreInvalid", "spec.namespaceSelector of DataStore %s can't be used: %v", store.Name, err)
	}
	namespace, err := tenantdata.ReadNamespace(ctx, pass, pass.Owner.Namespace)
	if err != nil {
		return err
	}
	if !selector.Matches(labels.Set(namespace.Labels)) {
		return pipeline.Stall("NamespaceNotAllowed",
			"DataStore %s serves only namespaces with the labels %s: label namespace %s, or use another DataStore",
			store.Name, selector, pass.Owner.Namespace)
	}
	return nil
}

// checkOpen makes a tenant that has no schema in a DataStore wait while that DataStore is closed.
func checkOpen(store *v1alpha1.DataStore) error {
	if whyClosed := storeaccess.WhyClosed(store); whyClosed != "" {
		return pipeline.WaitForWatch(tenantdata.ReasonClosed,
			"DataStore %s %s, and accepts no new tenant: open it, or use another DataStore", store.Name, whyClosed)
	}
	return nil
}

// Health is the handler that reports on the tenant when one of its DataStores is full or unreachable.
// It reads the DataStore's status, so that the datastore is probed once and not once for each tenant.
func Health(stores *pipeline.Handle[Stores]) pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Lookup[tenant, pipeline.None]{
		Base: pipeline.Named("datastore-health", stores),
		Read: func(context.Context, *pass) (none pipeline.None, _ error) {
			for _, access := range stores.Value().All() {
				if reason, message := storeaccess.UnavailableReason(access.DataStore); reason != "" {
					return none, pipeline.WaitForWatch(reason, "%s", message)
				}
			}
			return none, nil
		},
	}
}
