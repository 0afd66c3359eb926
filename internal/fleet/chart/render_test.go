package chart

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/testing/charttest"
	"tenon.dev/tenon/internal/testing/testenv"
)

func releaseOf(files charttest.Files, values string) Release {
	return Release{Archive: files.Archive("1.0.0"), Name: "app", Namespace: "shop", KubernetesVersion: "v1.34.3", Values: []byte(values)}
}

// writing returns a chart with one ConfigMap, whose key "value" is what the template gives.
func writing(template string) charttest.Files {
	configMap := "{apiVersion: v1, kind: ConfigMap, metadata: {name: one}, data: {value: '" + template + "'}}"
	return charttest.Files{"templates/one.yaml": configMap}
}

func textOf(rendered Rendered) string { return string(testenv.Must(json.Marshal(rendered.Manifests))) }

var _ = Describe("Render", func() {
	It("gives the CRDs and then the objects, and lists the hooks apart", func(ctx context.Context) {
		rendered := testenv.Must(Render(ctx, releaseOf(charttest.Shop(), `{"greeting": "hi"}`)))
		var names []string
		for _, object := range work.ObjectsOf(rendered.Manifests) {
			names = append(names, object.GetName())
		}
		Expect(names).To(HaveExactElements("baskets.shop.example.com", "app-settings", "app-1.0.0"))
		Expect(textOf(rendered)).To(ContainSubstring(`{"chart":"1.0.0","greeting":"hi","kubernetes":"v1.34.3","namespace":"shop"}`))
		Expect(rendered.SkippedHooks).To(ConsistOf("ConfigMap app-farewell [pre-delete]"))
		Expect(rendered.Repeatable).To(BeTrue())
	})

	It("notices a generated password, and lets the chart look up the one that it has installed", func(ctx context.Context) {
		release := releaseOf(charttest.Shop(), `{"generatePassword": true}`)
		first := testenv.Must(Render(ctx, release))
		Expect(first.Repeatable).To(BeFalse())
		Expect(first.Manifests).To(ContainElement(HaveField("Confidential", true)))
		Expect(Render(ctx, release)).NotTo(Equal(first))
		release.Installed = testenv.Must(work.InNamespace(first.Manifests, "shop"))
		Expect(Render(ctx, release)).To(Equal(first))

		By("hiding a Secret that the Work has from elsewhere")
		for i := range release.Installed {
			release.Installed[i].FromChart = false
		}
		Expect(Render(ctx, release)).NotTo(Equal(first))
	})

	DescribeTable("names the cause", func(ctx context.Context, files charttest.Files, values, cause string) {
		Expect(Render(ctx, releaseOf(files, values))).Error().To(And(BeAssignableToTypeOf(Error("")), MatchError(ContainSubstring(cause))))
	},
		Entry("a template that doesn't parse", writing("{{ if }}"), "", "shop/templates/one.yaml:1"),
		Entry("a required value", writing(`{{ required "set a domain" .Values.domain }}`), "", "set a domain"),
		Entry("output that isn't YAML", charttest.Files{"templates/one.yaml": "a: b: c"}, "", "shop/templates/one.yaml"),
		Entry("an object without a name", charttest.Files{"templates/one.yaml": "{apiVersion: v1, kind: Secret}"}, "", "metadata.name"),
		Entry("a value against the schema", charttest.Files{"values.schema.json": `{"required": ["domain"]}`}, "", "domain"),
		Entry("another Kubernetes", charttest.Files{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, kubeVersion: '>=2'}"}, "",
			">=2"),
		Entry("a library", charttest.Files{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, type: library}"}, "", "library chart"),
		Entry("a missing subchart", charttest.Files{"Chart.yaml": "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: db}]}"},
			"", "lacks the chart db"),
		Entry("the environment", writing(`{{ env "HOME" }}`), "", `"env" not defined`),
		Entry("too much output", writing(`{{ repeat 17000000 "x" }}`), "", "more than 16 MiB"),
		Entry("too much memory", writing(`{{ repeat 2000000000 "x" | len }}`), "", "more than 512 MiB of memory"),
	)

	It("refuses an archive that is none", func(ctx context.Context) {
		Expect(Render(ctx, Release{Archive: []byte("junk")})).Error().To(MatchError(ContainSubstring("reading the archive")))
	})

	It("ends a template that runs for ever", func(ctx context.Context) {
		endless := writing("{{ $n := until 100000 }}{{ range $n }}{{ range $n }}{{ range $n }}{{ end }}{{ end }}{{ end }}")
		Expect(renderWithin(ctx, releaseOf(endless, ""), time.Second)).Error().To(MatchError(Error("rendering takes longer than 1s")))
	})

	It("shows a chart no file, no host and no object of the hub", func(ctx context.Context) {
		file := filepath.Join(GinkgoT().TempDir(), "schema.json")
		Expect(os.WriteFile(file, []byte(`{"const": "confidential"}`), 0o600)).To(Succeed())
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
		DeferCleanup(server.Close)

		reads := fmt.Sprintf(`{{ .Files.Get %q }}{{ getHostByName "localhost" }}{{ lookup "v1" "Secret" "" "" | len }}`, file)
		Expect(textOf(testenv.Must(Render(ctx, releaseOf(writing(reads), ""))))).To(ContainSubstring(`{"value":"0"}`))

		for _, address := range []string{"file://" + file, "../.." + file, server.URL} {
			for _, keyword := range []string{"$ref", "$schema"} {
				for _, folder := range []string{"", "charts/db/"} {
					files := charttest.Files{
						"charts/db/Chart.yaml":        "{apiVersion: v2, name: db, version: 1.0.0}",
						folder + "values.schema.json": fmt.Sprintf(`{%q: %q}`, keyword, address),
					}
					// The chart is loaded here and not in a child process, to save time.
					Expect(releaseOf(files, "").render()).Error().To(MatchError(And(
						ContainSubstring("values.schema.json"),
						Not(ContainSubstring("confidential")),
					)))
				}
			}
		}
		Expect(requests.Load()).To(BeZero())
	})

	DescribeTable("keeps a value text, where the chart has left out the quotes", func(value string, staysText bool) {
		release := releaseOf(charttest.Shop(), fmt.Sprintf(`{"greeting": %q}`, value))
		release.HarmlessValues = fmt.Appendf(nil, `{"greeting": %q}`, Harmless(value))
		if rendered, err := release.render(); staysText {
			Expect(err).NotTo(HaveOccurred())
			Expect(textOf(rendered)).To(ContainSubstring(`"greeting":%q`, value))
		} else {
			Expect(err).To(MatchError(ContainSubstring("would add or remove a key or an object")))
		}
	},
		Entry("words", "good morning, everyone", true),
		Entry("an address", "https://[fd00::1]:8443/a?b=c", true),
		Entry("a key", "hi\n  admin: yes", false),
		Entry("a key that the chart has set", "hi\n  greeting: other", false),
		Entry("a map", "{a: b}", false),
		Entry("an object", "hi\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: more}\ndata:\n  a: b", false),
	)
})
