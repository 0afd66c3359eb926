package storageproxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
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
	// usualStartTime is how long an API server takes to become ready, on a node that isn't overloaded.
	usualStartTime = 5 * time.Second
)

// probeRelay answers the kubelet's probes over plain HTTP, with the result of the API server's own health check.
//
// It repeats a failed check by itself. So the kubelet can probe less often, and it learns at once when a starting API server is ready.
type probeRelay struct {
	apiServer string
	client    *http.Client
	started   time.Time
}

func newProbeRelay(apiServerAddress string) http.Handler {
	// The kubelet doesn't verify the certificate either. The request stays inside the pod, and carries no credential.
	// Each check has a new connection, to show that the API server still accepts those. A resumed session makes that cheap.
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		InsecureSkipVerify: true,
		ClientSessionCache: tls.NewLRUClientSessionCache(1),
		CurvePreferences:   []tls.CurveID{tls.CurveP256},
	}}
	relay := probeRelay{
		apiServer: "https://" + apiServerAddress,
		client:    &http.Client{Transport: transport},
		started:   time.Now(),
	}
	paths := http.NewServeMux()
	paths.Handle("GET "+StartupPath, relay)
	paths.Handle("GET "+ReadinessPath, relay)
	return paths
}

// ServeHTTP implements http.Handler.
func (r probeRelay) ServeHTTP(response http.ResponseWriter, probe *http.Request) {
	ctx := probe.Context()
	err := r.check(ctx, probe.URL.Path)
	for deadline := time.Now().Add(probePatience); err != nil && time.Now().Before(deadline) && sleep(ctx, r.poll()); {
		err = r.check(ctx, probe.URL.Path)
	}
	if err != nil {
		http.Error(response, err.Error(), http.StatusServiceUnavailable)
	}
}

// poll is short at first, because it adds to the time that every tenant takes to start.
// A start that is slow is probably short of CPU, and so is polled less often.
func (r probeRelay) poll() time.Duration {
	if time.Since(r.started) < usualStartTime {
		return 25 * time.Millisecond
	}
	return probePatience / 2
}

func (r probeRelay) check(ctx context.Context, path string) error {
	// A start doesn't wait for the datastore. Readiness has the check etcd-readiness, which sends the same request as the check etcd.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.apiServer+path+"?exclude=etcd", nil)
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
