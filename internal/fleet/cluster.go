package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

const (
	connectTimeout = 5 * time.Second
	requestTimeout = 30 * time.Second
	// maxHubResponse bounds what an agent reads from its hub, which sends all of the agent's Works in one response.
	maxHubResponse = 64 << 20
)

// Network is the way to other clusters.
type Network struct {
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Proxy may be nil.
	Proxy func(*http.Request) (*url.URL, error)
	// ToHub is set by an agent. Without it, responses have the tighter limits of utilities.BoundResponses.
	ToHub bool
}

// Cluster is a client of one that may not be trusted.
type Cluster struct {
	client.Client
	watcher client.WithWatch
	http    *http.Client
	server  string
	close   func()
}

// Open sends no request yet.
func (n Network) Open(login Login) (*Cluster, error) {
	settings, err := login.tls()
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
		TLSClientConfig:        settings,
		MaxResponseHeaderBytes: utilities.MaxResponseHeaderBytes,
		TLSHandshakeTimeout:    connectTimeout,
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 45 * time.Second},
	}
	sender := utilities.BoundResponses(connections)
	if n.ToHub {
		sender = hubTransport{connections}
	}
	if login.Token != "" {
		sender = transport.NewBearerAuthRoundTripper(login.Token, sender)
	}
	return newCluster(login.Server, sender, connections.CloseIdleConnections)
}

// OpenOwn is for a configuration that is the caller's own, and so may name files and programs.
func OpenOwn(own *rest.Config) (*Cluster, error) {
	sender, err := rest.TransportFor(own)
	if err != nil {
		return nil, err
	}
	return newCluster(own.Host, sender, func() {})
}

func newCluster(server string, sender http.RoundTripper, release func()) (*Cluster, error) {
	patient := http.Client{Transport: sender, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	timed := patient
	timed.Timeout = requestTimeout

	settings := &rest.Config{Host: server, QPS: -1, UserAgent: v1alpha1.FieldManager, WarningHandler: rest.NoWarnings{}}
	discovered, err := apiutil.NewDynamicRESTMapper(settings, &timed)
	if err != nil {
		return nil, err
	}
	c := &Cluster{http: &timed, server: strings.TrimSuffix(server, "/"), close: release}
	options := client.Options{HTTPClient: &timed, Scheme: Scheme(), Mapper: mapper{discovered}}
	if c.Client, err = client.New(settings, options); err != nil {
		return nil, err
	}
	options.HTTPClient = &patient
	c.watcher, err = client.NewWithWatch(settings, options)
	return c, err
}

// Close ends the connections.
func (c *Cluster) Close() { c.close() }

// Watch has no time limit.
func (c *Cluster) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	return c.watcher.Watch(ctx, list, options...)
}

// Facts are what the inventory says of a cluster.
type Facts struct {
	ClusterID string `json:"clusterID"`
	Version   string `json:"version"`
	Nodes     int32  `json:"nodes"`
}

// Survey gathers them, as far as it can.
func (c *Cluster) Survey(ctx context.Context) (facts Facts, err error) {
	if facts.ClusterID, err = c.ID(ctx); err != nil {
		return facts, err
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.Limit(1)); err != nil {
		return facts, err
	}
	facts.Nodes = int32(len(nodes.Items)) + int32(ptr.Deref(nodes.RemainingItemCount, 0))

	asking, err := discovery.NewDiscoveryClientForConfigAndClient(&rest.Config{Host: c.server}, c.http)
	if err != nil {
		return facts, err
	}
	answer, err := asking.RESTClient().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil {
		return facts, err
	}
	var running struct{ GitVersion string }
	err = json.Unmarshal(answer, &running)
	facts.Version = clip(running.GitVersion, 64)
	return facts, err
}

// ID is the UID of kube-system.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	system := &corev1.Namespace{}
	err := c.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	return clip(string(system.UID), 128), err
}

func clip(text string, length int) string {
	return strings.ToValidUTF8(text[:min(len(text), length)], "")
}

// hubTransport limits the size of a hub's response. It also drops the text of an error that is not an API server's,
// such as a proxy's page, which would end up in the agent's diagnosis.
type hubTransport struct{ http.RoundTripper }

func (b hubTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, err := b.RoundTripper.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	answer.Body = http.MaxBytesReader(nil, answer.Body, maxHubResponse)
	if kind := answer.Header.Get("Content-Type"); answer.StatusCode >= http.StatusMultipleChoices && (kind == "" || strings.HasPrefix(kind, "text/")) {
		_ = answer.Body.Close() // It was only being read.
		answer.Body = io.NopCloser(strings.NewReader(http.StatusText(answer.StatusCode)))
	}
	return answer, nil
}
