package controllers_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/pipeline"
)

// operator is one Tenon process. It has no manager: a spec runs each reconcile pass itself.
type operator struct {
	*controllers.Operator
	engines  map[string]engine
	registry *prometheus.Registry
	cache    *cache
	events   []event
	// requests are those that the last pass sent to the management cluster's API server.
	requests []request
	// intercept, if set, is called in place of each write. It calls send to let the write through.
	intercept func(write request, send sender) (*http.Response, error)
}

type (
	request struct {
		Method, Path string
		// StatusCode is zero until there is an answer.
		StatusCode int
	}
	event  struct{ Type, Reason, Message string }
	sender func() (*http.Response, error)
)

func (r request) isWrite() bool { return r.Method != http.MethodGet }
func (r request) isStatus() bool {
	return r.isWrite() && strings.HasSuffix(r.Path, "/status")
}

// operatorImage is the operator's own image, unless its world names another.
const operatorImage = "localhost/tenon"

func (w *world) newOperator() *operator {
	GinkgoHelper()
	o := &operator{registry: prometheus.NewRegistry()}
	o.Operator = controllers.New(controllers.Options{
		Namespace: w.namespace, Resync: w.resync, Workers: 2, Clock: w.clock, Registry: o.registry,
		Image: cmp.Or(w.image, operatorImage),
		Dial:  w.network.Dial, Resolve: w.network.Resolve, AllowExternalIPs: w.allowExternalIPs, Hub: hubSettings, Mirror: w.mirror,
	})
	o.TLSRoutes.Mapper, o.Clusters.Mapper = cluster.RESTMapper(), cluster.RESTMapper()
	Expect(o.TLSRoutes.Watch()).To(BeTrue())
	o.ReadLog = func(_ context.Context, _ client.ObjectKey, container string) (string, error) {
		return w.logs[container], nil
	}
	DeferCleanup(o.Close)

	config := rest.CopyConfig(clusterConfig)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{o, next} })
	options := client.Options{Scheme: cluster.Scheme(), Mapper: cluster.RESTMapper(), FieldOwner: v1alpha1.FieldManager}
	live := must(client.New(config, options))
	o.cache = &cache{Client: live}
	cachedReads.invalidate("")
	shared := o.Runtime(o.cache, live, metadataCache{}, o)
	o.engines = map[string]engine{}
	addEngine(o, shared, o.TenantControlPlane())
	addEngine(o, shared, o.TenantPool())
	addEngine(o, shared, o.TenantClaim())
	addEngine(o, shared, o.DataStore())
	addEngine(o, shared, o.MemberCluster())
	addEngine(o, shared, o.JoinToken())
	addEngine(o, shared, o.ClusterRegistration())
	addEngine(o, shared, o.Work())
	addEngine(o, shared, o.ClusterWork())
	addEngine(o, shared, o.TenonControlPlane())
	return o
}

type engine struct {
	reconcile.Reconciler
	handlers []string
}

func addEngine[O pipeline.Owner](o *operator, shared pipeline.Runtime, kind pipeline.Kind[O]) {
	var p pipeline.Pipeline[O]
	kind.Build(&p)
	o.engines[kind.Name] = engine{pipeline.NewEngine(shared, kind), p.Names()}
}

// reconcile runs one pass, and checks that the pass wrote status at most once.
func (o *operator) reconcile(ctx context.Context, object pipeline.Owner) (reconcile.Result, error) {
	GinkgoHelper()
	o.requests = nil
	result, err := o.engines[kindOf(object)].Reconcile(ctx, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
	// With a fault or a stale cache, a pass may lose a race and start over, and so write status again.
	if o.intercept == nil && o.cache.frozen == nil {
		statusWrites := slices.DeleteFunc(o.writes(), func(r request) bool { return !r.isStatus() })
		Expect(len(statusWrites)).To(BeNumerically("<=", 1), "%v", o.writes())
	}
	return result, err
}

func (o *operator) writes() []request {
	return slices.DeleteFunc(slices.Clone(o.requests), func(r request) bool { return !r.isWrite() })
}

// Eventf implements events.EventRecorder.
func (o *operator) Eventf(_, _ runtime.Object, eventType, reason, _, note string, args ...any) {
	o.events = append(o.events, event{eventType, reason, fmt.Sprintf(note, args...)})
}

// series returns the value of each series of this metric that has these labels. For a histogram, it returns the count.
// An empty name selects every metric.
func (o *operator) series(name string, selection labels.Set) (values []float64) {
	GinkgoHelper()
	for _, family := range must(o.registry.Gather()) {
		for _, metric := range family.GetMetric() {
			has := labels.Set{}
			for _, pair := range metric.GetLabel() {
				has[pair.GetName()] = pair.GetValue()
			}
			if (name == "" || family.GetName() == name) && selection.AsSelector().Matches(has) {
				samples := float64(metric.GetHistogram().GetSampleCount())
				values = append(values, metric.GetCounter().GetValue()+metric.GetGauge().GetValue()+samples)
			}
		}
	}
	return values
}

// recorder is a transport that records an operator's requests, and passes its writes to intercept.
type recorder struct {
	operator *operator
	next     http.RoundTripper
}

func (t recorder) RoundTrip(outgoing *http.Request) (answer *http.Response, _ error) {
	// A killed operator must send nothing more. Otherwise its write could arrive during the next operator's pass.
	if err := outgoing.Context().Err(); err != nil {
		return nil, err
	}
	seen := request{Method: outgoing.Method, Path: outgoing.URL.Path}
	defer func() {
		if answer != nil {
			seen.StatusCode = answer.StatusCode
		}
		t.operator.requests = append(t.operator.requests, seen)
	}()
	if !seen.isWrite() {
		return t.next.RoundTrip(outgoing)
	}
	// For the same reason, a write that has been sent is never cancelled.
	send := func() (*http.Response, error) {
		return t.next.RoundTrip(outgoing.WithContext(context.WithoutCancel(outgoing.Context())))
	}
	if t.operator.intercept != nil {
		return t.operator.intercept(seen, send)
	}
	return send()
}
