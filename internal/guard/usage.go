package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantdata"
	"tenon.dev/tenon/internal/utilities"
)

// Usage lists everything that removing Tenon would destroy. Each entry has the form NAMESPACE/NAME, except for a ClusterWork's.
type Usage struct {
	Tenants, Members, Works []string
	// Retained names the deleted tenants whose data is still kept.
	Retained []string

	// dataStores names the DataStores that exist, and the deleted ones whose volumes still hold a tenant's data.
	dataStores []string
}

// InUse reports whether there is anything to protect.
func (u Usage) InUse() bool { return u.kinds() != "" }

// kinds lists what is in use, as in "tenants and members". The policies quote it when they refuse a deletion.
func (u Usage) kinds() string {
	var kinds []string
	add := func(kind string, names []string) {
		if len(names) > 0 {
			kinds = append(kinds, kind)
		}
	}
	add("tenants", u.Tenants)
	add("retained data", u.Retained)
	add("members", u.Members)
	add("Works", u.Works)
	return strings.Join(kinds, " and ")
}

// dataSecretHandlers own the Secrets that show that a tenant has data. The operator creates retained keys only once it can reach
// the data's DataStore. So the datastore Secret that a deleted tenant has left in its own namespace counts too.
var dataSecretHandlers = []string{v1alpha1.ResourceRetainedKeys, v1alpha1.ResourceDataStoreConfig}

// ShowsTenantData reports whether a Secret shows that a tenant has data, whether or not that tenant still exists.
func ShowsTenantData(secret client.Object) bool {
	return slices.Contains(dataSecretHandlers, secret.GetLabels()[v1alpha1.LabelResource])
}

// FindUsage looks in every namespace. A kind whose CRD is missing has no objects.
func FindUsage(ctx context.Context, cluster client.Reader) (Usage, error) {
	var (
		tenants v1alpha1.TenantControlPlaneList
		members v1alpha1.MemberClusterList
		works   v1alpha1.WorkList
		stores  v1alpha1.DataStoreList

		clusterWorks v1alpha1.ClusterWorkList
	)
	for _, list := range []client.ObjectList{&tenants, &members, &works, &clusterWorks, &stores} {
		err := cluster.List(ctx, list, client.UnsafeDisableDeepCopy)
		if err != nil && !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) {
			return Usage{}, fmt.Errorf("checking whether Tenon is in use: %w", err)
		}
	}
	// The Secrets must be read after the tenants. If a tenant with the policy Retain is deleted in between, its Secrets still show it.
	secrets, err := listDataSecrets(ctx, cluster)
	if err != nil {
		return Usage{}, err
	}

	usage := Usage{Tenants: namesOf(tenants.Items), Members: namesOf(members.Items), Works: namesOf(works.Items)}
	for _, clusterWork := range clusterWorks.Items {
		usage.Works = append(usage.Works, clusterWork.Name)
	}
	owners, dataStores := sets.New[string](), sets.New[string]()
	for _, secret := range secrets {
		if isUsersCopy(&secret) {
			continue
		}
		owners.Insert(utilities.OwnerOf(&secret).String())
		dataStores.Insert(tenantdata.DataStoresIn(secret.Data)...)
	}
	for _, tenant := range tenants.Items {
		dataStores.Insert(tenant.DataStores()...)
	}
	for _, store := range stores.Items {
		dataStores.Insert(store.Name)
	}
	usage.Retained = sets.List(owners.Delete(usage.Tenants...))
	// Users can write those Secrets, and must not be able to put arbitrary text into an annotation of the operator's namespace.
	usage.dataStores = slices.DeleteFunc(sets.List(dataStores), func(name string) bool {
		return name == "" || len(validation.IsValidLabelValue(name)) > 0
	})
	return usage, nil
}

// isUsersCopy reports whether a Secret has the labels of a tenant's datastore Secret, but another name.
func isUsersCopy(secret *corev1.Secret) bool {
	tenant, handler := secret.Labels[v1alpha1.LabelName], secret.Labels[v1alpha1.LabelResource]
	return handler == v1alpha1.ResourceDataStoreConfig && secret.Name != tenant+"-"+handler
}

func listDataSecrets(ctx context.Context, cluster client.Reader) (secrets []corev1.Secret, err error) {
	for _, handler := range dataSecretHandlers {
		var list corev1.SecretList
		selection := client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelResource: handler}
		err = errors.Join(err, cluster.List(ctx, &list, selection, client.UnsafeDisableDeepCopy))
		secrets = append(secrets, list.Items...)
	}
	if err != nil {
		return nil, fmt.Errorf("looking for retained data: %w", err)
	}
	return secrets, nil
}

func namesOf[T any, Pointer interface {
	*T
	client.Object
}](objects []T) []string {
	names := make([]string, len(objects))
	for i := range objects {
		names[i] = client.ObjectKeyFromObject(Pointer(&objects[i])).String()
	}
	return names
}
