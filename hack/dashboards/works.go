package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

// addWorksRow shows how far each Work and ClusterWork has got, and where it is not healthy.
func addWorksRow(board *dashboard.DashboardBuilder) {
	const (
		legend  = "{{kind}} {{namespace}}/{{name}}"
		members = "max by (kind, namespace, name, health) (tenon_work_members)"
	)
	perWork := func(metric string) string { return "max by (kind, namespace, name) (" + metric + ")" }

	board.WithRow(dashboard.NewRowBuilder("Works"))
	board.WithPanel(graph("Deliveries by health", units.Short).Span(8).Decimals(0).
		Description("Each Work counts once for each of its members. `tenon status work/NAME` names the members and the objects.").
		WithTarget(series("{{health}}", "sum by (health) ("+members+")")))
	board.WithPanel(graph("Members without the current version", units.Short).Span(8).Decimals(0).
		Description("This falls in steps during a rollout. A line that stays level is a rollout that waits, or a member that is offline.").
		WithTarget(series(legend, "sum by (kind, namespace, name) ("+members+") - "+perWork("tenon_work_updated_members"))))
	board.WithPanel(ranking("Stopped rollouts", units.Short).Span(8).
		Description("1 for a Work whose new version has not become healthy on a batch.").
		WithTarget(instant(legend, "sort_desc(topk(10, "+perWork("tenon_work_rollout_stopped")+"))")))
}
