package kubeadm

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	kubeadmapi "k8s.io/kubernetes/cmd/kubeadm/app/apis/kubeadm"
	"k8s.io/kubernetes/cmd/kubeadm/app/constants"
	"k8s.io/kubernetes/cmd/kubeadm/app/util/pkiutil"

	"tenon.dev/tenon/internal/utilities"
)

const (
	defaultAlgorithm = kubeadmapi.EncryptionAlgorithmECDSAP256
	// Backdate is how long before its issue a certificate becomes valid, for the sake of clocks that lag.
	Backdate = constants.CertificateBackdate
	// DefaultValidity is the usual lifetime of a certificate that is not a CA.
	DefaultValidity = constants.CertificateValidityPeriod
)

// Algorithm is a kind of key, by kubeadm's name for it. Empty is ECDSA-P256.
type Algorithm string

func (a Algorithm) orDefault() kubeadmapi.EncryptionAlgorithmType {
	return cmp.Or(kubeadmapi.EncryptionAlgorithmType(a), defaultAlgorithm)
}

// PEM is a certificate and its key, as they are stored.
type PEM struct{ Certificate, Key []byte }

// Pair is a certificate and the key that belongs to it.
type Pair struct {
	Certificate *x509.Certificate
	Key         crypto.Signer
}

// CA signs certificates.
type CA struct {
	Pair
	// Bundle is every certificate that is trusted in this CA's place, in PEM.
	Bundle []byte
	// Chain follows each certificate that it issues, in PEM.
	Chain []byte
	// Algorithm is that of the keys that it issues certificates for.
	Algorithm Algorithm
}

// Parse reads the first certificate, and a key in PKCS #1, PKCS #8 or SEC 1.
func (p PEM) Parse() (Pair, error) {
	certificates, err := ParseCertificates(p.Certificate)
	if err != nil {
		return Pair{}, err
	}
	key, err := ParseKey(p.Key)
	if err != nil {
		return Pair{}, err
	}
	if !IsPublicKeyOf(key, certificates[0].PublicKey) {
		return Pair{}, errors.New("the key does not belong to the certificate")
	}
	return Pair{certificates[0], key}, nil
}

// ParseCA is Parse for a CA that must be able to sign now.
func (p PEM) ParseCA(now time.Time) (Pair, error) {
	pair, err := p.Parse()
	if err != nil {
		return Pair{}, err
	}
	switch certificate := pair.Certificate; {
	case !certificate.IsCA, certificate.KeyUsage != 0 && certificate.KeyUsage&x509.KeyUsageCertSign == 0:
		return Pair{}, errors.New("the certificate is not that of a CA")
	case now.Before(certificate.NotBefore):
		return Pair{}, fmt.Errorf("the certificate is not valid until %s, which is ahead of the operator's clock", certificate.NotBefore.Format(time.RFC3339))
	case !now.Before(certificate.NotAfter):
		return Pair{}, fmt.Errorf("the certificate expired at %s", certificate.NotAfter.Format(time.RFC3339))
	}
	return pair, nil
}

// ParseCertificates reads at least one certificate.
func ParseCertificates(encoded []byte) ([]*x509.Certificate, error) {
	certificates, err := certutil.ParseCertsPEM(encoded)
	if err != nil {
		return nil, errors.New("there is no valid certificate in PEM")
	}
	return certificates, nil
}

// ParseKey reads a private key.
func ParseKey(encoded []byte) (crypto.Signer, error) {
	key, _ := keyutil.ParsePrivateKeyPEM(encoded) // Its one error says less than ours.
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, errors.New("there is no valid, unencrypted private key in PEM")
	}
	return signer, nil
}

// IsPublicKeyOf reports whether public belongs to key.
func IsPublicKeyOf(key crypto.Signer, public crypto.PublicKey) bool {
	own, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	return ok && own.Equal(public)
}

// WithoutBOM drops the mark that some editors put first, and that hides the first PEM block from Kubernetes.
func WithoutBOM(encoded []byte) []byte { return bytes.TrimPrefix(encoded, []byte("\ufeff")) }

// EncodeCertificates writes PEM, or nil for no certificate.
func EncodeCertificates(certificates ...*x509.Certificate) (encoded []byte) {
	for _, certificate := range certificates {
		encoded = append(encoded, pkiutil.EncodeCertPEM(certificate)...)
	}
	return encoded
}

// JoinPEM puts one file after another, whether or not the first ends its last line.
func JoinPEM(first, second []byte) []byte {
	return slices.Concat(bytes.TrimRight(first, "\r\n"), []byte("\n"), second)
}

// EncodePublicKey writes a key's public half as PEM.
func EncodePublicKey(key crypto.Signer) ([]byte, error) {
	return pkiutil.EncodePublicKeyPEM(key.Public())
}

// CAProfile describes a CA. Only the name is required.
type CAProfile struct {
	CommonName string
	Validity   time.Duration
	Algorithm  Algorithm
}

// NewCA makes a CA with a subject of its own, so that a verifier can tell it from every other.
func NewCA(profile CAProfile, now time.Time) (PEM, error) {
	return encode(pkiutil.NewCertificateAuthority(&pkiutil.CertConfig{
		Config: certutil.Config{
			CommonName:   profile.CommonName,
			Organization: []string{"tenon-" + utilities.RandomHex(8)},
			NotBefore:    now.Add(-Backdate),
		},
		NotAfter:            now.Add(cmp.Or(profile.Validity, constants.CACertificateValidityPeriod)),
		EncryptionAlgorithm: profile.Algorithm.orDefault(),
	}))
}

// Issue makes a key and signs a certificate for it. kubeadm would count its validity from the start of the process.
func (ca CA) Issue(profile Profile, now time.Time) (PEM, error) {
	config := pkiutil.CertConfig{Config: profile.Config, NotAfter: now.Add(profile.Validity), EncryptionAlgorithm: ca.Algorithm.orDefault()}
	config.NotBefore = now.Add(-Backdate)
	issued, err := encode(pkiutil.NewCertAndKey(ca.Certificate, ca.Key, &config))
	issued.Certificate = append(issued.Certificate, ca.Chain...)
	return issued, err
}

// Signed reports whether a certificate verifies under this CA.
func (ca CA) Signed(certificate *x509.Certificate) bool {
	return bytes.Equal(certificate.RawIssuer, ca.Certificate.RawSubject) && certificate.CheckSignatureFrom(ca.Certificate) == nil
}

// NewServiceAccountKey makes an RSA-2048 key, the one kind that every OIDC consumer accepts.
func NewServiceAccountKey() ([]byte, error) {
	key, err := pkiutil.GeneratePrivateKey(kubeadmapi.EncryptionAlgorithmRSA2048)
	if err != nil {
		return nil, err
	}
	return keyutil.MarshalPrivateKeyToPEM(key)
}

func encode(certificate *x509.Certificate, key crypto.Signer, err error) (PEM, error) {
	if err != nil {
		return PEM{}, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return PEM{EncodeCertificates(certificate), encoded}, err
}
