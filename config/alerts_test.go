package config

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/sandbox/binaries"
)

const alertTests = "observability/alerts_test.yaml"

func TestAlertsFireInPromtool(t *testing.T) {
	g := NewWithT(t)
	prometheus, err := binaries.Prometheus.Install(t.Context(), t.Output())
	g.Expect(err).NotTo(HaveOccurred())
	promtool, err := prometheus.Program("promtool")
	g.Expect(err).NotTo(HaveOccurred())

	// Go repeats a cached test only for a change in a file that the test itself has read.
	for _, file := range []string{"observability/alerts.yaml", alertTests} {
		g.Expect(os.ReadFile(file)).NotTo(BeEmpty())
	}
	output, err := exec.CommandContext(t.Context(), promtool, "test", "rules", alertTests).CombinedOutput()
	g.Expect(err).NotTo(HaveOccurred(), "%s", output)
}

func TestEachAlertHasATestAndARunbook(t *testing.T) {
	g := NewWithT(t)
	rules, err := os.ReadFile("observability/alerts.yaml")
	g.Expect(err).NotTo(HaveOccurred())
	alerts := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(string(rules), -1)
	g.Expect(alerts).NotTo(BeEmpty())
	for _, alert := range alerts {
		g.Expect(os.ReadFile(alertTests)).To(ContainSubstring(`alertname=%q`, alert[1]))
		g.Expect(os.ReadFile("../docs/alerts.md")).To(ContainSubstring("## %s\n", alert[1]))
	}
}
