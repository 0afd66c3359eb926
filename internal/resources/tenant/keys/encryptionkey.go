package keys

import (
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

// KeyEncryption is the key of the API server's EncryptionConfiguration in the encryption key's Secret.
const KeyEncryption = "encryption.yaml"

// keyDecryptOnly is in that Secret during a takeover from Kamaji. It has the same keys, but stores Secrets unencrypted.
const keyDecryptOnly = "decrypt-only.yaml"

// EncryptionKeyInUse returns the key of the Secret that the API server must read. Kamaji's API servers can't decrypt.
// Tenon's can from the start, so that a single rollout can turn encryption on.
func EncryptionKeyInUse(tenant tenant) string {
	if tenant.Takeover().Reversible() {
		return keyDecryptOnly
	}
	return KeyEncryption
}

const secretboxKeySize = 32

var encryptionKind = metav1.TypeMeta{APIVersion: apiserverv1.SchemeGroupVersion.String(), Kind: "EncryptionConfiguration"}

// EncryptionKey returns the handler of the key with which the API server encrypts the tenant's Secrets in the datastore.
func EncryptionKey(dataWasUsed secrets.UseEvidence[tenant]) SecretHandler {
	return &secrets.Root[tenant, secrets.Secret]{
		Base:        pipeline.Named(v1alpha1.ResourceEncryptionKey),
		UseEvidence: useEvidence(dataWasUsed),
		Steps:       encryptionSteps{},
		Generate:    func(*pass) (secrets.Data, error) { return generateEncryptionKey() },
		Open: func(pass *pass, secret secrets.Secret) (secrets.Opened[secrets.Secret], error) {
			opened, err := openEncryptionKey(secret)
			if err != nil {
				return opened, err
			}
			opened.Data[keyDecryptOnly] = nil
			if pass.Owner.Takeover() != "" {
				opened.Data[keyDecryptOnly], err = decryptOnly(opened.Data)
			}
			return opened, err
		},
	}
}

// decryptOnly returns the EncryptionConfiguration with the provider identity in first place.
func decryptOnly(data secrets.Data) ([]byte, error) {
	configuration, secretbox, err := parseEncryption(data)
	if err != nil {
		return nil, err
	}
	configuration.Resources[0].Providers = []apiserverv1.ProviderConfiguration{
		{Identity: &apiserverv1.IdentityConfiguration{}}, {Secretbox: secretbox},
	}
	return yaml.Marshal(*configuration)
}

func generateEncryptionKey() (secrets.Data, error) {
	key := apiserverv1.Key{
		Name:   utilities.RandomHex(4),
		Secret: base64.StdEncoding.EncodeToString(utilities.RandomBytes(secretboxKeySize)),
	}
	encoded, err := yaml.Marshal(apiserverv1.EncryptionConfiguration{
		TypeMeta: encryptionKind,
		Resources: []apiserverv1.ResourceConfiguration{{
			Resources: []string{"secrets"},
			Providers: []apiserverv1.ProviderConfiguration{
				{Secretbox: &apiserverv1.SecretboxConfiguration{Keys: []apiserverv1.Key{key}}},
				// Data that a tenant has adopted may hold Secrets that were never encrypted. This provider reads those.
				{Identity: &apiserverv1.IdentityConfiguration{}},
			},
		}},
	})
	return secrets.Data{KeyEncryption: encoded}, err
}

// openEncryptionKey validates the Secret. The name of the key that encrypts is its public part.
func openEncryptionKey(secret secrets.Secret) (opened secrets.Opened[secrets.Secret], _ error) {
	_, secretbox, err := parseEncryption(secret.Data)
	if err != nil {
		return opened, err
	}
	secret.Data = secrets.Data{KeyEncryption: kubeadm.WithoutBOM(secret.Data[KeyEncryption])}
	return secrets.Opened[secrets.Secret]{Value: secret, Data: secret.Data, Public: []byte(secretbox.Keys[0].Name)}, nil
}

// EncryptedValuePrefix returns the prefix of every value in the datastore that the API server has encrypted with the current key.
func EncryptedValuePrefix(encryptionKey secrets.Secret) []byte {
	opened, _ := openEncryptionKey(encryptionKey) // The key's handler has validated the Secret.
	return fmt.Appendf(nil, "k8s:enc:secretbox:v1:%s:", opened.Public)
}

// parseEncryption returns the EncryptionConfiguration, and a pointer to its first provider, which is the one that encrypts.
// Its errors never quote the file, because any part of that may be a key.
func parseEncryption(data secrets.Data) (*apiserverv1.EncryptionConfiguration, *apiserverv1.SecretboxConfiguration, error) {
	if err := yamlsize.Check(data[KeyEncryption]); err != nil {
		return nil, nil, fmt.Errorf("%s can't be read: %w", KeyEncryption, err)
	}
	configuration := &apiserverv1.EncryptionConfiguration{}
	err := yaml.UnmarshalStrict(kubeadm.WithoutBOM(data[KeyEncryption]), configuration)
	if err != nil || configuration.TypeMeta != encryptionKind {
		return nil, nil, fmt.Errorf("%s is not an EncryptionConfiguration of %s", KeyEncryption, encryptionKind.APIVersion)
	}
	if len(configuration.Resources) != 1 || len(configuration.Resources[0].Providers) == 0 {
		return nil, nil, fmt.Errorf("%s must have exactly one entry in resources, with at least one provider", KeyEncryption)
	}
	secretbox := configuration.Resources[0].Providers[0].Secretbox
	if secretbox == nil || len(secretbox.Keys) == 0 {
		return nil, nil, fmt.Errorf("the first provider in %s must be secretbox, with at least one key", KeyEncryption)
	}
	for _, key := range secretbox.Keys {
		raw, err := base64.StdEncoding.DecodeString(key.Secret)
		if err != nil || len(raw) != secretboxKeySize || key.Name == "" {
			return nil, nil, fmt.Errorf("each secretbox key in %s needs a name, and %d bytes in base64", KeyEncryption, secretboxKeySize)
		}
	}
	return configuration, secretbox, nil
}

// encryptionSteps rotate the encryption key. The API server encrypts with the first key of the list, and decrypts with any.
// The steps don't implement secrets.Replacer, because dropping the old key at once would make the stored Secrets unreadable.
type encryptionSteps struct{ secrets.NoHandover }

type keyList = []apiserverv1.Key

// Trust adds the new key to the end of the list.
func (encryptionSteps) Trust(current, fresh secrets.Data, _ time.Time) (secrets.Data, error) {
	_, added, err := parseEncryption(fresh)
	if err != nil {
		return nil, err
	}
	return editKeyList(current, func(keys keyList) keyList { return append(keys, added.Keys...) })
}

// Issue moves the last key to the front.
func (encryptionSteps) Issue(current secrets.Data, _ time.Time) (secrets.Data, error) {
	return editKeyList(current, func(keys keyList) keyList { return slices.Concat(keys[len(keys)-1:], keys[:len(keys)-1]) })
}

// Retire removes all keys but the first.
func (encryptionSteps) Retire(current secrets.Data) (secrets.Data, error) {
	return editKeyList(current, func(keys keyList) keyList { return keys[:1] })
}

func editKeyList(current secrets.Data, edit func(keyList) keyList) (secrets.Data, error) {
	configuration, secretbox, err := parseEncryption(current)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(configuration.Resources[0].Resources, []string{"secrets"}) {
		return nil, fmt.Errorf("%s encrypts more than secrets, and a rotation can encrypt only Secrets again", KeyEncryption)
	}
	secretbox.Keys = edit(secretbox.Keys)
	encoded, err := yaml.Marshal(*configuration)
	return secrets.Data{KeyEncryption: encoded}, err
}
