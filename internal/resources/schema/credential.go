package schema

import (
	"context"
	"errors"
	"maps"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/stores"
	"tenon.dev/tenon/internal/utilities"
)

// The keys of the Secret datastore-config.
const (
	keyDataStore = "dataStore"
	keySchema    = "schema"
	keyUsername  = "username"
	keyNonce     = "nonce"
	// keyGeneration is random. A new one makes a new login.
	keyGeneration = "generation"
)

// KeyCA is where the Secret datastore-certificate holds what verifies the datastore.
const KeyCA = pki.KeyCA

// Config keeps the tenant's half of its claim with its Secrets, where a backup finds it.
func Config(claim *pipeline.Handle[Claim]) pipeline.Resource[tenant, pipeline.Secret] {
	return &pipeline.Credential[tenant]{
		Base: pipeline.Named(v1alpha1.ResourceDataStoreConfig, claim),
		Describe: func(pass *pass) (pipeline.Recipe, error) {
			claimed := claim.Value()
			fixed := pipeline.Data{
				keyDataStore: []byte(pass.Owner.Spec.DataStore),
				keySchema:    []byte(claimed.Schema),
				keyUsername:  []byte(claimed.Username),
				keyNonce:     []byte(claimed.owner.Nonce),
			}
			keys := slices.Sorted(maps.Keys(fixed))
			return pipeline.Recipe{
				Keys:   append(keys, keyGeneration),
				Inputs: utilities.DataChecksum(fixed, keys...),
				Generate: func(context.Context) (pipeline.Data, error) {
					data := maps.Clone(fixed)
					data[keyGeneration] = []byte(utilities.RandomHex(8))
					return data, nil
				},
			}, nil
		},
	}
}

// Certificate is the tenant's login. Each one that is issued has a new name.
func Certificate(store *pipeline.Handle[stores.Access], claim *pipeline.Handle[Claim], config *pipeline.Handle[pipeline.Secret]) pipeline.Resource[tenant, pipeline.Secret] {
	return &pipeline.Credential[tenant]{
		Base: pipeline.Named(v1alpha1.ResourceDataStoreCertificate, store, claim, config),
		Describe: func(pass *pass) (pipeline.Recipe, error) {
			signer, username, validity := store.Value().Signer, claim.Value().Username, pass.Owner.Validity()
			signer.Algorithm = kubeadm.Algorithm(pass.Owner.Spec.Certificates.KeyAlgorithm)
			return pipeline.Recipe{
				Keys:   []string{KeyCA, pki.TLSFiles.Certificate, pki.TLSFiles.Key},
				Inputs: utilities.Checksum(signer.Checksum(kubeadm.Client(validity, username)), string(signer.Bundle), string(config.Value().Data[keyGeneration])),
				Generate: func(context.Context) (pipeline.Data, error) {
					issued, err := signer.Issue(kubeadm.Client(validity, datastore.NewLogin(username)), pass.Now)
					return pipeline.Data{KeyCA: signer.Bundle, pki.TLSFiles.Certificate: issued.Certificate, pki.TLSFiles.Key: issued.Key}, err
				},
				Inspect: func(data pipeline.Data) (pipeline.Lifetime, error) {
					certificate, lifetime, err := pki.Inspect(signer, pki.TLSFiles.In(data), pass.Now)
					if err == nil && !datastore.IsLoginOf(username, certificate.Subject.CommonName) {
						return lifetime, errors.New("the certificate is another user's")
					}
					return lifetime, err
				},
			}, nil
		},
	}
}
