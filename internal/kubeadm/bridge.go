package kubeadm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"time"
)

// Bridge signs another CA's name and key, so that whoever trusts only this one verifies what the other issues.
// It returns nil if this CA's path length, or that of one of the bridges behind it, leaves no room.
func (p Pair) Bridge(to *x509.Certificate, behind []*x509.Certificate, now time.Time) (*x509.Certificate, error) {
	for below, bridge := range behind {
		if limit := pathLength(bridge); limit >= 0 && limit <= below {
			return nil, nil
		}
	}
	limit := pathLength(p.Certificate)
	if limit == 0 {
		return nil, nil
	}
	template := &x509.Certificate{
		RawSubject:            to.RawSubject,
		SubjectKeyId:          to.SubjectKeyId,
		AuthorityKeyId:        p.Certificate.SubjectKeyId,
		NotBefore:             now.Add(-Backdate),
		NotAfter:              p.Certificate.NotAfter,
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		// The limit is passed on, so that the next rotation knows of it.
		MaxPathLen:     max(limit-1, -1),
		MaxPathLenZero: limit == 1,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, p.Certificate, to.PublicKey, p.Key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(signed)
}

// pathLength is how many CAs may follow this one in a chain, or -1 for any number.
func pathLength(ca *x509.Certificate) int {
	if ca.MaxPathLen == 0 && !ca.MaxPathLenZero {
		return -1
	}
	return ca.MaxPathLen
}

// BridgesFrom returns the stored bridges as far as they lead back from a CA, unbroken and unexpired.
func BridgesFrom(ca *x509.Certificate, stored []byte, now time.Time) []*x509.Certificate {
	bridges, _ := ParseCertificates(stored) // There may be none.
	for i, bridge := range bridges {
		linked := i == 0 && bytes.Equal(bridge.RawSubjectPublicKeyInfo, ca.RawSubjectPublicKeyInfo) ||
			i > 0 && bridges[i-1].CheckSignatureFrom(bridge) == nil
		if !linked || !now.Before(bridge.NotAfter) {
			return bridges[:i]
		}
	}
	return bridges
}

// Fingerprint is the SHA-256 of a certificate, in hexadecimal.
func Fingerprint(certificate *x509.Certificate) string {
	sum := sha256.Sum256(certificate.Raw)
	return hex.EncodeToString(sum[:])
}

// Joint makes a CA that each of these has signed, so that what it issues verifies under any of them.
// It is for one certificate: its key is never to be stored.
func Joint(now time.Time, signers ...CA) (joint CA, _ error) {
	made, err := NewCA(CAProfile{CommonName: "joint"}, now)
	if err == nil {
		joint.Pair, err = made.Parse()
	}
	if err != nil {
		return joint, err
	}
	for _, signer := range signers {
		bridge, err := signer.Bridge(joint.Certificate, nil, now)
		if bridge == nil {
			return joint, cmp.Or(err, fmt.Errorf("the CA %s may sign no other CA", signer.Certificate.Subject.CommonName))
		}
		joint.Chain = append(joint.Chain, EncodeCertificates(bridge)...)
	}
	return joint, nil
}
