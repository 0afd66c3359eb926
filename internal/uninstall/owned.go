package uninstall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/datastore"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// removeCustomResources deletes the remaining custom resources, which hold no user data.
// No operator runs, so this step removes their finalizers, and removeOwnedObjects does the finalizers' work.
func (u *Uninstaller) removeCustomResources(ctx context.Context) error {
	customKinds := kinds(v1alpha1.GroupVersion.String(),
		resources.KindClaim, resources.KindPool, resources.KindRegistration, resources.KindJoinToken, resources.KindDataStore)
	objects, err := u.list(ctx, append(customKinds, controlplanev1.GroupVersion.WithKind(resources.KindControlPlane)))
	if err != nil {
		return err
	}
	for _, resource := range objects {
		released := resource.DeepCopy()
		if !controllerutil.RemoveFinalizer(released, v1alpha1.Finalizer) {
			continue
		}
		if err := u.Cluster.Patch(ctx, released, client.MergeFrom(&resource)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the finalizer of %s: %w", describe(resource), err)
		}
	}
	return u.remove(ctx, objects)
}

// removeOwnedObjects deletes what the operator made for DataStores, join tokens, members, Works, claims and Cluster API.
// It never deletes a tenant's Secret, because one that is left may be the only key to an archive or to another cluster's data.
func (u *Uninstaller) removeOwnedObjects(ctx context.Context) error {
	// A StatefulSet would create its PersistentVolumeClaims again, so it is deleted first.
	ownedKinds := slices.Concat(
		kinds("apps/v1", "StatefulSet"),
		kinds("policy/v1", "PodDisruptionBudget"),
		kinds("v1", "Service", "Pod", "PersistentVolumeClaim", "Secret", "ConfigMap", "Namespace", "ServiceAccount"),
		kinds("networking.k8s.io/v1", "NetworkPolicy"))
	managed := client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}
	for kind := range slices.Chunk(ownedKinds, 1) {
		objects, err := u.list(ctx, kind, managed, client.HasLabels{v1alpha1.LabelKind})
		if err != nil {
			return err
		}
		if err := u.remove(ctx, only(objects, u.madeByOperator)); err != nil {
			return err
		}
	}
	return nil
}

// removePriorityClass deletes the class that all managed etcds share, unless a user has created it.
func (u *Uninstaller) removePriorityClass(ctx context.Context) error {
	managed := client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}
	classes, err := u.list(ctx, kinds("scheduling.k8s.io/v1", "PriorityClass"), managed)
	if err != nil {
		return err
	}
	return u.remove(ctx, only(classes, func(o object) bool { return o.Name == v1alpha1.DefaultEtcdPriorityClass }))
}

// removeHubRecords deletes the hub's records of revoked clusters and of admissions, which have no owner.
func (u *Uninstaller) removeHubRecords(ctx context.Context) error {
	configMaps, err := u.list(ctx, kinds("v1", "ConfigMap"), client.MatchingLabels{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy})
	if err != nil {
		return err
	}
	return u.remove(ctx, only(configMaps, func(o object) bool {
		handler := o.Labels[v1alpha1.LabelResource]
		return handler == "revocation" && strings.HasPrefix(o.Name, "tenon-revoked-") ||
			handler == "admission" && strings.HasPrefix(o.Name, "tenon-admitting-")
	}))
}

// madeByOperator checks an object's name as well as its labels, because a user's copy of the object has the same labels.
// It is false for a key that a user supplied.
func (u *Uninstaller) madeByOperator(o object) bool {
	owner, handler := o.Labels[v1alpha1.LabelName], o.Labels[v1alpha1.LabelResource]
	if metav1.HasAnnotation(o.ObjectMeta, v1alpha1.AnnotationAdopted) {
		return false
	}
	if o.Labels[v1alpha1.LabelKind] == resources.KindControlPlane {
		// These objects are named after the Cluster, and not after their owner.
		owner = o.Labels[clusterv1.ClusterNameLabel]
	}
	isHandlersObject := o.Name == owner+"-"+handler &&
		slices.ContainsFunc(o.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == v1alpha1.FieldManager })
	switch o.Labels[v1alpha1.LabelKind] {
	case resources.KindDataStore:
		return slices.Contains(u.namespaces, o.Namespace) && datastore.IsObjectName(owner, handler, o.Name)
	case resources.KindJoinToken, resources.KindMember:
		hasPrivateName := strings.HasPrefix(o.Name, "tenon-join-") || strings.HasPrefix(o.Name, "tenon-member-")
		return isHandlersObject || hasPrivateName && (o.Kind == "Namespace" || o.Namespace == v1alpha1.AgentsNamespace)
	case resources.KindWork, resources.KindClusterWork:
		return works.IsObjectName(o.Labels[v1alpha1.LabelKind], owner, handler, o.Name)
	case resources.KindClaim, resources.KindControlPlane:
		return isHandlersObject
	}
	return false
}
