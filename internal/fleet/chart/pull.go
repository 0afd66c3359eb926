package chart

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/fleet"
)

const (
	// MaxArchiveBytes lets a chart's archive fit in a Secret.
	MaxArchiveBytes = 1000 << 10
	// MediaType marks the layer of an OCI artifact that holds a chart's archive.
	MediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

	keyCA = "ca.crt"
)

// Source is one version of a chart in a registry.
type Source struct {
	// Address begins with oci://.
	Address, Version string
	// PullSecret is the data of a Secret with the registry's login or its CA. It is nil if there is no such Secret.
	PullSecret map[string][]byte
	Network    fleet.Network
}

// Pull returns the chart's archive.
func (s Source) Pull(ctx context.Context) ([]byte, error) {
	// A tag can't hold the + of a version's build metadata, so Helm writes _ instead.
	tag := strings.TrimPrefix(s.Address, "oci://") + ":" + strings.ReplaceAll(s.Version, "+", "_")
	reference, err := name.NewTag(tag, name.StrictValidation)
	if err != nil {
		return nil, errors.New("the address must have the form oci://HOST/PATH, in lower case and without a tag")
	}
	login, roots, err := s.credentialsFor(reference.Registry)
	if err != nil {
		return nil, err
	}
	connections := &http.Transport{
		Proxy:           s.Network.Proxy,
		DialContext:     s.Network.Dial,
		TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
	}
	defer connections.CloseIdleConnections()
	archive, err := download(reference,
		remote.WithContext(ctx), remote.WithAuth(login), remote.WithTransport(registryTransport{connections}))
	if err != nil {
		return nil, explain(err)
	}
	return archive, nil
}

func download(reference name.Reference, options ...remote.Option) ([]byte, error) {
	artifact, err := remote.Get(reference, options...)
	if err != nil {
		return nil, err
	}
	var manifest v1.Manifest
	_ = json.Unmarshal(artifact.Manifest, &manifest) // What is not a manifest has no layer with a chart.
	i := slices.IndexFunc(manifest.Layers, func(layer v1.Descriptor) bool { return layer.MediaType == MediaType })
	if i < 0 {
		return nil, errNotAChart
	}
	if manifest.Layers[i].Size > MaxArchiveBytes {
		return nil, errTooLarge
	}
	layer, err := remote.Layer(reference.Context().Digest(manifest.Layers[i].Digest.String()), options...)
	if err != nil {
		return nil, err
	}
	content, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

var (
	errTooLarge  = fmt.Errorf("the chart's archive is larger than %d KiB", MaxArchiveBytes>>10)
	errNotAChart = errors.New("the registry has something at that address, but it is not a Helm chart")
)

// credentialsFor returns nil roots if the system's CAs are to be used.
func (s Source) credentialsFor(registry name.Registry) (login authn.Authenticator, roots *x509.CertPool, _ error) {
	dockerConfig, hasLogin := s.PullSecret[corev1.DockerConfigJsonKey]
	ca, hasCA := s.PullSecret[keyCA]
	if s.PullSecret != nil && !hasLogin && !hasCA {
		return nil, nil, fmt.Errorf("the pull Secret has neither the key %s nor the key %s", corev1.DockerConfigJsonKey, keyCA)
	}
	if hasCA {
		// A registry may send its clients on to a storage service that has a public certificate.
		system, _ := x509.SystemCertPool() // It is nil on a machine that has no CAs.
		roots = cmp.Or(system, x509.NewCertPool())
		if !roots.AppendCertsFromPEM(fleet.TrimBOM(ca)) {
			return nil, nil, fmt.Errorf("the pull Secret's key %s holds no certificate in PEM format", keyCA)
		}
	}
	if !hasLogin {
		return authn.Anonymous, roots, nil
	}
	var config struct {
		Auths map[string]authn.AuthConfig `json:"auths"`
	}
	if json.Unmarshal(fleet.TrimBOM(dockerConfig), &config) != nil {
		return nil, nil, fmt.Errorf("the pull Secret's key %s is not a Docker configuration in JSON", corev1.DockerConfigJsonKey)
	}
	for server, auth := range config.Auths {
		host, _, _ := strings.Cut(strings.TrimPrefix(server, "https://"), "/")
		if listed, err := name.NewRegistry(host); err == nil && listed.Name() == registry.Name() {
			return authn.FromConfig(auth), roots, nil
		}
	}
	return nil, nil, fmt.Errorf("the pull Secret has no login for %s", registry.Name())
}

// explain says what a failed request means for a Work. It passes on none of the library's own texts, which may quote an answer.
// The user who chose the address could then read, in status, a page that only the operator can reach.
func explain(err error) error {
	if errors.Is(err, errTooLarge) || errors.Is(err, errNotAChart) {
		return err
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the registry didn't answer in time")
	}
	if _, overLimit := errors.AsType[*http.MaxBytesError](err); overLimit {
		return errTooLarge
	}
	// The URL of a failed request may be that of a redirect, which holds a signature.
	if request, failed := errors.AsType[*url.Error](err); failed {
		return request.Err
	}
	refusal, refused := errors.AsType[*transport.Error](err)
	if !refused {
		return errors.New("the server's answer is damaged, or is not that of an OCI registry")
	}
	switch refusal.StatusCode {
	case http.StatusNotFound:
		return errors.New("the registry has no such chart, or no such version")
	case http.StatusUnauthorized, http.StatusForbidden:
		return errors.New("the registry refused access: check the address, and the login in spec.helm.pullSecretRef")
	}
	return fmt.Errorf("the registry answered with the status %d", refusal.StatusCode)
}

// registryTransport limits the size of each answer, and makes every request over HTTPS.
// For a registry with a private address, the library would otherwise also try plain HTTP, and send the login in the clear.
type registryTransport struct{ http.RoundTripper }

func (t registryTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme = "https"
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, MaxArchiveBytes)
	return response, nil
}
