package join

import (
	"bytes"
	"crypto/ecdh"
	"encoding/base64"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/testing/mangle"
	"tenon.dev/tenon/internal/utilities/sealing"
)

func newAgentKey(g Gomega, fill byte) *ecdh.PrivateKey {
	key, err := ecdh.X25519().NewPrivateKey(bytes.Repeat([]byte{fill}, 32))
	g.Expect(err).NotTo(HaveOccurred())
	return key
}

var edgeCredential = Credential{
	Version:     1,
	Login:       fleet.Login{Server: "https://hub.example.com", Token: "hunter2"},
	ID:          "id",
	ClusterName: "edge",
	Namespace:   "agent-edge",
}

func TestOnlyTheAgentOpensItsCredential(t *testing.T) {
	g := NewWithT(t)
	key, otherKey := newAgentKey(g, 1), newAgentKey(g, 2)
	sealed, err := edgeCredential.Seal(sealing.PublicKeyOf(key))
	g.Expect(err).NotTo(HaveOccurred())

	g.Expect(string(sealed)).NotTo(ContainSubstring("hunter2"))
	g.Expect(Unseal(sealed, key)).To(Equal(edgeCredential))
	g.Expect(CheckKey(v1alpha1.PublicKey(strings.Repeat("A", 43) + "="))).To(MatchError(ContainSubstring("no usable X25519 key")))
	g.Expect(Unseal(sealed, otherKey)).Error().To(MatchError(HavePrefix("opening the hub's credential")))
}

// No change to a sealed credential goes unnoticed.
func FuzzUnseal(f *testing.F) {
	g := NewWithT(f)
	key := newAgentKey(g, 1)
	// Sealing is random, and the fuzzer's worker processes must all agree on the one valid ciphertext.
	sealed, err := base64.StdEncoding.DecodeString(sealedEdgeCredential)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(Unseal(sealed, key)).To(Equal(edgeCredential))
	for damaged := range mangle.Variants(sealed, 200) {
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, damaged []byte) {
		if !bytes.Equal(damaged, sealed) {
			NewWithT(t).Expect(Unseal(damaged, key)).Error().To(MatchError(HavePrefix("opening the hub's credential")))
		}
	})
}

// sealedEdgeCredential is edgeCredential, sealed for newAgentKey(1).
const sealedEdgeCredential = `
1MCsR/AQmaR0LhYshEhAhwTAOkkPYcurj+m06/HXojYuTwDBUwcuGu05jBYWnKPTQ8Q3JuPZZVK2fK4RPwe36/InGVX1frwiO+HC
fTtDdeIhBMeOZi158uNXKXrvm+6xqo0oLSa/mO505R73bfENkUFVnG/UWMkbc4e6ehqAvRCkB/8BJXUC3Hcf3Wo1b9q0T2RPjKcP
I5nkA/C/ffl06CLxtddoqxYIlnufOJp3ft3KI0ll`
