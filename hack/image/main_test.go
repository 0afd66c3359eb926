package main

import (
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/supervisor"
	"tenon.dev/tenon/internal/testing/imagetest"
)

func compileStub(_ context.Context, pkg, arch, output string) error {
	return imagetest.WriteProgram(output, pkg+" built for "+arch)
}

// serveRegistry starts a registry that anyone may read, and only user:secret may write.
func serveRegistry(t *testing.T) (host string) {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if reading := r.Method == http.MethodGet && r.URL.Path != "/v2/"; !reading && user+":"+password != "user:secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func useDockerConfig(t *testing.T, config string) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	NewWithT(t).Expect(os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600)).To(Succeed())
}

func TestPushesEveryArchitectureWithDockersCredentials(t *testing.T) {
	g := NewWithT(t)
	host := serveRegistry(t)
	useDockerConfig(t, `{"auths": {"`+host+`": {"username": "user", "password": "secret"}}}`)

	o := options{image: host + "/tenon:v1", out: filepath.Join(t.TempDir(), "new", "image.tar"), push: true}
	g.Expect(o.run(t.Context(), compileStub)).To(Succeed())
	g.Expect(o.out).To(BeARegularFile())

	tag, err := name.NewTag(o.image)
	g.Expect(err).NotTo(HaveOccurred())
	for _, arch := range []string{"amd64", "arm64"} {
		img, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(io.ReadAll(mutate.Extract(img))).To(And(
			ContainSubstring("tenon.dev/tenon built for "+arch),
			ContainSubstring("tenon.dev/tenon/cmd/tenon-supervisor built for "+arch),
			ContainSubstring(strings.TrimPrefix(supervisor.PathInImage, "/")),
			ContainSubstring("tenon.dev/tenon/cmd/tenon-storage-proxy built for "+arch),
			ContainSubstring(strings.TrimPrefix(storageproxy.PathInImage, "/")),
		))
	}
}

func TestRefusedPushSaysHowToLogIn(t *testing.T) {
	host := serveRegistry(t)
	useDockerConfig(t, `{}`)
	o := options{image: host + "/tenon:v1", out: filepath.Join(t.TempDir(), "image.tar"), push: true}
	NewWithT(t).Expect(o.run(t.Context(), compileStub)).To(MatchError(ContainSubstring("docker login " + host)))
}

func TestBadNameIsRefusedBeforeCompiling(t *testing.T) {
	err := options{image: "Not A Name"}.run(t.Context(), func(context.Context, string, string, string) error {
		return errors.New("compiled")
	})
	NewWithT(t).Expect(err).To(MatchError(HavePrefix(`--image "Not A Name"`)))
}
