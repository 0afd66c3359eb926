package charttest

import (
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"tenon.dev/tenon/internal/testing/testenv"
)

// The login that a Registry asks for.
const (
	Username = "reader"
	Password = "open-sesame"
)

// Registry is an OCI registry that serves HTTPS with a CA of its own, and asks for a login.
type Registry struct {
	*httptest.Server
	// Requests counts what the registry has been asked.
	Requests atomic.Int64
	ca       []byte
}

// StartRegistry serves on one of this machine's IP addresses until the spec ends.
func StartRegistry(ip string) *Registry {
	GinkgoHelper()
	r, store := &Registry{}, registry.New(registry.Logger(log.New(GinkgoWriter, "registry: ", 0)))
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Requests.Add(1)
		if username, password, _ := request.BasicAuth(); username != Username || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			http.Error(w, "a page that only the operator can reach", http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, request)
	}))
	Expect(r.Listener.Close()).To(Succeed())
	r.Listener = testenv.Must((&net.ListenConfig{}).Listen(GinkgoT().Context(), "tcp", net.JoinHostPort(ip, "0")))
	certificate, key, err := cert.GenerateSelfSignedCertKey(ip, nil, nil)
	Expect(err).NotTo(HaveOccurred())
	r.ca, r.TLS = certificate, &tls.Config{Certificates: []tls.Certificate{testenv.Must(tls.X509KeyPair(certificate, key))}}
	r.Config.ErrorLog = log.New(GinkgoWriter, "registry: ", 0)
	r.StartTLS()
	DeferCleanup(r.Close)
	return r
}

// Chart returns the address of the chart "shop".
func (r *Registry) Chart() string { return "oci://" + r.Listener.Addr().String() + "/charts/shop" }

// PullSecret returns the data of a Secret with the registry's login and its CA.
func (r *Registry) PullSecret() map[string][]byte {
	login := fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, r.Listener.Addr(), Username, Password)
	return map[string][]byte{corev1.DockerConfigJsonKey: login, "ca.crt": r.ca}
}

// Push stores an archive as a version of the chart "shop", in the layout that `helm push` uses.
func (r *Registry) Push(version string, archive []byte) {
	GinkgoHelper()
	r.PushLayer(version, static.NewLayer(archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
}

// PushLayer is like Push, for any content.
func (r *Registry) PushLayer(version string, layer v1.Layer) {
	GinkgoHelper()
	artifact := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), "application/vnd.cncf.helm.config.v1+json")
	tag := testenv.Must(name.NewTag(strings.TrimPrefix(r.Chart(), "oci://") + ":" + strings.ReplaceAll(version, "+", "_")))
	Expect(remote.Write(tag, testenv.Must(mutate.AppendLayers(artifact, layer)),
		remote.WithTransport(r.Client().Transport), remote.WithAuth(&authn.Basic{Username: Username, Password: Password}))).To(Succeed())
}
