//go:build e2e

package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

const prometheusConfig = `
global: {scrape_interval: 1s}
scrape_configs:
  - job_name: tenon
    static_configs:
      - targets: [tenon-metrics.tenon-system.svc:8080]
`

// Prometheus is a real one, which scrapes the operator's metrics Service.
type Prometheus struct {
	Started time.Time
	address string
}

// StartPrometheus doesn't wait for the first scrape, which comes some seconds later.
func (c *Cluster) StartPrometheus() *Prometheus {
	GinkgoHelper()
	p := &Prometheus{Started: time.Now(), address: c.FreeAddress()}
	Start("prometheus", "--config.file="+TempFile([]byte(prometheusConfig)), "--storage.tsdb.path="+GinkgoT().TempDir(), "--web.listen-address="+p.address)
	return p
}

// AwaitScrape waits for a first sample, which is what any increase is counted from.
func (p *Prometheus) AwaitScrape(ctx context.Context) {
	GinkgoHelper()
	Eventually(ctx, p.Values).WithArguments("up == 1").ShouldNot(BeEmpty())
}

// Values evaluates a query over Prometheus's whole life, as a graph would. It leaves out NaN, which a graph doesn't draw.
func (p *Prometheus) Values(ctx context.Context, query string) (values []string, _ error) {
	now := time.Now()
	parameters := url.Values{
		"query": {query},
		"start": {p.Started.Format(time.RFC3339Nano)},
		"end":   {now.Format(time.RFC3339Nano)},
		"step":  {fmt.Sprint(max(1, now.Sub(p.Started).Seconds()/20))},
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+"/api/v1/query_range?"+parameters.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Values [][2]json.RawMessage }
		}
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("reading Prometheus's answer, %s: %w", response.Status, err)
	}
	if answer.Error != "" {
		return nil, fmt.Errorf("evaluating %s: %s", query, answer.Error)
	}
	for _, series := range answer.Data.Result {
		for _, sample := range series.Values {
			if value := string(sample[1]); value != `"NaN"` {
				values = append(values, value)
			}
		}
	}
	return values, nil
}
