package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const condition = "tenon_condition"

// fleetDashboard keeps to the rules of pipelineDashboard. Its lists rank every object, so that they too are never empty while all is well.
func fleetDashboard() *dashboard.DashboardBuilder {
	board := newDashboard("Fleet", "Every tenant, member and datastore: which are down, and what expires next.")
	for _, kind := range [][2]string{{"Tenants", "TenantControlPlane"}, {"Members", "MemberCluster"}, {"DataStores", "DataStore"}} {
		title, of := kind[0], `{kind="`+kind[1]+`"}`
		board.WithRow(dashboard.NewRowBuilder(title))
		board.WithPanel(readiness(title, of))
		board.WithPanel(graph("By reason", units.Short).Span(8).Decimals(0).
			Description("The reasons of their Ready conditions.").
			WithTarget(series("{{reason}}", "count by (reason) ("+condition+`{kind="`+kind[1]+`", condition="Ready"})`)))
		board.WithPanel(ranking("Least often Ready", units.PercentUnit).Span(8).
			Description("The ten that were Ready for the smallest share of the time range.").
			WithTarget(instant("{{namespace}}/{{name}}", "sort(bottomk(10, avg by (namespace, name) (avg_over_time("+ready+of+"[$__range]))))")))
	}

	board.WithRow(dashboard.NewRowBuilder("Provisioning and expiry"))
	board.WithPanel(provisioningTime())
	board.WithPanel(ranking("Days to expiry", units.Days).Span(16).
		Description("The ten credentials that expire first.").
		WithTarget(instant("{{namespace}}/{{name}} {{resource}}", "sort(bottomk(10, (max by (namespace, name, resource) ("+expiry+") - time()) / 86400))")))
	return board
}
