// Package schema holds the handlers that give a tenant its own part of a DataStore, and take it back.
package schema

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/stores"
)

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
)

// DataStore finds the tenant's DataStore, and checks that the tenant may use it.
func DataStore(directory stores.Directory) pipeline.Resource[tenant, stores.Access] {
	return &pipeline.Task[tenant, stores.Access]{
		Base:     pipeline.Named("datastore"),
		Checksum: stores.Access.Checksum,
		Run: func(ctx context.Context, pass *pass) (stores.Access, error) {
			store := &v1alpha1.DataStore{}
			found, err := pass.Find(ctx, client.ObjectKey{Name: pass.Owner.Spec.DataStore}, store)
			if err != nil {
				return stores.Access{}, err
			}
			if !found {
				return stores.Access{}, pipeline.Wait("DataStoreNotFound",
					"spec.dataStore names DataStore %s, which does not exist: create it", pass.Owner.Spec.DataStore)
			}
			if err := admit(ctx, pass, store); err != nil {
				return stores.Access{}, err
			}
			return stores.Open(ctx, pass, directory, store)
		},
	}
}

func admit(ctx context.Context, pass *pass, store *v1alpha1.DataStore) error {
	if store.Spec.NamespaceSelector == nil {
		return nil
	}
	selector, err := metav1.LabelSelectorAsSelector(store.Spec.NamespaceSelector)
	if err != nil {
		return pipeline.Stall("DataStoreInvalid", "spec.namespaceSelector of DataStore %s can't be used: %v", store.Name, err)
	}
	namespace, err := readNamespace(ctx, pass, pass.Owner.Namespace)
	if err != nil {
		return err
	}
	if !selector.Matches(labels.Set(namespace.Labels)) {
		return pipeline.Stall("NamespaceNotAllowed", "spec.dataStore names DataStore %s, which serves only namespaces with the labels %s", store.Name, selector)
	}
	return nil
}

func readNamespace(ctx context.Context, pass *pass, name string) (*corev1.Namespace, error) {
	namespace := &corev1.Namespace{}
	if found, err := pass.Find(ctx, client.ObjectKey{Name: name}, namespace); found || err != nil {
		return namespace, err
	}
	if err := pass.GoLive(); err != nil {
		return nil, err
	}
	return nil, pipeline.Wait("NamespaceNotFound", "namespace %s does not exist", name)
}
