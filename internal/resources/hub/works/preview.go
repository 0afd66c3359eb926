package works

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
)

// Preview is what a Work would do, if it had a given spec.
type Preview struct {
	Version      string
	SkippedHooks []string
	// Members has the members that the Work would match or has been sent to. Those that would change come first, in their order.
	Members []MemberPreview
}

// MemberPreview is what a Work would do on one member.
type MemberPreview struct {
	Name string
	// Batch is zero if the member would change without waiting for a batch, or would not change.
	Batch int
	// Changes compare the new manifests with those that the member was last assigned. They don't show drift.
	Changes []work.Change
	// Failures are the manifests that would fail whatever the member's state.
	Failures []work.Failure
	// Note says what else would happen, or what the member would wait for.
	Note string
}

// Preview pulls and renders as a Work's handlers do, but stores nothing. It returns the problem on which the Work would stall.
func (env Environment) Preview(ctx context.Context, reader client.Reader, hubWork Work) (*Preview, error) {
	hubWork = hubWork.DeepCopyObject().(Work)
	// A plan says what would happen once a paused Work is resumed.
	annotations := hubWork.GetAnnotations()
	delete(annotations, v1alpha1.AnnotationPaused)

	proceed := func() error { return nil }
	manifests, err := env.packManifests(ctx, reader, hubWork)
	if err != nil {
		return nil, err
	}
	var archive ChartArchive
	if hubWork.WorkSpec().Helm != nil {
		if archive, err = env.chartOf(ctx, reader, hubWork, false, proceed); err != nil {
			return nil, err
		}
	}
	fleet, err := env.readFleet(ctx, reader, hubWork)
	if err != nil {
		return nil, err
	}
	dependencies, err := env.readDependencies(ctx, reader, hubWork)
	if err != nil {
		return nil, err
	}
	source := newSource(hubWork, manifests, archive)
	discard := func(context.Context, string, *corev1.Secret) error { return nil }
	bundles, err := (&bundleMaker{env: env, source: source, fleet: fleet, beforeMaking: proceed, store: discard}).makeAll(ctx, reader)
	// With a version that is already out, one member's problem goes into that member's note.
	if bundles.version == "" {
		return nil, err
	}
	p := previewer{rollout: newRollout(hubWork, fleet, dependencies, bundles, time.Now())}
	return &Preview{Version: bundles.version, SkippedHooks: bundles.skippedHooks(fleet), Members: p.members()}, nil
}

type previewer struct{ *rollout }

func (p previewer) members() (previews []MemberPreview) {
	outdated := p.outdatedMembers()
	batches := p.batchNumbers(outdated)
	others := slices.DeleteFunc(slices.Clone(p.fleet.members), func(m *member) bool { return slices.Contains(outdated, m) })
	for _, m := range slices.Concat(outdated, others) {
		switch {
		case m.isMatched():
			preview := p.matched(m)
			preview.Batch = batches[m]
			previews = append(previews, preview)
		case m.record != nil && !m.record.ObjectsDeleted():
			previews = append(previews, p.unmatched(m))
		}
	}
	return previews
}

// batchNumbers assumes that each batch becomes healthy, and that each member's dependencies do so in time.
func (p previewer) batchNumbers(outdated []*member) map[*member]int {
	numbers := map[*member]int{}
	if p.hubWork.WorkSpec().Rollout == nil || p.next.rollout.Finished {
		return numbers
	}
	unhindered := *p.rollout
	unhindered.dependencies = nil
	candidates := slices.DeleteFunc(slices.Clone(outdated), func(m *member) bool { return !m.isOnline() })
	for number := p.lastBatch() + 1; len(candidates) > 0; number++ {
		batch := unhindered.nextBatch(candidates)
		for _, m := range batch {
			numbers[m] = number
		}
		candidates = candidates[len(batch):]
	}
	return numbers
}

func (p previewer) matched(m *member) MemberPreview {
	preview := MemberPreview{Name: m.name}
	wanted, prepared := p.bundles.wanted[m]
	if !prepared {
		preview.Note = p.bundles.unprepared[m]
		return preview
	}
	before, after := p.bundles.manifestsOf(p.fleet.currentAssignment(m)), p.bundles.manifestsOf(&Assignment{bundleReference: wanted})
	preview.Changes, preview.Failures = work.Compare(before, after)
	switch blocked := p.dependencies.obstacleFor(m); {
	case len(preview.Changes) == 0:
	case !m.isOnline():
		preview.Note = "offline or asleep, and would catch up later"
	case blocked != nil:
		preview.Note = blocked.message
	}
	return preview
}

func (p previewer) unmatched(m *member) MemberPreview {
	if m.selection != Removed || p.hubWork.WorkSpec().DeletionPolicy == v1alpha1.RemovalOrphan {
		return MemberPreview{Name: m.name, Note: "no longer selected, and would keep its objects"}
	}
	changes, _ := work.Compare(p.bundles.manifestsOf(p.fleet.currentAssignment(m)), nil)
	return MemberPreview{Name: m.name, Changes: changes, Note: "the Work would be removed"}
}
