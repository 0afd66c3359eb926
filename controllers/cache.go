package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenon.dev/tenon/api/v1alpha1"
)

// mainCache holds all objects of Tenon's own kinds, all Namespaces and all PriorityClasses.
// Of other kinds it holds only the objects with Tenon's label.
func mainCache(namespace string) cache.Options {
	everything := cache.ByObject{Label: labels.Everything()}
	inOperatorNamespace := cache.ByObject{Namespaces: map[string]cache.Config{namespace: {}}}
	return cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}),
		DefaultTransform:     trimForCache,
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.TenantControlPlane{}:  everything,
			&v1alpha1.TenantPool{}:          everything,
			&v1alpha1.TenantClaim{}:         everything,
			&v1alpha1.DataStore{}:           everything,
			&v1alpha1.MemberCluster{}:       everything,
			&v1alpha1.JoinToken{}:           everything,
			&v1alpha1.ClusterRegistration{}: everything,
			&v1alpha1.Work{}:                everything,
			&v1alpha1.ClusterWork{}:         everything,
			&corev1.Namespace{}:             everything,
			&schedulingv1.PriorityClass{}:   everything,
			&networkingv1.NetworkPolicy{}:   inOperatorNamespace,
			&appsv1.StatefulSet{}:           inOperatorNamespace,
			&corev1.PersistentVolumeClaim{}: inOperatorNamespace,
		},
	}
}

// newMetadataCache holds only the names and the resourceVersions of the objects that lack Tenon's label.
func newMetadataCache(mgr manager.Manager) (cache.Cache, error) {
	notOurs, err := labels.Parse(v1alpha1.LabelManagedBy + "!=" + v1alpha1.ManagedBy)
	if err != nil {
		return nil, err
	}
	return cache.New(mgr.GetConfig(), cache.Options{
		DefaultLabelSelector: notOurs,
		HTTPClient:           mgr.GetHTTPClient(),
		Scheme:               mgr.GetScheme(),
		Mapper:               mgr.GetRESTMapper(),
		DefaultTransform: func(item any) (any, error) {
			if object, ok := item.(*metav1.PartialObjectMetadata); ok {
				object.ObjectMeta = metav1.ObjectMeta{
					Namespace:       object.Namespace,
					Name:            object.Name,
					ResourceVersion: object.ResourceVersion,
				}
			}
			return item, nil
		},
	})
}
