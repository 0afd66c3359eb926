package storeaccess

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
)

// The functions in this file say why a DataStore can't take a tenant. Each returns the rest of a sentence whose subject
// is the DataStore, such as "is closed", or "" if it has no objection. They read only the objects that they are given.

// WhyClosed says why a DataStore takes no further tenant.
func WhyClosed(store *v1alpha1.DataStore) string {
	switch {
	case store.Spec.Draining:
		return "is draining"
	case store.Spec.Closed:
		return "is closed"
	}
	return ""
}

// WhyUnsuitable says why the spec of a DataStore rules it out as the main DataStore of a tenant that is not on it yet.
func WhyUnsuitable(store *v1alpha1.DataStore, tenant *v1alpha1.TenantControlPlane, namespace *corev1.Namespace) string {
	spec, driver := tenant.Spec, store.Spec.Driver
	isOverride := slices.ContainsFunc(spec.DataStoreOverrides, func(o v1alpha1.DataStoreOverride) bool { return o.DataStore == store.Name })
	switch {
	case store.DeletionTimestamp != nil:
		return "is being deleted"
	case WhyClosed(store) != "":
		return WhyClosed(store)
	case !ServesNamespace(store, namespace):
		return "does not serve namespace " + namespace.Name
	case isOverride:
		return "is in the tenant's spec.dataStoreOverrides"
	case driver.SQL() && len(spec.DataStoreOverrides) > 0:
		return fmt.Sprintf("is %s, but spec.dataStoreOverrides works only with etcd", driver)
	}
	if err := datastore.CheckNames(driver, spec.DataStoreSchema, spec.DataStoreUsername); err != nil {
		return "refuses the tenant's names: " + err.Error()
	}
	return ""
}

// WhyUnusable says why the status of a DataStore rules it out for now.
func WhyUnusable(store *v1alpha1.DataStore) string {
	reason, _ := UnavailableReason(store)
	capacity, used := store.Status.Capacity, store.Status.Used
	switch {
	case !Answers(store):
		return "is not available"
	case reason == ReasonFull, capacity != nil && used != nil && used.Cmp(*capacity) >= 0:
		return "is full"
	}
	return ""
}

// Answers reports whether the status of a DataStore says that the operator can read from it.
func Answers(store *v1alpha1.DataStore) bool {
	reason, _ := UnavailableReason(store)
	return reason != ReasonUnreachable && meta.IsStatusConditionTrue(store.Status.Conditions, v1alpha1.ConditionAvailable)
}

// ServesNamespace reports whether spec.namespaceSelector allows a namespace. An invalid selector allows none.
func ServesNamespace(store *v1alpha1.DataStore, namespace *corev1.Namespace) bool {
	if store.Spec.NamespaceSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(store.Spec.NamespaceSelector)
	return err == nil && selector.Matches(labels.Set(namespace.Labels))
}
