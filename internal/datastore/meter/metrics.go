package meter

import "github.com/prometheus/client_golang/prometheus"

var (
	tenantLabels = []string{"namespace", "name", "datastore"}

	sizeMetric = prometheus.NewDesc("tenon_tenant_storage_bytes",
		"Total size of the objects that a tenant stores in a DataStore, without their history.", tenantLabels, nil)
	quotaMetric = prometheus.NewDesc("tenon_tenant_storage_quota_bytes",
		"Size from which a tenant's writes that add data are refused. It is absent while the tenant has no quota.", tenantLabels, nil)
	writtenMetric = prometheus.NewDesc("tenon_tenant_storage_written_bytes_total",
		"Total size of the objects that a tenant has created or rewritten in a DataStore.", tenantLabels, nil)
	writeLimitMetric = prometheus.NewDesc("tenon_tenant_storage_write_limit_bytes_per_second",
		"How fast a tenant may write to a DataStore in the long run.", tenantLabels, nil)
	capacityMetric = prometheus.NewDesc("tenon_datastore_capacity_bytes",
		"How much a DataStore can store. It is absent while the DataStore has no tenant.", []string{"datastore"}, nil)
)

// Describe implements prometheus.Collector.
func (m *Meter) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{sizeMetric, quotaMetric, writtenMetric, writeLimitMetric, capacityMetric} {
		descriptions <- description
	}
}

// Collect implements prometheus.Collector. The sizes are exact, unlike those of a Reading.
func (m *Meter) Collect(metrics chan<- prometheus.Metric) {
	for _, metric := range m.snapshot() {
		metrics <- metric
	}
}

func (m *Meter) snapshot() (metrics []prometheus.Metric) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	add := func(description *prometheus.Desc, kind prometheus.ValueType, value int64, labels ...string) {
		metrics = append(metrics, prometheus.MustNewConstMetric(description, kind, float64(value), labels...))
	}
	for tenant, gauges := range m.tenants {
		for _, tracked := range gauges {
			labels := []string{tenant.Namespace, tenant.Name, tracked.DataStore}
			if tracked.latest.Known {
				add(sizeMetric, prometheus.GaugeValue, tracked.latest.Size, labels...)
				add(writtenMetric, prometheus.CounterValue, tracked.written, labels...)
			}
			if tracked.limits.Quota > 0 {
				add(quotaMetric, prometheus.GaugeValue, tracked.limits.Quota, labels...)
			}
			if tracked.limits.WritePerSecond > 0 {
				add(writeLimitMetric, prometheus.GaugeValue, tracked.limits.WritePerSecond, labels...)
			}
		}
	}
	for name, from := range m.sources {
		if len(from.gauges) > 0 && from.capacity > 0 {
			add(capacityMetric, prometheus.GaugeValue, from.capacity, name)
		}
	}
	return metrics
}
