package works

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/utilities"
)

// The keys of a bundle's Secret, besides keyBundle.
const (
	keyRevision = "revision"
	// keySkippedHooks has a line for each hook of the chart.
	keySkippedHooks = "skippedHooks"
)

// longTimeout is for a handler that may render a chart, or write a Secret, for each of thousands of members.
const longTimeout = 10 * time.Minute

// bundleReference identifies a stored bundle.
type bundleReference struct {
	// Bundle ends the name of the bundle's Secret. That Secret never changes.
	Bundle string `json:"bundle"`
	// Inputs is a checksum of the source and the values that the bundle was made from.
	Inputs string `json:"inputs"`
	// Revision is that of an order to apply the bundle.
	Revision string `json:"revision"`
}

func bundleSuffix(id string) string { return resourceBundle + "-" + id }

// Bundles has the bundle of the Work's current version for each matched member.
type Bundles struct {
	version string
	// wanted lacks the members for which no bundle can be made, and unprepared says why.
	wanted     map[*member]bundleReference
	unprepared map[*member]string
	// stored has the Secrets of all of the Work's bundles, by their IDs.
	stored map[string]*corev1.Secret
}

// PrepareBundles returns the handler that stores a bundle for each member. Members with the same inputs share one.
// It makes the bundles of all members before any of them is assigned, so a mistake that shows for one member changes none.
func PrepareBundles[W Work](
	env Environment, manifests *pipeline.Handle[PackedManifests], chart *pipeline.Handle[ChartArchive], fleet *pipeline.Handle[Fleet],
) pipeline.Resource[W, Bundles] {
	return &pipeline.Action[W, Bundles]{
		Base:    pipeline.Named(resourceBundle, manifests, fleet),
		Timeout: longTimeout,
		Run: func(ctx context.Context, pass *pipeline.Pass[W]) (Bundles, error) {
			archive, _, err := chart.IfWanted()
			if err != nil {
				return Bundles{}, err
			}
			maker := &bundleMaker{
				env:          env,
				source:       newSource(pass.Owner, manifests.Value(), archive),
				fleet:        fleet.Value(),
				beforeMaking: pass.RequireLive,
				store: func(ctx context.Context, id string, secret *corev1.Secret) error {
					secret.ObjectMeta = secrets.StoredMeta(pass, bundleSuffix(id))
					return kube.Save(ctx, pass, secret)
				},
			}
			return maker.makeAll(ctx, pass)
		},
		Remove: func(ctx context.Context, pass *pipeline.Pass[W]) error {
			stored, err := env.listBundles(ctx, pass, pass.Owner)
			for _, secret := range stored {
				err = errors.Join(err, kube.Delete(ctx, pass, secret.DeepCopy()))
			}
			return err
		},
	}
}

// listBundles goes by the names of the Secrets too, because a user's copy of one has the same labels.
func (env Environment) listBundles(ctx context.Context, reader client.Reader, hubWork Work) (map[string]*corev1.Secret, error) {
	listed, err := env.listOwnSecrets(ctx, reader, hubWork, resourceBundle)
	bundles := map[string]*corev1.Secret{}
	for i := range listed {
		if name := listed[i].Name; IsObjectName(kube.KindOf(hubWork), hubWork.GetName(), resourceBundle, name) {
			bundles[name[len(name)-bundleIDLength:]] = &listed[i]
			err = cmp.Or(err, secrets.CheckFormat(&listed[i]))
		}
	}
	return bundles, err
}

const bundleIDLength = 16

func shortChecksum(parts ...string) string { return utilities.Checksum(parts...)[:bundleIDLength] }

// bundleMaker finds the stored bundle for each member, or makes a new one.
type bundleMaker struct {
	env    Environment
	source *source
	fleet  Fleet
	// beforeMaking may refuse to make a bundle. store must keep a new one.
	beforeMaking func() error
	store        func(ctx context.Context, id string, secret *corev1.Secret) error

	Bundles
}

func (b *bundleMaker) makeAll(ctx context.Context, reader client.Reader) (_ Bundles, err error) {
	b.Bundles = Bundles{version: b.source.version(), wanted: map[*member]bundleReference{}, unprepared: map[*member]string{}}
	if b.stored, err = b.env.listBundles(ctx, reader, b.source.hubWork); err != nil {
		return Bundles{}, err
	}
	matched := b.fleet.matched()
	if len(matched) > maxMembers {
		return Bundles{}, pipeline.Stall(reasonTooLarge,
			"the Work selects %d members, and the limit is %d: divide them between several Works", len(matched), maxMembers)
	}
	var firstProblem *pipeline.Problem
	for _, m := range matched {
		if b.source.hasChart() && m.cluster.Status.Version == "" {
			b.unprepared[m] = "waiting to report its Kubernetes version, for which the chart is rendered"
			continue
		}
		reference, err := b.findOrMake(ctx, m)
		problem, isProblem := errors.AsType[*pipeline.Problem](err)
		switch {
		case err == nil:
			b.wanted[m] = reference
		case !isProblem || problem.State != v1alpha1.StateStalled || b.holdsBackVersion(m, problem):
			return Bundles{}, err
		default:
			firstProblem, b.unprepared[m] = cmp.Or(firstProblem, problem), problem.Message
		}
	}
	if firstProblem != nil {
		return b.Bundles, pipeline.StallAndContinue(firstProblem.Reason, "%s", firstProblem.Message)
	}
	return b.Bundles, nil
}

