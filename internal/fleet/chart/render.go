package chart

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
)

// render runs in the child process. Whether the chart is repeatable is judged without the installed objects,
// because a repeatable result is shared with other members.
func (r Release) render() (Rendered, error) {
	first, err := r.renderOnce(r.Values, nil, true)
	if err != nil {
		return Rendered{}, err
	}
	second, err := r.renderOnce(r.Values, nil, false)
	if first.Repeatable = err == nil && reflect.DeepEqual(first, second); first.Repeatable || len(r.Installed) == 0 {
		return first, r.checkValuesStayText(first, nil)
	}
	upgraded, err := r.renderOnce(r.Values, r.Installed, false)
	if err != nil {
		return Rendered{}, err
	}
	return upgraded, r.checkValuesStayText(upgraded, r.Installed)
}

// renderOnce does what `helm template --include-crds --no-hooks` does.
func (r Release) renderOnce(overrides []byte, installed []work.Manifest, validate bool) (Rendered, error) {
	// Helm changes both the chart and the values, so each rendering loads them anew.
	chart, err := loader.LoadArchive(bytes.NewReader(r.Archive))
	if err != nil {
		return Rendered{}, fmt.Errorf("reading the archive: %w", err)
	}
	values, err := common.ReadValues(overrides)
	if err != nil {
		return Rendered{}, fmt.Errorf("reading spec.helm.values: %w", err)
	}
	kubernetes, err := common.ParseKubeVersion(r.KubernetesVersion)
	if err != nil {
		return Rendered{}, fmt.Errorf("reading the member's Kubernetes version: %w", err)
	}
	if err := checkInstallable(chart, kubernetes); err != nil {
		return Rendered{}, err
	}
	if err := chartutil.ProcessDependencies(chart, values); err != nil {
		return Rendered{}, err
	}
	if validate {
		if err := checkSchemasAreSelfContained(chart); err != nil {
			return Rendered{}, err
		}
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *kubernetes
	options := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	scope, err := commonutil.ToRenderValuesWithSchemaValidation(chart, values, options, capabilities, !validate)
	if err != nil {
		return Rendered{}, err
	}
	// This engine has no client for a cluster, and resolves no host names. Helm itself leaves out the functions that read the environment.
	templates := engine.Engine{CustomTemplateFuncs: template.FuncMap{"lookup": lookupIn(installed)}}
	files, err := templates.RenderWithContext(context.Background(), chart, scope)
	if err != nil {
		return Rendered{}, err
	}
	return collect(chart, files)
}

func checkInstallable(chart *helmchart.Chart, kubernetes *common.KubeVersion) error {
	if chart.Metadata.Type == "library" {
		return errors.New("it is a library chart, which can't be installed")
	}
	if required := chart.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, kubernetes.String()) {
		return fmt.Errorf("it needs Kubernetes %s, and the member runs %s", required, kubernetes.Version)
	}
	for _, dependency := range chart.Metadata.Dependencies {
		if !slices.ContainsFunc(chart.Dependencies(), func(packed *helmchart.Chart) bool { return packed.Name() == dependency.Name }) {
			return fmt.Errorf("its archive lacks the chart %s, on which it depends", dependency.Name)
		}
	}
	return nil
}

// collect returns the chart's CRDs, and then its rendered objects in the order in which Helm installs them.
func collect(chart *helmchart.Chart, files map[string]string) (rendered Rendered, _ error) {
	maps.DeleteFunc(files, func(path, _ string) bool { return strings.HasSuffix(path, "NOTES.txt") })
	size := 0
	for _, content := range files {
		size += len(content)
	}
	if size > maxOutputBytes {
		return rendered, errOutputTooLarge
	}
	hooks, sorted, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return rendered, err
	}
	for _, hook := range hooks {
		description := fmt.Sprintf("%s %s %v", hook.Kind, hook.Name, hook.Events)
		rendered.SkippedHooks = append(rendered.SkippedHooks, fleet.Printable(description, 200))
	}
	var output manifestList
	for _, crd := range chart.CRDObjects() {
		if err := output.add(crd.Filename, crd.File.Data, false); err != nil {
			return rendered, err
		}
	}
	for _, manifest := range sorted {
		if err := output.add(manifest.Name, []byte(manifest.Content), manifest.Head.Kind == "Secret"); err != nil {
			return rendered, err
		}
	}
	rendered.Manifests, rendered.repeatedKeys = output.manifests, output.repeatedKeys
	return rendered, work.Validate(rendered.Manifests)
}

var errOutputTooLarge = fmt.Errorf("it renders to more than %d MiB", maxOutputBytes>>20)

type manifestList struct {
	manifests    []work.Manifest
	size         int
	repeatedKeys int
}

// add appends the documents of a YAML file. As in Helm, the last of two equal keys counts.
func (l *manifestList) add(path string, file []byte, confidential bool) error {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(fleet.TrimBOM(file))))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			if _, strictErr := yaml.YAMLToJSONStrict(document); strictErr != nil {
				l.repeatedKeys += strings.Count(strictErr.Error(), "already set in map")
			}
			document, err = yaml.YAMLToJSON(document)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if l.size += len(document); l.size > maxOutputBytes {
			return errOutputTooLarge
		}
		if string(document) != "null" {
			l.manifests = append(l.manifests, work.Manifest{Origin: path, Object: document, Confidential: confidential, FromChart: true})
		}
	}
}
