package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const condition = "tenon_condition"

// fleetDashboard shows the state of every tenant, member cluster and DataStore.
// Its lists rank all objects, not only the failing ones, so that "No data" always means that a metric is absent.
func fleetDashboard() *dashboard.DashboardBuilder {
	board := newDashboard("Fleet", "Every tenant, member, Work, datastore and pool: which are down, which are full, and what expires next.")
	rows := []struct{ title, kind string }{
		{"Tenants", "TenantControlPlane"},
		{"Members", "MemberCluster"},
		{"DataStores", "DataStore"},
	}
	for _, row := range rows {
		selector := `{kind="` + row.kind + `"}`
		readyShare := "avg by (namespace, name) (avg_over_time(" + ready + selector + "[$__range]))"
		board.WithRow(dashboard.NewRowBuilder(row.title))
		board.WithPanel(readiness(row.title, selector))
		board.WithPanel(graph("By reason", units.Short).Span(8).Decimals(0).
			Description("The reasons of their Ready conditions.").
			WithTarget(series("{{reason}}", "count by (reason) ("+condition+`{kind="`+row.kind+`", condition="Ready"})`)))
		board.WithPanel(ranking("Least often Ready", units.PercentUnit).Span(8).
			Description("The ten that were Ready for the smallest share of the time range.").
			WithTarget(instant("{{namespace}}/{{name}}", "sort(bottomk(10, "+readyShare+"))")))
	}

	addWorksRow(board)
	addPoolsRow(board)
	addStorageRow(board)

	board.WithRow(dashboard.NewRowBuilder("Provisioning and expiry"))
	board.WithPanel(provisioningTime())
	daysLeft := "(max by (namespace, name, resource) (" + expiry + ") - time()) / 86400"
	board.WithPanel(ranking("Days to expiry", units.Days).Span(16).
		Description("The ten credentials that expire first.").
		WithTarget(instant("{{namespace}}/{{name}} {{resource}}", "sort(bottomk(10, "+daysLeft+"))")))
	return board
}
