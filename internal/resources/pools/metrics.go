package pools

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Metrics are those of all pools and claims.
type Metrics struct {
	size, tenants, waiting *prometheus.GaugeVec
	wait                   prometheus.Histogram
}

// NewMetrics registers the metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory := promauto.With(registry)
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, append([]string{"namespace", "name"}, labels...))
	}
	return &Metrics{
		size:    gauge("tenon_pool_size", "How many tenants a pool is to keep Ready and unclaimed."),
		tenants: gauge("tenon_pool_tenants", "A pool's tenants, by whether they are available, starting or claimed.", "state"),
		waiting: gauge("tenon_pool_waiting_claims", "The claims on a pool that have no tenant yet."),
		wait: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "tenon_claim_wait_seconds",
			Help:    "Time from a claim's creation until it has a kubeconfig.",
			Buckets: []float64{1, 2, 5, 10, 20, 30, 60, 120, 300, 600},
		}),
	}
}

// Export makes a pool's gauges say what its status says.
func (m *Metrics) Export(pool tenantPool) {
	namespace, name, status := pool.Namespace, pool.Name, pool.Status
	m.size.WithLabelValues(namespace, name).Set(float64(pool.Spec.Size))
	m.waiting.WithLabelValues(namespace, name).Set(float64(status.Waiting))
	for state, count := range map[string]int32{"available": status.Available, "starting": status.Starting, "claimed": status.Claimed} {
		m.tenants.WithLabelValues(namespace, name, state).Set(float64(count))
	}
}

// Forget drops the gauges of a pool that is gone.
func (m *Metrics) Forget(pool client.ObjectKey) {
	for _, gauge := range []*prometheus.GaugeVec{m.size, m.tenants, m.waiting} {
		gauge.DeletePartialMatch(prometheus.Labels{"namespace": pool.Namespace, "name": pool.Name})
	}
}

// ObserveWait records how long a claim has waited for its kubeconfig.
func (m *Metrics) ObserveWait(waited time.Duration) { m.wait.Observe(waited.Seconds()) }
