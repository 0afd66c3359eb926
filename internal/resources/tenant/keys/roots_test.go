package keys

import (
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/testing/mangle"
)

func generate(g Gomega, root pipeline.Resource[tenant, secrets.Secret]) secrets.Data {
	data, err := root.(*secrets.Root[tenant, secrets.Secret]).Generate(nil)
	g.Expect(err).NotTo(HaveOccurred())
	return data
}

func TestDamagedEncryptionKeyIsNeverQuoted(t *testing.T) {
	g := NewWithT(t)
	intact := generate(g, EncryptionKey(nil))
	g.Expect(openEncryptionKey(secrets.Secret{Data: intact})).Error().NotTo(HaveOccurred())
	key := regexp.MustCompile(`secret: (.{16})`).FindSubmatch(intact[KeyEncryption])[1]

	var refused int
	for damaged := range mangle.Variants(intact[KeyEncryption], 1000) {
		if _, err := openEncryptionKey(secrets.Secret{Data: secrets.Data{KeyEncryption: damaged}}); err != nil {
			refused++
			g.Expect(err.Error()).NotTo(ContainSubstring(string(key)))
		}
	}
	g.Expect(refused).To(BeNumerically(">", 800))
}

func TestServiceAccountKeyMustVerifyItsOwnTokens(t *testing.T) {
	g := NewWithT(t)
	intact, err := openServiceAccountKey(secrets.Secret{Data: generate(g, ServiceAccountKey(nil, NewStock()))})
	g.Expect(err).NotTo(HaveOccurred())
	key, err := kubeadm.ParseKey(intact.Data[KeySigning])
	g.Expect(err).NotTo(HaveOccurred())

	for damaged := range mangle.Variants(intact.Data[KeyVerifying], 100) {
		data := secrets.Data{KeySigning: intact.Data[KeySigning], KeyVerifying: damaged}
		opened, err := openServiceAccountKey(secrets.Secret{Data: data})
		if err == nil {
			g.Expect(containsPublicKey(opened.Data[KeyVerifying], key)).To(BeTrue())
		} else {
			g.Expect(err).To(MatchError("sa.pub does not hold the public half of sa.key"))
		}
	}
}
