package works

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/fleet/chart"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// source is one version of a Work: all that goes into its bundles, except for what differs between members.
type source struct {
	hubWork Work
	PackedManifests
	archive     ChartArchive
	chartValues json.RawMessage
	// checksum covers the source without its values.
	checksum string
	// placeholders says where each value is first asked for, by the value's name. It is empty if the Work has no spec.values.
	placeholders map[string]string
}

func newSource(hubWork Work, manifests PackedManifests, archive ChartArchive) *source {
	spec := hubWork.WorkSpec()
	s := &source{hubWork: hubWork, PackedManifests: manifests, archive: archive, placeholders: map[string]string{}}
	if spec.Helm != nil && spec.Helm.Values != nil {
		s.chartValues = spec.Helm.Values.Raw
	}
	s.checksum = utilities.Checksum[[]byte](s.packed, s.archive, s.chartValues, fmt.Append(nil, spec.TargetNamespace, spec.Values != nil))
	if spec.Values == nil {
		return s
	}
	for _, manifest := range append(slices.Clone(s.manifests), work.Manifest{Origin: "spec.helm.values", Object: s.chartValues}) {
		for _, name := range work.Placeholders(manifest.Object) {
			s.placeholders[name] = cmp.Or(s.placeholders[name], manifest.Origin)
		}
	}
	return s
}

func (s *source) hasChart() bool { return s.hubWork.WorkSpec().Helm != nil }

// version is what status calls this source.
func (s *source) version() string {
	spec := s.hubWork.WorkSpec()
	version := checksumWith(s.checksum, spec.Values)[:8]
	if s.hasChart() {
		return spec.Helm.Version + "-" + version
	}
	return version
}

func checksumWith(checksum string, values map[string]string) string {
	parts := []string{checksum}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		parts = append(parts, name, values[name])
	}
	return utilities.Checksum(parts...)
}

const reasonValueMissing = "ValueMissing"

// valuesFor returns the values that the source asks for, as they are for one member.
func (s *source) valuesFor(m *member) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.placeholders)) {
		value, found := m.cluster.Spec.Values[name]
		if !found {
			value, found = s.hubWork.WorkSpec().Values[name]
		}
		if !found {
			return nil, pipeline.Stall(reasonValueMissing, "%s has ${%.63s}, for which member %s has no value: "+
				"add it to spec.values here or in the MemberCluster, or write $${%.63s} to keep the text",
				s.placeholders[name], name, m.name, name)
		}
		values[name] = value
	}
	return values, nil
}

// namespaceFor returns the namespace of the objects that name none, as far as the hub knows it.
func (s *source) namespaceFor(m *member) string {
	confinedTo := m.cluster.Status.ConfinedTo
	if imported := m.cluster.Spec.Imported; imported != nil {
		confinedTo = imported.Namespace
	}
	return cmp.Or(s.hubWork.WorkSpec().TargetNamespace, confinedTo, metav1.NamespaceDefault)
}

// bundle is the packed manifests for one or more members.
type bundle struct {
	packed       []byte
	skippedHooks []string
	// private is set if the chart has generated something, such as a password. No other member may then get this bundle.
	private bool
}

// bundleFor puts in a member's values, and renders the chart. The member has the installed manifests now.
func (s *source) bundleFor(ctx context.Context, m *member, values map[string]string, installed []work.Manifest) (made bundle, err error) {
	spec, manifests := s.hubWork.WorkSpec(), slices.Clone(s.manifests)
	if spec.Values != nil {
		expander := work.Expander{Values: values}
		for i := range manifests {
			if manifests[i].Object, err = expander.Expand(manifests[i].Object); err != nil {
				return made, pipeline.Stall(reasonTooLarge, "putting in the values of member %s: %v", m.name, err)
			}
		}
	}
	if spec.TargetNamespace != "" {
		if manifests, err = work.InNamespace(manifests, spec.TargetNamespace); err != nil {
			return made, err
		}
	}
	if s.hasChart() {
		rendered, err := s.renderChart(ctx, m, values, installed)
		if err != nil {
			return made, err
		}
		manifests, made.skippedHooks, made.private = append(manifests, rendered.Manifests...), rendered.SkippedHooks, !rendered.Repeatable
	}
	if made.packed, err = work.Pack(manifests); err != nil {
		return made, pipeline.Stall(reasonTooLarge, "for member %s, %v: split the manifests between several Works", m.name, err)
	}
	return made, nil
}

func (s *source) renderChart(ctx context.Context, m *member, values map[string]string, installed []work.Manifest) (chart.Rendered, error) {
	spec := s.hubWork.WorkSpec()
	release := chart.Release{
		Archive:           s.archive,
		Name:              s.hubWork.GetName(),
		Namespace:         s.namespaceFor(m),
		KubernetesVersion: m.cluster.Status.Version,
		Values:            s.chartValues,
		Installed:         installed,
	}
	if spec.Values != nil {
		if err := putValuesIn(&release, values); err != nil {
			return chart.Rendered{}, pipeline.Stall(reasonTooLarge, "putting in the values of member %s: %v", m.name, err)
		}
	}
	rendered, err := chart.Render(ctx, release)
	if fault, isFault := errors.AsType[chart.Error](err); isFault {
		return rendered, pipeline.Stall("ChartInvalid", "version %s of the chart doesn't render for member %s: %v",
			spec.Helm.Version, m.name, fault)
	}
	if err != nil {
		return rendered, err
	}
	if len(rendered.Manifests) == 0 {
		rendered.Manifests = []work.Manifest{work.EmptySource("the chart")}
	}
	rendered.Manifests, err = work.InNamespace(rendered.Manifests, release.Namespace)
	return rendered, err
}

func putValuesIn(release *chart.Release, values map[string]string) (err error) {
	harmless := map[string]string{}
	for name, value := range values {
		harmless[name] = chart.Harmless(value)
	}
	if !maps.Equal(values, harmless) {
		if release.HarmlessValues, err = (&work.Expander{Values: harmless}).Expand(release.Values); err != nil {
			return err
		}
	}
	release.Values, err = (&work.Expander{Values: values}).Expand(release.Values)
	return err
}
