package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"tenon.dev/tenon/api/v1alpha1"
)

// mainCache holds our own kinds, namespaces, and of all else only what has our label.
func mainCache(namespace string) cache.Options {
	everything := cache.ByObject{Label: labels.Everything()}
	atHome := cache.ByObject{Namespaces: map[string]cache.Config{namespace: {}}}
	return cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy}),
		DefaultTransform:     slim,
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.TenantControlPlane{}:  everything,
			&v1alpha1.DataStore{}:           everything,
			&v1alpha1.MemberCluster{}:       everything,
			&v1alpha1.JoinToken{}:           everything,
			&v1alpha1.ClusterRegistration{}: everything,
			&v1alpha1.Work{}:                everything,
			&corev1.Namespace{}:             everything,
			&appsv1.StatefulSet{}:           atHome,
			&corev1.PersistentVolumeClaim{}: atHome,
		},
	}
}

// newMetadataCache knows of users' objects only that they exist, and at which version.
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
				object.ObjectMeta = metav1.ObjectMeta{Namespace: object.Namespace, Name: object.Name, ResourceVersion: object.ResourceVersion}
			}
			return item, nil
		},
	})
}
