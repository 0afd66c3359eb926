package addons

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/utilities"
)

// pingTimeout is how long a tenant's API server has to answer the first request of a connection.
const pingTimeout = 3 * time.Second

// Dialer opens a network connection.
type Dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// Connection returns a client of a tenant's API. It connects on the first call, and returns the same result for the rest of the pass.
// So a pass that has nothing to do in a tenant sends it no request, and a tenant that never answers costs one timeout.
// The client must not be used by several goroutines at once.
type Connection func() (client.Client, error)

// Connector connects the operator to a tenant through the tenant's Service, with a new certificate from the tenant's CA.
// It never uses a stored kubeconfig, because anyone who can write the tenant's Secrets could point that at another server.
type Connector struct {
	Dial     Dialer
	Endpoint *pipeline.Handle[config.Endpoint]
	CA       *pipeline.Handle[pki.CA]
}

// Open returns a Connection that can be used until the pass ends. It doesn't connect yet.
func (c Connector) Open(ctx context.Context, pass *pass) Connection {
	return sync.OnceValues(func() (client.Client, error) {
		tenantAPI, err := c.target()
		if err != nil {
			return nil, err
		}
		// The handler that called Open may have returned by now, which cancels its context.
		return tenantAPI.connect(context.WithoutCancel(ctx), pass)
	})
}

// Visit connects to a tenant's API, calls a function with a client, and disconnects.
type Visit func(read func(client.Reader) error) error

// OutsidePass returns a Visit that still works after the pass has ended, for as long as the tenant keeps its address and its CA.
func (c Connector) OutsidePass() (Visit, error) {
	tenantAPI, err := c.target()
	return tenantAPI.visit, err
}

// target is all that it takes to connect to a tenant.
type target struct {
	dial      Dialer
	serverURL string
	ca        kubeadm.CA
}

func (c Connector) target() (target, error) {
	endpoint, err := c.Endpoint.Get()
	if err != nil {
		return target{}, err
	}
	ca, err := c.CA.Get()
	return target{dial: c.Dial, serverURL: endpoint.Service().URL(), ca: ca.CA}, err
}

// connect returns a client that can be used until the pass ends.
func (t target) connect(ctx context.Context, pass *pass) (client.Client, error) {
	transport, err := t.newTransport()
	if err != nil {
		return nil, err
	}
	pass.Defer(transport.CloseIdleConnections)
	httpClient := newHTTPClient(transport)
	if err := ping(ctx, httpClient, t.serverURL); err != nil {
		return nil, pipeline.Wait("APIUnreachable", "the API server does not answer through Service %s: %v", pass.Owner.Name, err)
	}
	return newClient(t.serverURL, httpClient)
}

func (t target) visit(read func(client.Reader) error) error {
	transport, err := t.newTransport()
	if err != nil {
		return err
	}
	defer transport.CloseIdleConnections()
	cluster, err := newClient(t.serverURL, newHTTPClient(transport))
	if err != nil {
		return err
	}
	return read(cluster)
}

func (t target) newTransport() (*http.Transport, error) {
	tlsConfig, err := operatorTLSConfig(t.ca)
	return &http.Transport{DialContext: t.dial, TLSClientConfig: tlsConfig}, err
}

// operatorTLSConfig issues the operator a client certificate, which is never stored.
func operatorTLSConfig(ca kubeadm.CA) (*tls.Config, error) {
	ca.Algorithm = "" // Use the default algorithm: an RSA key takes too long to generate for each connection.
	// The API server checks the certificate against the real time, so the pass's clock, which tests move, won't do.
	issued, err := ca.Issue(kubeadm.Operator(), time.Now())
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(issued.Certificate, issued.Key)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(ca.Bundle)
	return &tls.Config{
		// Every serving certificate has this name, even one that was issued before the Service got its current address.
		ServerName:   "kubernetes",
		RootCAs:      trusted,
		Certificates: []tls.Certificate{certificate},
		MinVersion:   tls.VersionTLS12,
	}, nil
}

// newHTTPClient limits the memory and time that a tenant's API server can cost the operator, and follows no redirect.
// That server isn't trusted, because the tenant's administrator can influence its answers.
func newHTTPClient(transport *http.Transport) *http.Client {
	transport.MaxResponseHeaderBytes = utilities.MaxResponseHeaderBytes
	return &http.Client{
		Transport:     &failFast{next: utilities.BoundResponses(transport)},
		Timeout:       pipeline.DefaultTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func newClient(serverURL string, httpClient *http.Client) (client.Client, error) {
	restConfig := &rest.Config{Host: serverURL, QPS: -1, UserAgent: v1alpha1.FieldManager, WarningHandler: rest.NoWarnings{}}
	return client.New(restConfig, client.Options{HTTPClient: httpClient, Scheme: scheme.Scheme, Mapper: utilities.KnownKinds()})
}

func ping(ctx context.Context, httpClient *http.Client, serverURL string) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, serverURL+"/livez/ping", nil)
	if err != nil {
		return err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("its health check returned %s", response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// failFast refuses every request after one has timed out. Without it, each remaining handler of the pass would wait
// for a timeout of its own. It expects requests one after another, as the handlers of a pass send them.
type failFast struct {
	next        http.RoundTripper
	lastRequest context.Context
}

func (f *failFast) RoundTrip(request *http.Request) (*http.Response, error) {
	if f.lastRequest != nil && errors.Is(f.lastRequest.Err(), context.DeadlineExceeded) {
		return nil, errors.New("the request was not sent, because the tenant's API server has left an earlier request unanswered")
	}
	f.lastRequest = request.Context()
	return f.next.RoundTrip(request)
}
