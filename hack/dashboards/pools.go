package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// addPoolsRow shows whether each TenantPool keeps up with its claims.
func addPoolsRow(board *dashboard.DashboardBuilder) {
	const legend = "{{namespace}}/{{name}}"
	perPool := func(expr string) string { return "max by (namespace, name) (" + expr + ")" }

	board.WithRow(dashboard.NewRowBuilder("Pools"))
	board.WithPanel(graph("Available tenants", units.Short).Span(8).Decimals(0).
		Description("Tenants that are Ready and unclaimed. If a pool is often at zero, raise its size.").
		WithTarget(series(legend, perPool(`tenon_pool_tenants{state="available"}`))))
	board.WithPanel(graph("Claims", units.Short).Span(8).Decimals(0).
		Description("The tenants that are claimed, and the claims that wait for one.").
		WithTarget(series(legend+" claimed", perPool(`tenon_pool_tenants{state="claimed"}`))).
		WithTarget(series(legend+" waiting", perPool("tenon_pool_waiting_claims")).RefId("B")))
	waits := "sum by (le) (increase(tenon_claim_wait_seconds_bucket[$__range]))"
	board.WithPanel(statPanel("Wait for a tenant", units.Seconds).Span(8).
		Description("From a claim's creation until it has a kubeconfig, for the claims that got one in the time range.").
		WithTarget(instant("p50", quantile(0.5, waits))).
		WithTarget(instant("p99", quantile(0.99, waits)).RefId("B")))
}
