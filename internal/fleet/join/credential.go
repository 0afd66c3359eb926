package join

import (
	"crypto/ecdh"
	"encoding/json"
	"errors"
	"fmt"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/sealing"
)

// Credential is what the hub issues to an agent: a login for the hub, and the agent's place there.
type Credential struct {
	Version int         `json:"version"`
	Login   fleet.Login `json:"login"`
	// ID is the ID of the login's Token.
	ID          string `json:"id"`
	ClusterName string `json:"clusterName"`
	// Namespace is the namespace on the hub that only this agent uses.
	Namespace string `json:"namespace"`
}

const purpose sealing.Purpose = "tenon.dev/agent-credential/v1"

// Fingerprint returns a short name for a key. The API accepts only one encoding of each key, so a key has only one fingerprint.
func Fingerprint(key v1alpha1.PublicKey) string { return utilities.Checksum(key)[:32] }

// Seal encrypts the credential, so that only the agent with this key can read it.
func (c Credential) Seal(agentKey v1alpha1.PublicKey) ([]byte, error) {
	c.Version = fleet.FormatVersion
	plaintext, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return sealing.Seal(agentKey, purpose, plaintext)
}

// Unseal decrypts and validates a credential that was sealed for the agent's key.
func Unseal(sealed []byte, key *ecdh.PrivateKey) (credential Credential, _ error) {
	plaintext, err := sealing.Open(key, purpose, sealed)
	if err != nil {
		return credential, fmt.Errorf("opening the hub's credential: %w", err)
	}
	if err := json.Unmarshal(plaintext, &credential); err != nil || credential.Version != fleet.FormatVersion {
		return credential, errors.New("the hub's credential is in a newer format: upgrade the agent")
	}
	if err := credential.Login.Validate(); err != nil {
		return credential, fmt.Errorf("the hub's credential %w", err)
	}
	return credential, nil
}

// CheckKey returns a Finding if no credential can be sealed for the key.
func CheckKey(key v1alpha1.PublicKey) error {
	if _, err := (Credential{}).Seal(key); err != nil {
		return fleet.NewFinding(fleet.BootstrapSecretError, "spec.publicKey holds no usable X25519 key")
	}
	return nil
}
