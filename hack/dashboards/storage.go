package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const (
	stored   = "tenon_tenant_storage_bytes"
	quota    = "tenon_tenant_storage_quota_bytes"
	written  = "tenon_tenant_storage_written_bytes_total"
	capacity = "tenon_datastore_capacity_bytes"
)

// addStorageRow shows which tenants use each DataStore the most.
func addStorageRow(board *dashboard.DashboardBuilder) {
	const legend = "{{datastore}}: {{namespace}}/{{name}}"
	// Two replicas of the operator may both have a series just after a change of leader.
	perTenant := func(expr string) string { return "max by (datastore, namespace, name) (" + expr + ")" }
	topOfEachStore := func(expr string) string { return "topk by (datastore) (5, " + perTenant(expr) + ")" }

	board.WithRow(dashboard.NewRowBuilder("Storage"))
	board.WithPanel(ranking("Largest tenants", units.BytesIEC).Span(12).
		Description("The five tenants of each DataStore that store the most, without their history.").
		WithTarget(instant(legend, "sort_desc("+topOfEachStore(stored)+")")))
	board.WithPanel(graph("Busiest tenants", units.BytesPerSecondIEC).Span(12).
		Description("The five tenants of each DataStore that write the most. Each write stays in the datastore's history for minutes.").
		WithTarget(series(legend, topOfEachStore("rate("+written+"[$__rate_interval])"))))
	board.WithPanel(ranking("Nearest to their quota", units.PercentUnit).Span(12).
		Description("The ten tenants that have used the largest share of their quota. At 100%, writes that add data are refused.").
		WithTarget(instant(legend, "sort_desc(topk(10, "+perTenant(stored+" / "+quota)+"))")))
	board.WithPanel(graph("DataStore use", units.PercentUnit).Span(12).
		Description("What the tenants store, as a share of each DataStore's capacity. Their history needs room too.").
		WithTarget(series("{{datastore}}", "sum by (datastore) ("+perTenant(stored)+") / max by (datastore) ("+capacity+")")))
}
