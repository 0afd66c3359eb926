package storageproxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"
)

// The paths on which the proxy relays the kubelet's probes of the API server.
const (
	StartupPath   = "/livez"
	ReadinessPath = "/readyz"
)

const (
	// probePatience is how long the relay goes on asking an API server that has failed a health check.
	probePatience = time.Second
	// probePoll is short, because it adds to the time that every tenant takes to start.
	probePoll = 25 * time.Millisecond
)

// probeRelay answers the kubelet's probes over plain HTTP, with the result of the API server's own health check.
//
// It keeps one connection to the API server, where the kubelet would make a TLS handshake for each probe. It also repeats
// a failed check by itself. So the kubelet can probe less often, and it learns at once when a starting API server is ready.
type probeRelay struct {
	apiServer string
	// query names the API server's checks to leave out.
	query  string
	client *http.Client
}

// bootstrapHooks create the default roles and priority classes. Each sleeps for a second before it looks whether any is missing.
// A pod normally waits for them, because a new configuration may make them fail, and the old pods must then stay.
var bootstrapHooks = []string{"poststarthook/rbac/bootstrap-roles", "poststarthook/scheduling/bootstrap-system-priority-classes"}

func newProbeRelay(config Config) http.Handler {
	// A start doesn't wait for the datastore. Readiness has the check etcd-readiness, which sends the same request as the check etcd.
	excluded := []string{"etcd"}
	if stopped, _ := os.ReadFile(config.StoppedFile); string(stopped) == "true" { // Without the file, the pod waits for the hooks.
		excluded = append(excluded, bootstrapHooks...)
	}
	// The kubelet doesn't verify the certificate either. The request stays inside the pod, and carries no credential.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	relay := probeRelay{
		apiServer: "https://" + config.APIServerAddress,
		query:     url.Values{"exclude": excluded}.Encode(),
		client:    &http.Client{Transport: transport},
	}
	paths := http.NewServeMux()
	paths.Handle("GET "+StartupPath, relay)
	paths.Handle("GET "+ReadinessPath, relay)
	return paths
}

// ServeHTTP implements http.Handler.
func (r probeRelay) ServeHTTP(response http.ResponseWriter, probe *http.Request) {
	err := r.check(probe.Context(), probe.URL.Path)
	for deadline := time.Now().Add(probePatience); err != nil && time.Now().Before(deadline) && sleep(probe.Context(), probePoll); {
		err = r.check(probe.Context(), probe.URL.Path)
	}
	if err != nil {
		http.Error(response, err.Error(), http.StatusServiceUnavailable)
	}
}

func (r probeRelay) check(ctx context.Context, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.apiServer+path+"?"+r.query, nil)
	if err != nil {
		return err
	}
	answer, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = answer.Body.Close() }()
	checks, err := io.ReadAll(io.LimitReader(answer.Body, 16<<10))
	if answer.StatusCode != http.StatusOK {
		return cmp.Or(err, fmt.Errorf("the API server answered %s:\n%s", answer.Status, checks))
	}
	return err
}
