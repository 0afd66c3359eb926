package schema

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/stores"
)

const orRetain = "to leave the data behind, set spec.deletionPolicy to Retain"

// erase destroys a deleted tenant's data. It needs none of the tenant's Secrets, which a namespace's deletion takes first.
func erase(ctx context.Context, pass *pass, directory stores.Directory) error {
	if !pass.Deleting() || pass.Owner.Spec.DeletionPolicy == v1alpha1.DeletionPolicyRetain {
		return nil
	}
	who, err := identify(ctx, pass)
	if err != nil {
		return err
	}
	// Keys go only with the data that they open.
	elsewhere := who.otherDataStore() != ""
	if elsewhere {
		pass.KeepSecrets()
	}
	store := &v1alpha1.DataStore{}
	found, err := pass.Find(ctx, client.ObjectKey{Name: pass.Owner.Spec.DataStore}, store)
	if err != nil {
		return err
	}
	if !found {
		if claimed, err := hasClaimed(ctx, pass); !claimed || elsewhere {
			return err
		}
		return pipeline.Stall("DataStoreNotFound", "the data can't be erased, as DataStore %s does not exist: create it again or, %s", pass.Owner.Spec.DataStore, orRetain)
	}

	access, err := stores.Open(ctx, pass, directory, store)
	if err == nil {
		err = access.Reach(ctx)
	}
	if err != nil {
		return holdForData(ctx, pass, err)
	}
	record, err := who.own(ctx, access.Etcd)
	if err != nil {
		return err
	}
	if record != nil {
		return pass.Change(func() error { return access.Etcd.Erase(ctx, record) })
	}
	anothers, err := access.Etcd.Record(ctx, who.schemas()[0])
	if anothers != nil && anothers.Started {
		pass.KeepSecrets()
	}
	return err
}

// holdForData waits for a datastore that is out of reach, unless the tenant can be seen never to have used it.
func holdForData(ctx context.Context, pass *pass, cause error) error {
	claimed, err := hasClaimed(ctx, pass)
	if err != nil {
		return err
	}
	namespace, err := readNamespace(ctx, pass, pass.Owner.Namespace)
	if err != nil || !claimed && namespace.DeletionTimestamp == nil {
		return err
	}
	return pipeline.Progress("DataStoreUnreachable", "the data can't be erased yet (%v); %s", cause, orRetain)
}

// hasClaimed goes by Secrets that are made only after a claim.
func hasClaimed(ctx context.Context, pass *pass) (bool, error) {
	witness, err := pass.SecretWitness(ctx, v1alpha1.ResourceDataStoreConfig, v1alpha1.ResourceDataStoreCertificate,
		v1alpha1.ResourceServiceAccountKey, v1alpha1.ResourceEncryptionKey)
	return witness != "", err
}
