package works

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

const (
	// settlingTime is how long a batch must stay healthy. A pod that crashes may be ready for a moment first.
	settlingTime = 10 * time.Second
	// offlinePatience is how long a rollout waits for a member of its batch that has gone offline.
	offlinePatience = time.Minute
	// batchDeadline is how long a batch may take to become healthy, before the rollout counts as stopped.
	batchDeadline = 10 * time.Minute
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
	selectors, _ := selectorsOf(hubWork) // The fleet could not have been read with an invalid selector.
	state := rolloutState{Version: bundles.version, Selectors: shortChecksum(selectors.namespaces.String(), selectors.members.String())}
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
			if earlier.rollout.Version != state.Version {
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
		case current != nil && current.bundleReference == wanted:
			current.Version = r.bundles.version
		case current != nil && current.Version == r.bundles.version:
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
	return assignment.isApplied(m.record) && assignment.Version == r.bundles.version && m.record.IsHealthy()
}

// judgeBatches returns nil if no member of this rollout's batches holds it up. An earlier batch that turns unhealthy does so too.
func (r *rollout) judgeBatches() (verdict error) {
	for _, m := range r.fleet.matched() {
		if assignment := r.next.of(m); assignment != nil && assignment.Batch > 0 {
			cause, stopped := r.judgeMember(m, assignment)
			if stopped {
				return pipeline.Stall(v1alpha1.ReasonRolloutStopped,
					"the rollout of version %s has stopped, because %s. Correct the Work, or put the last version back", r.bundles.version, cause)
			}
			if cause != "" && verdict == nil {
				verdict = pipeline.WaitForWatch("RollingOut", "version %s is at batch %d, where %s", r.bundles.version, assignment.Batch, cause)
			}
		}
	}
	if verdict != nil {
		return verdict
	}
	// A version can cut members off, as a broken network plugin does. Passing over them for ever would let it reach the whole fleet.
	last := r.lastBatch()
	if lost, lostBefore := r.lostBatch(last), r.lostBatch(last-1); len(lost) > 0 && len(lostBefore) > 0 {
		return pipeline.Stall(v1alpha1.ReasonRolloutStopped,
			"the rollout of version %s has stopped, because two whole batches went offline when they were given it (%s). "+
				"It goes on when one of those members is healthy, or is no longer selected",
			r.bundles.version, utilities.SummarizeNames(append(lostBefore, lost...)))
	}
	return nil
}

// judgeMember says why a member of a batch holds the rollout up, and whether that is for good. The cause is "" if it doesn't.
func (r *rollout) judgeMember(m *member, assignment *Assignment) (cause string, stopped bool) {
	applied := assignment.isApplied(m.record)
	switch {
	case m.isAsleep(), m.isSuspended(), assignment.isWithheld(m.record), applied && !m.record.HealthChecked:
		return "", false
	case !m.isOnline():
		if r.hasPassed(m.ready().LastTransitionTime.Add(offlinePatience)) {
			return "", false
		}
		return fmt.Sprintf("member %s has just gone offline", m.name), false
	case applied && m.record.IsHealthy():
		if r.hasPassed(m.record.HealthySince.Add(settlingTime)) {
			return "", false
		}
		return fmt.Sprintf("member %s must stay healthy for %s", m.name, settlingTime), false
	}
	overdue := r.hasPassed(assignment.Since.Add(batchDeadline))
	switch {
	case !applied:
		return fmt.Sprintf("member %s has not reported on it", m.name), overdue
	case len(m.record.Failures) > 0:
		first := m.record.Failures[0]
		return fmt.Sprintf("%s failed on member %s: %s", first.Object, m.name, first.Message), true
	}
	final := slices.IndexFunc(m.record.Unhealthy, func(problem work.Failure) bool { return problem.Final })
	return describeUnhealthy(m.name, m.record.Unhealthy[max(final, 0)]), overdue || final >= 0
}

func describeUnhealthy(member string, problem work.Failure) string {
	return fmt.Sprintf("%s is not healthy on member %s: %s", problem.Object, member, problem.Message)
}

// lostBatch returns the names of a batch's members, if all of them have gone offline.
func (r *rollout) lostBatch(number int) (names []string) {
	for _, m := range r.fleet.matched() {
		if assignment := r.next.of(m); number > 0 && assignment != nil && assignment.Batch == number {
			if m.isOnline() || m.isAsleep() || m.isSuspended() {
				return nil
			}
			names = append(names, m.name)
		}
	}
	return names
}

// hasPassed also asks for another decision at that time, if it is still to come.
func (r *rollout) hasPassed(moment time.Time) bool {
	if !r.now.Before(moment) {
		return true
	}
	if r.recheckAt.IsZero() || moment.Before(r.recheckAt) {
		r.recheckAt = moment
	}
	return false
}
