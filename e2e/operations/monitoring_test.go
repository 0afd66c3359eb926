//go:build e2e

package operations

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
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
	It("gives Prometheus data for every query of both dashboards", func(ctx context.Context) {
		scraper := cluster.StartPrometheus(ctx)
		scraper.WaitForScrape(ctx)
		pool := cluster.NewPool(ctx, cluster.NewNamespace(ctx), 0, 1)
		run(ctx, "tenon", "claim", "--namespace", pool.Namespace, pool.Name)
		work := &v1alpha1.Work{ObjectMeta: metav1.ObjectMeta{Namespace: pool.Namespace, Name: "empty"}}
		Expect(cluster.Create(ctx, work)).To(Succeed())
		DeferCleanup(cluster.Remove, work)
		for _, file := range []string{"pipeline.json", "fleet.json"} {
			var board panel
			Expect(json.Unmarshal(rig.Must(os.ReadFile(observability+file)), &board)).To(Succeed())
			Expect(board.graphs()).NotTo(BeEmpty())
			variables := strings.NewReplacer(
				"$kind", "TenantControlPlane",
				"$resource", v1alpha1.ResourceCA,
				"$__rate_interval", "1m",
				"$__range", "10m",
			)
			for _, graph := range board.graphs() {
				Expect(graph.Targets).NotTo(BeEmpty(), graph.Title)
				for _, target := range graph.Targets {
					query := variables.Replace(target.Expr)
					Eventually(ctx, scraper.Values).WithArguments(query).ShouldNot(BeEmpty(), "panel %q: %s", graph.Title, query)
				}
			}
		}
		for _, series := range []string{
			`leader_election_master_status{name="tenon"} == 1`,
			`tenon_condition{condition="Available", reason="Serving"} == 1`,
		} {
			Expect(scraper.Values(ctx, series)).NotTo(BeEmpty(), "the alerts rest on %s", series)
		}
	})

	It("refuses the operator's metrics to whoever lacks the role", func(ctx context.Context) {
		anyone := &rest.Config{Host: "https://tenon-metrics.tenon-system.svc:8443", TLSClientConfig: rest.TLSClientConfig{Insecure: true}}
		Expect(rig.NewPlainClient(anyone, time.Second).Do(ctx, http.MethodGet, "/metrics", "")).
			To(MatchError(ContainSubstring("401 Unauthorized")))
	})

	It("lets a certificate that is no admin's scrape a tenant's three components", func(ctx context.Context) {
		keys, address := tenant.Secret(ctx, v1alpha1.ResourceMetricsCertificate).Data, tenant.Pods(ctx)[0].Status.PodIP
		scrape := func(port, path string) error {
			login := rest.TLSClientConfig{CertData: keys["tls.crt"], KeyData: keys["tls.key"], Insecure: true}
			config := &rest.Config{Host: "https://" + net.JoinHostPort(address, port), TLSClientConfig: login}
			return rig.NewPlainClient(config, time.Second).Do(ctx, http.MethodGet, path, "")
		}
		for _, port := range []string{"6443", "10257", "10259"} {
			Eventually(scrape).WithArguments(port, "/metrics").Should(Succeed())
		}
		Expect(scrape("6443", "/api/v1/secrets")).To(MatchError(ContainSubstring("403 Forbidden")))
	})
}

const observability = "../../config/observability/"
