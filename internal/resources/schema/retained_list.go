package schema

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/utilities"
)

// Retained is what a deleted tenant has left in one DataStore.
type Retained struct {
	// RetainedData has no Content if the DataStore doesn't report the data, and only the keys show that it was there.
	v1alpha1.RetainedData
	DataStore string
	// Keys has no Secret if the operator has yet to make one.
	Keys RetainedKeys
}

// ListRetained joins what the DataStores report with the retained keys in the operator's namespace.
func ListRetained(ctx context.Context, cluster client.Reader, operatorNamespace string) ([]Retained, error) {
	var dataStores v1alpha1.DataStoreList
	if err := cluster.List(ctx, &dataStores); err != nil {
		return nil, fmt.Errorf("listing the DataStores: %w", err)
	}
	var secrets corev1.SecretList
	if err := cluster.List(ctx, &secrets, client.InNamespace(operatorNamespace), client.MatchingLabels{v1alpha1.LabelResource: v1alpha1.ResourceRetainedKeys}); err != nil {
		return nil, fmt.Errorf("listing the retained keys: %w", err)
	}
	var all []Retained
	for _, store := range dataStores.Items {
		for _, data := range store.Status.Retained {
			all = append(all, Retained{RetainedData: data, DataStore: store.Name})
		}
	}
	for _, secret := range secrets.Items {
		keys, reported := RetainedKeys{&secret}, false
		for i := range all {
			if all[i].ID == keys.ID() {
				all[i].Keys, reported = keys, reported || all[i].DataStore == keys.DataStore()
			}
		}
		if owner := utilities.OwnerOf(keys); !reported {
			data := v1alpha1.RetainedData{ID: keys.ID(), Schema: keys.Schema(), Namespace: owner.Namespace, Name: owner.Name}
			all = append(all, Retained{data, keys.DataStore(), keys})
		}
	}

	var retained []Retained
	for _, data := range all {
		if inUse, err := data.IsInUse(ctx, cluster); err != nil {
			return nil, err
		} else if !inUse {
			retained = append(retained, data)
		}
	}
	slices.SortFunc(retained, func(a, b Retained) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.DataStore, b.DataStore), cmp.Compare(a.Schema, b.Schema))
	})
	return retained, nil
}

// IsInUse finds the tenants whose keys are only copied ahead of time, and those that have picked their data up since the DataStore's last report.
func (r Retained) IsInUse(ctx context.Context, cluster client.Reader) (bool, error) {
	key, config := client.ObjectKey{Namespace: r.Namespace, Name: r.Name}, &corev1.Secret{}
	if err := cluster.Get(ctx, key, &v1alpha1.TenantControlPlane{}); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, fmt.Errorf("looking for tenant %s: %w", key, err)
	}
	key.Name += "-" + v1alpha1.ResourceDataStoreConfig
	if err := cluster.Get(ctx, key, config); apierrors.IsNotFound(err) {
		// Without this Secret, only the DataStore can tell whose the data is.
		return r.Content == "", nil
	} else if err != nil {
		return false, fmt.Errorf("reading Secret %s: %w", key, err)
	}
	return retainedID(datastore.Owner{Namespace: r.Namespace, Name: r.Name, Nonce: string(config.Data[keyNonce])}) == r.ID, nil
}
