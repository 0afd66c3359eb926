// Package pki describes CAs, certificates and kubeconfigs to the engine, for owners of any kind.
package pki

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
)

// KeyBundle is where a CA's Secret holds every certificate that is trusted.
const KeyBundle = "bundle.crt"

// Files are the keys of a Secret that hold a certificate and its private key.
type Files struct{ Certificate, Key string }

// The usual places for a pair.
var (
	CAFiles  = Files{"ca.crt", "ca.key"}
	TLSFiles = Files{corev1.TLSCertKey, corev1.TLSPrivateKeyKey}
)

// In picks the pair from a Secret's data.
func (f Files) In(data pipeline.Data) kubeadm.PEM {
	return kubeadm.PEM{Certificate: kubeadm.WithoutBOM(data[f.Certificate]), Key: kubeadm.WithoutBOM(data[f.Key])}
}

// CA is a stored certificate authority.
type CA struct {
	kubeadm.CA
	Secret pipeline.Secret
}

// Authority keeps a CA, with its one signing pair in each of the given places.
func Authority[O pipeline.Owner](name, commonName string, witness pipeline.Witness[O], layout ...Files) *pipeline.Root[O, CA] {
	return &pipeline.Root[O, CA]{
		Base:    pipeline.Named(name),
		Witness: witness,
		Generate: func(pass *pipeline.Pass[O]) (pipeline.Data, error) {
			made, err := kubeadm.NewCA(commonName, pass.Now)
			return pipeline.Data{layout[0].Certificate: made.Certificate, layout[0].Key: made.Key}, err
		},
		Open: func(pass *pipeline.Pass[O], secret pipeline.Secret) (pipeline.Opened[CA], error) {
			return OpenAuthority(secret, pass.Now, layout...)
		},
	}
}

// OpenAuthority checks a CA's Secret and completes its layout. A pair under tls.crt and tls.key alone is enough.
// What is already there keeps its bytes, unless it must change: the first place holds exactly one certificate,
// which is all that Kubernetes' CSR signer takes, and where cert-manager puts the issuer instead.
func OpenAuthority(secret pipeline.Secret, now time.Time, layout ...Files) (pipeline.Opened[CA], error) {
	signer, source, err := findSigner(secret.Data, now, layout)
	if err != nil {
		return pipeline.Opened[CA]{}, err
	}
	data := pipeline.Data{}
	for _, files := range layout {
		stored := files.In(secret.Data)
		if len(stored.Key) == 0 {
			stored = source
		}
		data[files.Certificate], data[files.Key] = stored.Certificate, stored.Key
	}
	alone := kubeadm.EncodeCertificate(signer.Certificate)
	if bytes.Count(data[layout[0].Certificate], []byte("-----BEGIN")) > 1 {
		data[layout[0].Certificate] = alone
	}

	bundle, present := secret.Data[KeyBundle]
	if bundle = kubeadm.WithoutBOM(bundle); !present {
		bundle = alone
	}
	if trusted, _ := kubeadm.ParseCertificates(bundle); !slices.ContainsFunc(trusted, signer.Certificate.Equal) {
		return pipeline.Opened[CA]{}, fmt.Errorf("%s does not hold the signing certificate", KeyBundle)
	}
	data[KeyBundle] = bundle

	return pipeline.Opened[CA]{
		Value:    CA{kubeadm.CA{Pair: signer, Bundle: bundle}, pipeline.Secret{Name: secret.Name, Data: data}},
		Data:     data,
		Public:   signer.Certificate.Raw,
		NotAfter: signer.Certificate.NotAfter,
	}, nil
}

// findSigner returns the pair that every place with a key agrees on.
func findSigner(data pipeline.Data, now time.Time, layout []Files) (signer kubeadm.Pair, source kubeadm.PEM, _ error) {
	for _, files := range append(slices.Clip(layout), TLSFiles) {
		stored := files.In(data)
		if _, present := data[files.Key]; !present || bytes.Equal(stored.Key, source.Key) && bytes.Equal(stored.Certificate, source.Certificate) && signer.Key != nil {
			continue
		}
		pair, err := stored.ParseCA(now)
		switch {
		case err != nil:
			return signer, source, fmt.Errorf("in %s and %s, %w", files.Certificate, files.Key, err)
		case signer.Key == nil:
			signer, source = pair, stored
		case !signer.Certificate.Equal(pair.Certificate):
			return signer, source, errors.New("it holds two different CAs")
		}
	}
	if signer.Key == nil {
		return signer, source, fmt.Errorf("it has neither %s nor %s", layout[0].Key, TLSFiles.Key)
	}
	return signer, source, nil
}
