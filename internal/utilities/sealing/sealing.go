// Package sealing encrypts a credential for one recipient, with HPKE. The result can then pass through an object that others may read.
package sealing

import (
	"crypto/ecdh"
	"crypto/hpke"
	"encoding/base64"

	"tenon.dev/tenon/api/v1alpha1"
)

// Purpose names what is sealed, and the version of its format. What was sealed for one purpose doesn't open for another.
type Purpose string

// PublicKeyOf returns the public half of an X25519 key, as Tenon's objects hold it.
func PublicKeyOf(key *ecdh.PrivateKey) v1alpha1.PublicKey {
	return v1alpha1.PublicKey(base64.StdEncoding.EncodeToString(key.PublicKey().Bytes()))
}

// Seal encrypts a plaintext, so that only the holder of the key's private half can read it.
func Seal(key v1alpha1.PublicKey, purpose Purpose, plaintext []byte) ([]byte, error) {
	rawKey, err := base64.StdEncoding.DecodeString(string(key))
	if err != nil {
		return nil, err
	}
	recipient, err := hpke.DHKEM(ecdh.X25519()).NewPublicKey(rawKey)
	if err != nil {
		return nil, err
	}
	return hpke.Seal(recipient, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(purpose), plaintext)
}

// Open is the reverse of Seal.
func Open(key *ecdh.PrivateKey, purpose Purpose, sealed []byte) ([]byte, error) {
	recipient, err := hpke.NewDHKEMPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return hpke.Open(recipient, hpke.HKDFSHA256(), hpke.ChaCha20Poly1305(), []byte(purpose), sealed)
}
