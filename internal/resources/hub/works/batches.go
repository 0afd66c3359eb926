package works

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// rollout decides which members get the current version now. It reads and writes nothing.
type rollout struct {
	hubWork      Work
	fleet        Fleet
	dependencies Dependencies
	bundles      Bundles
	now          time.Time

	// next are the assignments after this decision.
	next *Assignments
	// waiting says why a matched member has not been assigned the current version.
	waiting map[*member]obstacle
	// recheckAt, if set, is when the passing of time alone may change the decision.
	recheckAt time.Time
}

// newRollout carries over the assignments that still matter.
func newRollout(hubWork Work, fleet Fleet, dependencies Dependencies, bundles Bundles, now time.Time) *rollout {
	r := &rollout{hubWork: hubWork, fleet: fleet, dependencies: dependencies, bundles: bundles, now: now, waiting: map[*member]obstacle{}}
	earlier := fleet.assignments
	state := rolloutState{Version: bundles.version, Selectors: selectorsChecksum(hubWork)}
	// A selector that is widened brings in its new members batch by batch too.
	state.Finished = earlier.rollout.Finished && earlier.rollout.Version == state.Version && earlier.rollout.Selectors == state.Selectors
	r.next = &Assignments{
		resourceVersion: earlier.resourceVersion,
		specVersion:     SpecVersion(hubWork),
		rollout:         state,
		members:         map[client.ObjectKey]*Assignment{},
	}
	orphans := hubWork.WorkSpec().DeletionPolicy == v1alpha1.RemovalOrphan
	for _, m := range fleet.members {
		// A member that still has the objects keeps its bundle, which may hold a generated password, in case it is selected again.
		hasObjects := orphans || m.record != nil && !m.record.ObjectsDeleted()
		if current := fleet.currentAssignment(m); current != nil && (m.isMatched() || hasObjects) {
			kept := *current
			kept.Member = m.cluster.UID
			kept.Released = kept.Released || m.selection == Removed
			if earlier.rollout.Version != state.Version || kept.Released {
				kept.Batch, kept.Since = 0, metav1.Time{}
			}
			r.next.members[client.ObjectKeyFromObject(m.cluster)] = &kept
		}
	}
	return r
}

// advance assigns the current version to each member that may have it. It returns the outcome for the rollout's handler.
func (r *rollout) advance() error {
	outdated := r.outdatedMembers()
	if r.hubWork.WorkSpec().Rollout != nil && !r.next.rollout.Finished {
		if finished, verdict := r.advanceInBatches(outdated); !finished {
			return verdict
		}
	}
	r.next.rollout.Finished = true
	for _, assignment := range r.next.members {
		assignment.Batch, assignment.Since = 0, metav1.Time{}
	}
	for _, m := range outdated {
		if r.dependenciesAllow(m) {
			r.assign(m, 0)
		}
	}
	return nil
}

// outdatedMembers returns the members that need a new bundle, in the order in which a rollout takes them.
func (r *rollout) outdatedMembers() (outdated []*member) {
	for _, m := range r.fleet.matched() {
		wanted, prepared := r.bundles.wanted[m]
		switch current := r.next.of(m); {
		case !prepared:
			r.waiting[m] = obstacle{message: r.bundles.unprepared[m]}
		case current == nil, current.Released:
			outdated = append(outdated, m)
		case current.bundleReference == wanted:
			current.Version = r.bundles.version
		case current.Version == r.bundles.version:
			// The member has had its turn, and now its own values have changed.
			if r.dependenciesAllow(m) {
				current.bundleReference = wanted
			}
		default:
			outdated = append(outdated, m)
		}
	}
	// The members that the last version has broken come first. A correction heals them, and another bad version breaks no others.
	rank := func(m *member) int {
		if m.record != nil && m.record.HealthChecked && !m.record.IsHealthy() {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(outdated, func(a, b *member) int {
		return cmp.Or(cmp.Compare(r.stageOf(a), r.stageOf(b)), cmp.Compare(rank(a), rank(b)))
	})
	return outdated
}

// stageOf returns a text that sorts members by the value of spec.rollout.byLabel, with those that lack the label last.
func (r *rollout) stageOf(m *member) string {
	const afterEveryLabelValue = "~"
	if spec := r.hubWork.WorkSpec().Rollout; spec != nil {
		if value, labelled := m.cluster.Labels[spec.ByLabel]; labelled {
			return value
		}
	}
	return afterEveryLabelValue
}

func (r *rollout) dependenciesAllow(m *member) bool {
	blocked := r.dependencies.obstacleFor(m)
	if blocked != nil {
		r.waiting[m] = *blocked
	}
	return blocked == nil
}

func (r *rollout) assign(m *member, batch int) {
	assignment := &Assignment{bundleReference: r.bundles.wanted[m], Version: r.bundles.version, Member: m.cluster.UID, Batch: batch}
	if batch > 0 {
		assignment.Since = metav1.NewTime(r.now).Rfc3339Copy()
	}
	r.next.members[client.ObjectKeyFromObject(m.cluster)] = assignment
	delete(r.waiting, m)
}

// advanceInBatches starts the next batch if the earlier ones are healthy. It reports whether the rollout has finished.
func (r *rollout) advanceInBatches(outdated []*member) (finished bool, verdict error) {
	var candidates []*member
	for _, m := range outdated {
		r.waiting[m] = obstacle{message: "waiting for its batch"}
		if blocked := r.dependencies.obstacleFor(m); blocked != nil {
			r.waiting[m] = *blocked
		}
		if m.isOnline() && !r.waiting[m].agentOutdated {
			candidates = append(candidates, m)
		}
	}
	if verdict := r.judgeBatches(); verdict != nil {
		return false, verdict
	}
	if len(candidates) == 0 {
		// If no member has shown that the version works, the first ones to come online form a batch.
		return slices.ContainsFunc(r.fleet.matched(), r.provesVersion), nil
	}
	number := r.lastBatch() + 1
	for _, m := range r.nextBatch(candidates) {
		r.assign(m, number)
	}
	return false, r.judgeBatches()
}

// nextBatch takes members from the first stage only. A member that waits for a dependency holds up the next stage.
func (r *rollout) nextBatch(candidates []*member) []*member {
	var ready []*member
	for _, m := range candidates {
		if r.stageOf(m) == r.stageOf(candidates[0]) && r.dependencies.obstacleFor(m) == nil {
			ready = append(ready, m)
		}
	}
	size := cmp.Or(int(r.hubWork.WorkSpec().Rollout.BatchSize), len(ready))
	return ready[:min(size, len(ready))]
}

func (r *rollout) lastBatch() (last int) {
	for _, assignment := range r.next.members {
		last = max(last, assignment.Batch)
	}
	return last
}

func (r *rollout) provesVersion(m *member) bool {
	assignment := r.next.of(m)
	return assignment.isApplied(m.record) && assignment.Version == r.bundles.version && m.record.Settled
}
