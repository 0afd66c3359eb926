package chart

import (
	"bytes"
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/internal/testing/charttest"
	"tenon.dev/tenon/internal/testing/testenv"
)

var _ = Describe("Pull", Ordered, ContinueOnFailure, func() {
	const login = corev1.DockerConfigJsonKey
	var (
		registry *charttest.Registry
		archive  []byte
		source   Source
	)
	BeforeAll(func() {
		registry, archive = charttest.StartRegistry("127.0.0.1"), charttest.Shop().Archive("1.0.0+build")
		registry.Push("1.0.0+build", archive)
		registry.Push("large", make([]byte, MaxArchiveBytes+1))
		registry.PushLayer("image", static.NewLayer(archive, types.OCILayer))
	})
	BeforeEach(func() {
		source = Source{Address: registry.Chart(), Version: "1.0.0+build", PullSecret: registry.PullSecret()}
		source.Network.Dial = new(testenv.Network).Dial
	})

	It("returns the archive, also with a Secret that was saved with a byte order mark and CRLF", func(ctx context.Context) {
		Expect(source.Pull(ctx)).To(Equal(archive))
		for key, text := range source.PullSecret {
			source.PullSecret[key] = append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
		}
		Expect(source.Pull(ctx)).To(Equal(archive))
	})

	DescribeTable("names the cause, and quotes no answer and no password", func(ctx context.Context, mistake func(), cause string) {
		mistake()
		Expect(source.Pull(ctx)).Error().To(MatchError(And(
			ContainSubstring(cause),
			Not(ContainSubstring("only the operator")),
			Not(ContainSubstring(charttest.Password)),
		)))
	},
		Entry("an unknown version", func() { source.Version = "2.0.0" }, "no such version"),
		Entry("a tag in the address", func() { source.Address += ":1.0.0" }, "without a tag"),
		Entry("an image", func() { source.Version = "image" }, "not a Helm chart"),
		Entry("a large chart", func() { source.Version = "large" }, "larger than 1000 KiB"),
		Entry("no login", func() { delete(source.PullSecret, login) }, "refused access"),
		Entry("no CA", func() { delete(source.PullSecret, "ca.crt") }, "unknown authority"),
		Entry("a CA that is none", func() { source.PullSecret["ca.crt"] = []byte("junk") }, "holds no certificate"),
		Entry("a Secret with other keys", func() { source.PullSecret = map[string][]byte{"password": nil} }, "neither the key"),
		Entry("a login that is cut short", func() { source.PullSecret[login] = source.PullSecret[login][:80] },
			"not a Docker configuration"),
		Entry("another registry's login", func() { source.PullSecret[login] = []byte(`{"auths": {"example.com": {}}}`) },
			"has no login for"),
	)

	It("doesn't quote the page to which a registry sends it for a token", func(ctx context.Context) {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path != "/page" {
				w.Header().Set("WWW-Authenticate", `Bearer realm="https://example.com:8443/page"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
			_, _ = w.Write([]byte(`{"confidential": true}`))
		}))
		DeferCleanup(server.Close)
		network := &testenv.Network{}
		network.Route("example.com:8443", server.Listener.Addr().String())
		ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
		source = Source{Address: "oci://example.com:8443/shop", Version: "1", PullSecret: map[string][]byte{"ca.crt": ca}}
		source.Network.Dial = network.Dial
		Expect(source.Pull(ctx)).Error().To(MatchError("the server's answer is damaged, or is not that of an OCI registry"))
	})

	It("sends nothing to a registry without TLS", func(ctx context.Context) {
		var requests atomic.Int64
		plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(plain.Close)
		source.Address, source.PullSecret = "oci://"+plain.Listener.Addr().String()+"/charts/shop", nil
		Expect(source.Pull(ctx)).Error().To(MatchError(ContainSubstring("HTTP response to HTTPS client")))
		Expect(requests.Load()).To(BeZero())
	})
})
