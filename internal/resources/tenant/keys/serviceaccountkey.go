package keys

import (
	"crypto"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/keyutil"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
)

// The keys of the service-account key's Secret.
const (
	// KeySigning holds the private key that signs tokens.
	KeySigning = "sa.key"
	// KeyVerifying holds every public key whose tokens are accepted.
	KeyVerifying = "sa.pub"
	// keyNext holds the new private key during a rotation's step Trust, when it doesn't sign yet.
	keyNext = "next.key"
)

// ServiceAccountKey returns the handler of the key that signs the tenant's service-account tokens.
func ServiceAccountKey(dataWasUsed secrets.UseEvidence[tenant], stock *Stock) SecretHandler {
	return &secrets.Root[tenant, secrets.Secret]{
		Base:        pipeline.Named(v1alpha1.ResourceServiceAccountKey),
		UseEvidence: useEvidence(dataWasUsed),
		Steps:       serviceAccountSteps{},
		Generate: func(*pass) (secrets.Data, error) {
			key, err := stock.Take()
			return secrets.Data{KeySigning: key}, err
		},
		Open: func(_ *pass, secret secrets.Secret) (secrets.Opened[secrets.Secret], error) {
			return openServiceAccountKey(secret)
		},
	}
}

// openServiceAccountKey validates the Secret. If the Secret has only the private key, it adds the public key.
func openServiceAccountKey(secret secrets.Secret) (opened secrets.Opened[secrets.Secret], _ error) {
	signing := kubeadm.WithoutBOM(secret.Data[KeySigning])
	key, err := kubeadm.ParseKey(signing)
	if err != nil {
		return opened, fmt.Errorf("reading %s: %w", KeySigning, err)
	}
	public, err := kubeadm.EncodePublicKey(key)
	if err != nil {
		return opened, err
	}
	verifying := public
	if stored, present := secret.Data[KeyVerifying]; present {
		verifying = kubeadm.WithoutBOM(stored)
	}
	if !containsPublicKey(verifying, key) {
		return opened, fmt.Errorf("%s does not hold the public half of %s", KeyVerifying, KeySigning)
	}
	secret.Data = secrets.Data{KeySigning: signing, KeyVerifying: verifying}
	return secrets.Opened[secrets.Secret]{Value: secret, Data: secret.Data, Public: public}, nil
}

// containsPublicKey reports whether a list of public keys in PEM has the one that belongs to a private key.
func containsPublicKey(publicKeys []byte, private crypto.Signer) bool {
	parsed, err := keyutil.ParsePublicKeysPEM(publicKeys)
	return err == nil && slices.ContainsFunc(parsed, func(public any) bool { return kubeadm.IsPublicKeyOf(private, public) })
}

// serviceAccountSteps rotate the service-account key.
type serviceAccountSteps struct{ secrets.NoHandover }

// Trust stores the new private key, and adds its public key to those that are accepted.
func (serviceAccountSteps) Trust(current, fresh secrets.Data, _ time.Time) (secrets.Data, error) {
	public, err := publicKeyOf(fresh[KeySigning])
	return secrets.Data{keyNext: fresh[KeySigning], KeyVerifying: kubeadm.JoinPEM(current[KeyVerifying], public)}, err
}

// Issue makes the new key the one that signs, and erases the old private key.
func (serviceAccountSteps) Issue(current secrets.Data, _ time.Time) (secrets.Data, error) {
	next, err := kubeadm.ParseKey(current[keyNext])
	if err != nil || !containsPublicKey(current[KeyVerifying], next) {
		return nil, fmt.Errorf("%s must be a private key whose public half is in %s", keyNext, KeyVerifying)
	}
	return secrets.Data{KeySigning: current[keyNext], keyNext: nil}, nil
}

// Retire removes every public key but that of the key that signs.
func (s serviceAccountSteps) Retire(current secrets.Data) (secrets.Data, error) {
	return s.Replace(current, current)
}

// Replace implements secrets.Replacer.
func (serviceAccountSteps) Replace(_, fresh secrets.Data) (secrets.Data, error) {
	public, err := publicKeyOf(fresh[KeySigning])
	return secrets.Data{KeySigning: fresh[KeySigning], KeyVerifying: public, keyNext: nil}, err
}

func publicKeyOf(privatePEM []byte) ([]byte, error) {
	key, err := kubeadm.ParseKey(privatePEM)
	if err != nil {
		return nil, err
	}
	return kubeadm.EncodePublicKey(key)
}
