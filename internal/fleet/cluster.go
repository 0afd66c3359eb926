package fleet

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

const (
	connectTimeout = 5 * time.Second
	requestTimeout = 30 * time.Second
	// idleTimeout ends a connection that still had a watch on it when its Cluster was closed.
	idleTimeout = 90 * time.Second
	// maxHubResponse limits what an agent reads from its hub, which sends all of the agent's Works in one response.
	maxHubResponse = 64 << 20
)

// Network says how to connect to other clusters.
type Network struct {
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Proxy may be nil.
	Proxy func(*http.Request) (*url.URL, error)
	// ToHub is set by an agent. Without it, responses have the tighter limits of utilities.BoundResponses.
	ToHub bool
}

// Cluster is a client for a cluster that may be untrusted. It follows no redirects, and every request but a watch has a timeout.
type Cluster struct {
	client.Client
	watcher    client.WithWatch
	httpClient *http.Client
	server     string
	closeIdle  func()
}

// Open returns a client for the login's server. It sends no request.
func (n Network) Open(login Login) (*Cluster, error) {
	tlsConfig, err := login.tlsConfig()
	if err != nil {
		return nil, fmt.Errorf("the login for %s %w", login.Server, err)
	}
	connections := &http.Transport{
		Proxy: n.Proxy,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, connectTimeout)
			defer cancel()
			return n.Dial(ctx, network, address)
		},
		TLSClientConfig:        tlsConfig,
		MaxResponseHeaderBytes: utilities.MaxResponseHeaderBytes,
		TLSHandshakeTimeout:    connectTimeout,
		IdleConnTimeout:        idleTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 45 * time.Second},
	}
	roundTripper := utilities.BoundResponses(connections)
	if n.ToHub {
		roundTripper = hubTransport{connections}
	}
	if login.Token != "" {
		roundTripper = transport.NewBearerAuthRoundTripper(login.Token, roundTripper)
	}
	return newCluster(login.Server, roundTripper, connections.CloseIdleConnections)
}

// OpenTrusted returns a client for the caller's own configuration, which is trusted to name files and programs.
func OpenTrusted(config *rest.Config) (*Cluster, error) {
	roundTripper, err := rest.TransportFor(config)
	if err != nil {
		return nil, err
	}
	return newCluster(config.Host, roundTripper, func() {})
}

func newCluster(server string, roundTripper http.RoundTripper, closeIdle func()) (*Cluster, error) {
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	forRequests := &http.Client{Transport: roundTripper, CheckRedirect: noRedirects, Timeout: requestTimeout}
	forWatches := &http.Client{Transport: roundTripper, CheckRedirect: noRedirects}

	config := &rest.Config{Host: server, QPS: -1, UserAgent: v1alpha1.FieldManager, WarningHandler: rest.NoWarnings{}}
	discovered, err := apiutil.NewDynamicRESTMapper(config, forRequests)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{httpClient: forRequests, server: strings.TrimSuffix(server, "/"), closeIdle: closeIdle}
	options := client.Options{HTTPClient: forRequests, Scheme: Scheme(), Mapper: staticFirstMapper{discovered}}
	if cluster.Client, err = client.New(config, options); err != nil {
		return nil, err
	}
	options.HTTPClient = forWatches
	cluster.watcher, err = client.NewWithWatch(config, options)
	return cluster, err
}

// Close closes the client's idle connections.
func (c *Cluster) Close() { c.closeIdle() }

// Watch starts a watch, which has no timeout.
func (c *Cluster) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	return c.watcher.Watch(ctx, list, options...)
}

// hubTransport limits the size of a hub's response. It also drops the body of an error that doesn't come from an API server,
// such as a proxy's error page, which would otherwise end up in the agent's diagnosis.
type hubTransport struct{ http.RoundTripper }

func (t hubTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxHubResponse)
	contentType := response.Header.Get("Content-Type")
	isText := contentType == "" || strings.HasPrefix(contentType, "text/")
	if response.StatusCode >= http.StatusMultipleChoices && isText {
		_ = response.Body.Close() // The body is being discarded.
		response.Body = io.NopCloser(strings.NewReader(http.StatusText(response.StatusCode)))
	}
	return response, nil
}
