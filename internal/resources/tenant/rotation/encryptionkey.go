package rotation

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/tenant/addons"
	"tenon.dev/tenon/internal/resources/tenant/keys"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

// EncryptionKey returns the handler that rotates the encryption key.
// The old key is retired once every Secret of the tenant has been encrypted with the new key.
func (t Tenant) EncryptionKey(key *pipeline.Handle[secrets.Secret], login *pipeline.Handle[storage.Login]) Handler {
	advance := t.newAdvance(v1alpha1.ResourceEncryptionKey, key, key.Value)
	advance.Release = t.withClient(func(ctx context.Context, pass *pass, cluster client.Client) error {
		datastoreLogin, err := login.Get()
		if err != nil {
			return err
		}
		if pass.Owner.Takeover().Reversible() {
			return pipeline.Hold("TakingOver", "no Secret is encrypted until the takeover from Kamaji ends: run `tenon adopt --finish`")
		}
		return EncryptSecrets(ctx, pass, cluster, datastoreLogin, key.Value())
	})
	return advance
}

// EncryptSecrets has the API server encrypt every Secret with the current key, and checks the result in the datastore.
func EncryptSecrets(ctx context.Context, pass *pass, cluster client.Client, login storage.Login, key secrets.Secret) error {
	if err := pass.Change(func() error { return reencryptSecrets(ctx, cluster) }); err != nil {
		return err
	}
	return holdForSecrets(ctx, login, key)
}

// reencryptSecrets sends an empty patch for each Secret. The API server writes a Secret again only if an old key encrypted it.
// Secrets that are created after the list need no patch, because every pod already encrypts with the new key.
func reencryptSecrets(ctx context.Context, cluster client.Client) error {
	// The list's continue token expires within minutes, so the list must end before the patches start.
	var names []client.ObjectKey
	err := addons.Each(ctx, cluster, func(page *corev1.SecretList) error {
		for _, secret := range page.Items {
			names = append(names, client.ObjectKeyFromObject(&secret))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range names {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name}}
		err := cluster.Patch(ctx, secret, client.RawPatch(types.MergePatchType, []byte("{}")))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("encrypting Secret %s in the tenant with the new key: %w", name, err)
		}
	}
	return nil
}

// holdForSecrets holds the rotation while the datastore has a Secret that isn't encrypted with the current key.
// The old key is about to be erased, so the API servers' word isn't enough: a kubelet may have given a pod an outdated key file.
func holdForSecrets(ctx context.Context, login storage.Login, encryptionKey secrets.Secret) error {
	prefix := keys.EncryptedValuePrefix(encryptionKey)
	keyspace, err := login.Keyspace()
	if err != nil {
		return err
	}
	defer keyspace.Close()
	for secret, err := range keyspace.Scan(ctx, "secrets/") {
		if err != nil {
			return err
		}
		if !bytes.HasPrefix(secret.Value, prefix) {
			return pipeline.Hold("SecretsOnOldKey",
				"%s in the datastore is still not encrypted with the new key: restart the pods of the tenant's control plane", secret.Key)
		}
	}
	return nil
}