// maxMembers lets a Work's assignments fit in one Secret.
const maxMembers = 2000

// holdsBackVersion reports whether a problem with one member's bundle keeps the version from all other members too.
// That is the rule for a new version, because the problem is most likely a mistake in the edit.
func (b *bundleMaker) holdsBackVersion(m *member, problem *pipeline.Problem) bool {
	earlier := b.fleet.assignments.rollout
	switch {
	case earlier.Version == b.version:
		return false
	case earlier.Selectors == selectorsChecksum(b.source.hubWork) && b.fleet.currentAssignment(m) == nil:
		// The member didn't get the last version either. It must not keep a correction from those that did.
		return false
	}
	// A member that is offline can't be upgraded to a Kubernetes version that the chart accepts.
	return m.isOnline() || problem.Reason == reasonValueMissing
}

func (b *bundleMaker) findOrMake(ctx context.Context, m *member) (bundleReference, error) {
	values, err := b.source.valuesFor(m)
	if err != nil {
		return bundleReference{}, err
	}
	inputs := shortChecksum(checksumWith(b.source.checksum, values))
	sharedID, privateID := inputs, ""
	if b.source.hasChart() {
		// The member's Kubernetes version is no part of the inputs. As with Helm, an upgrade of the cluster doesn't render a chart again.
		sharedID = shortChecksum(inputs, b.source.namespaceFor(m), m.cluster.Status.Version)
		privateID = shortChecksum(sharedID, m.cluster.Namespace, m.cluster.Name, m.cluster.Spec.ClusterID)
	}
	reference := func(id string) bundleReference {
		return bundleReference{Bundle: id, Inputs: inputs, Revision: string(b.stored[id].Data[keyRevision])}
	}
	current := b.fleet.currentAssignment(m)
	switch {
	case current != nil && current.Inputs == inputs && b.stored[current.Bundle] != nil:
		return reference(current.Bundle), nil
	case b.stored[sharedID] != nil:
		return reference(sharedID), nil
	case b.stored[privateID] != nil:
		return reference(privateID), nil
	}

	var made bundle
	err = b.env.unlessRecentlyFailed(ctx, shortChecksum(string(b.source.hubWork.GetUID()), sharedID, m.name), b.beforeMaking, func() error {
		made, err = b.source.bundleFor(ctx, m, values, b.manifestsOf(current))
		return err
	})
	if err != nil {
		return bundleReference{}, err
	}
	id := sharedID
	if made.private {
		id = privateID
	}
	secret := &corev1.Secret{Immutable: new(true), Data: secrets.Data{
		keyBundle:       made.packed,
		keyRevision:     []byte(work.Order{Action: work.ActionApply, Bundle: made.packed}.Revision()),
		keySkippedHooks: []byte(strings.Join(made.skippedHooks[:min(len(made.skippedHooks), maxSkippedHooks)], "\n")),
	}}
	if err := b.store(ctx, id, secret); err != nil {
		return bundleReference{}, err
	}
	b.stored[id] = secret
	return reference(id), nil
}

// manifestsOf returns the manifests of an assignment. It returns none if there is no assignment, or if its bundle is lost.
func (b Bundles) manifestsOf(assignment *Assignment) []work.Manifest {
	if assignment == nil || b.stored[assignment.Bundle] == nil {
		return nil
	}
	manifests, _ := work.Unpack(b.stored[assignment.Bundle].Data[keyBundle])
	return manifests
}

// currentAssignment returns nil if the member has no assignment, or if that was made for an earlier member of the same name.
// A member that was restored from a backup has a new UID too, but it still has its record.
func (f Fleet) currentAssignment(m *member) *Assignment {
	assignment := f.assignments.of(m)
	if assignment == nil || assignment.Member != m.cluster.UID && m.record == nil {
		return nil
	}
	return assignment
}

const maxSkippedHooks = 20

// skippedHooks returns the hooks of the first member's chart. Other members' values rarely lead to other hooks.
func (b Bundles) skippedHooks(fleet Fleet) []string {
	for _, m := range fleet.members {
		if reference, prepared := b.wanted[m]; prepared {
			return strings.FieldsFunc(string(b.stored[reference.Bundle].Data[keySkippedHooks]), func(r rune) bool { return r == '\n' })
		}
	}
	return nil
}
