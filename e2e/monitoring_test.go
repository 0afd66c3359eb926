//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/e2e/rig"
)

// panel is a Grafana dashboard, a row of one, or a graph.
type panel struct {
	Title, Type string
	Panels      []panel
	Targets     []struct{ Expr string }
}

func (p panel) graphs() (graphs []panel) {
	for _, child := range p.Panels {
		if child.Type == "row" {
			graphs = append(graphs, child.graphs()...)
		} else {
			graphs = append(graphs, child)
		}
	}
	return graphs
}

func monitoringSpecs() {
	It("gives Prometheus data for every query of the pipeline's dashboard", func(ctx context.Context) {
		var dashboard panel
		Expect(json.Unmarshal(rig.Must(os.ReadFile("../config/observability/pipeline.json")), &dashboard)).To(Succeed())
		Expect(dashboard.graphs()).NotTo(BeEmpty())

		variables := strings.NewReplacer(
			"$kind", "TenantControlPlane",
			"$resource", v1alpha1.ResourceCA,
			"$__rate_interval", "1m",
			"$__range", fmt.Sprintf("%.0fs", time.Since(prometheus.Started).Seconds()),
		)
		for _, graph := range dashboard.graphs() {
			Expect(graph.Targets).NotTo(BeEmpty(), graph.Title)
			for _, target := range graph.Targets {
				query := variables.Replace(target.Expr)
				Eventually(ctx, prometheus.Values).WithArguments(query).ShouldNot(BeEmpty(), "panel %q: %s", graph.Title, query)
			}
		}
	})
}
