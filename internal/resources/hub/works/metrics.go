package works

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
)

// Metrics are those of all Works and ClusterWorks.
type Metrics struct {
	members, updated, stopped *prometheus.GaugeVec
}

var healths = []v1alpha1.WorkHealth{
	v1alpha1.WorkHealthy, v1alpha1.WorkUnhealthy, v1alpha1.WorkFailed, v1alpha1.WorkConflict,
	v1alpha1.WorkPending, v1alpha1.WorkOffline, v1alpha1.WorkAsleep, v1alpha1.WorkHealthUnknown,
}

// NewMetrics registers the metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		labels = append([]string{"kind", "namespace", "name"}, labels...)
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		members: gauge("tenon_work_members", "The members that a Work matches, by how it stands on them.", "health"),
		updated: gauge("tenon_work_updated_members", "The members that have applied the current version of a Work."),
		stopped: gauge("tenon_work_rollout_stopped", "1 while a Work's rollout has stopped at a batch that is not healthy."),
	}
}

// Export makes a Work's gauges say what its status says.
func (m *Metrics) Export(hubWork Work) {
	kind, namespace, name, status := kube.KindOf(hubWork), hubWork.GetNamespace(), hubWork.GetName(), hubWork.WorkStatus()
	counts := map[v1alpha1.WorkHealth]int{}
	for _, entry := range status.Members {
		counts[entry.Health] += len(entry.Names)
	}
	for _, health := range healths {
		m.members.WithLabelValues(kind, namespace, name, strings.ToLower(string(health))).Set(float64(counts[health]))
	}
	m.updated.WithLabelValues(kind, namespace, name).Set(float64(status.Applied))
	var stopped float64
	if status.Resource(ResourceRollout).Reason == v1alpha1.ReasonRolloutStopped {
		stopped = 1
	}
	m.stopped.WithLabelValues(kind, namespace, name).Set(stopped)
}

// Forget drops the gauges of a Work that is gone. The key of a ClusterWork has no namespace.
func (m *Metrics) Forget(key client.ObjectKey) {
	for _, gauge := range []*prometheus.GaugeVec{m.members, m.updated, m.stopped} {
		gauge.DeletePartialMatch(prometheus.Labels{"namespace": key.Namespace, "name": key.Name})
	}
}
