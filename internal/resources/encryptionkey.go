package resources

import (
	"encoding/base64"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiserverv1 "k8s.io/apiserver/pkg/apis/apiserver/v1"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// KeyEncryption is where the encryption key's Secret holds the API server's EncryptionConfiguration.
const KeyEncryption = "encryption.yaml"

const secretboxKeySize = 32

var encryptionKind = metav1.TypeMeta{APIVersion: apiserverv1.SchemeGroupVersion.String(), Kind: "EncryptionConfiguration"}

// EncryptionKey encrypts the tenant's Secrets in its datastore.
func EncryptionKey(data pipeline.Witness[tenant]) pipeline.Resource[tenant, pipeline.Secret] {
	return &pipeline.Root[tenant, pipeline.Secret]{
		Base:    pipeline.Named(v1alpha1.ResourceEncryptionKey),
		Witness: usedBy(data),
		Generate: func(*pass) (pipeline.Data, error) {
			key := apiserverv1.Key{Name: utilities.RandomHex(4), Secret: base64.StdEncoding.EncodeToString(utilities.RandomBytes(secretboxKeySize))}
			encoded, err := yaml.Marshal(apiserverv1.EncryptionConfiguration{
				TypeMeta: encryptionKind,
				Resources: []apiserverv1.ResourceConfiguration{{
					Resources: []string{"secrets"},
					Providers: []apiserverv1.ProviderConfiguration{
						{Secretbox: &apiserverv1.SecretboxConfiguration{Keys: []apiserverv1.Key{key}}},
						// Adopted data may hold Secrets that were never encrypted.
						{Identity: &apiserverv1.IdentityConfiguration{}},
					},
				}},
			})
			return pipeline.Data{KeyEncryption: encoded}, err
		},
		Open: func(_ *pass, secret pipeline.Secret) (pipeline.Opened[pipeline.Secret], error) {
			return openEncryptionKey(secret)
		},
	}
}

// openEncryptionKey never quotes what it can't read, which may be a key.
func openEncryptionKey(secret pipeline.Secret) (opened pipeline.Opened[pipeline.Secret], _ error) {
	encoded := kubeadm.WithoutBOM(secret.Data[KeyEncryption])
	var configuration apiserverv1.EncryptionConfiguration
	if yaml.UnmarshalStrict(encoded, &configuration) != nil || configuration.TypeMeta != encryptionKind {
		return opened, fmt.Errorf("%s is not an EncryptionConfiguration of %s", KeyEncryption, encryptionKind.APIVersion)
	}
	if len(configuration.Resources) != 1 || len(configuration.Resources[0].Providers) == 0 {
		return opened, errors.New("it must list one group of resources, with its providers")
	}
	box := configuration.Resources[0].Providers[0].Secretbox
	if box == nil || len(box.Keys) == 0 {
		return opened, errors.New("its first provider must be secretbox, with a key")
	}
	for _, key := range box.Keys {
		if raw, err := base64.StdEncoding.DecodeString(key.Secret); err != nil || len(raw) != secretboxKeySize || key.Name == "" {
			return opened, fmt.Errorf("each secretbox key needs a name, and %d bytes in base64", secretboxKeySize)
		}
	}
	opened.Public = []byte(box.Keys[0].Name)
	opened.Data = pipeline.Data{KeyEncryption: encoded}
	opened.Value = pipeline.Secret{Name: secret.Name, Data: opened.Data}
	return opened, nil
}
