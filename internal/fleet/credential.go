package fleet

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Credential is an agent's login on the hub.
type Credential struct {
	Version int   `json:"version"`
	Login   Login `json:"login"`
	// ID is the token's.
	ID          string `json:"id"`
	ClusterName string `json:"clusterName"`
	// Namespace is the one on the hub that is this agent's alone.
	Namespace string `json:"namespace"`
}

// protocolVersion is in every message between the hub and an agent, and in what the agent stores.
const protocolVersion = 1

const sealingContext = "tenon.dev/agent-credential/v1"

// PublicKeyOf is an agent's identity.
func PublicKeyOf(key *ecdh.PrivateKey) v1alpha1.PublicKey {
	return v1alpha1.PublicKey(base64.StdEncoding.EncodeToString(key.PublicKey().Bytes()))
}

// Fingerprint names a key. The API admits only one spelling of each.
func Fingerprint(key v1alpha1.PublicKey) string { return utilities.Checksum(key)[:32] }

// Seal encrypts the credential to an agent's key, with HPKE.
func (c Credential) Seal(to v1alpha1.PublicKey) ([]byte, error) {
	raw, err := base64.StdEncoding.DecodeString(string(to))
	if err != nil {
		return nil, err
	}
	recipient, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(raw)
	if err != nil {
		return nil, err
	}
	c.Version = protocolVersion
	plain, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(recipient, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(sealingContext), plain)
}

// Unseal is the reverse.
func Unseal(sealed []byte, key *ecdh.PrivateKey) (c Credential, _ error) {
	recipient, err := hpke.NewDHKEMPrivateKey(key)
	if err != nil {
		return c, err
	}
	plain, err := hpke.Open(recipient, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(sealingContext), sealed)
	if err != nil {
		return c, fmt.Errorf("opening the hub's credential: %w", err)
	}
	if err := json.Unmarshal(plain, &c); err != nil || c.Version != protocolVersion {
		return c, errors.New("the hub's credential is in a later format: upgrade the agent")
	}
	if err := c.Login.check(); err != nil {
		return c, fmt.Errorf("the hub's credential %w", err)
	}
	return c, nil
}

// CheckKey fails for one that nothing can be sealed to.
func CheckKey(key v1alpha1.PublicKey) error {
	if _, err := (Credential{}).Seal(key); err != nil {
		return Found(BootstrapSecretError, "spec.publicKey is no usable X25519 key")
	}
	return nil
}
