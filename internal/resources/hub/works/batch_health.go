package works

import (
	"fmt"
	"slices"
	"time"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

const (
	// offlinePatience is how long a rollout waits for a member of its batch that has gone offline.
	offlinePatience = time.Minute
	// batchDeadline is how long a batch may take to become healthy, before the rollout counts as stopped.
	batchDeadline = 10 * time.Minute
)

// judgeBatches returns nil if no member of this rollout's batches holds it up. An earlier batch that turns unhealthy does so too.
func (r *rollout) judgeBatches() (verdict error) {
	for _, m := range r.fleet.matched() {
		if assignment := r.next.of(m); assignment != nil && assignment.Batch > 0 {
			cause, stopped := r.judgeMember(m, assignment)
			if stopped {
				return pipeline.Stall(v1alpha1.ReasonRolloutStopped,
					"the rollout of version %s has stopped, because %s. Correct the Work, or put the last version back", r.bundles.version,
					cause)
			}
			if cause != "" && verdict == nil {
				verdict = pipeline.WaitForWatch("RollingOut", "version %s is at batch %d, where %s", r.bundles.version, assignment.Batch,
					cause)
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

// judgeMember says why a member of a batch holds the rollout up, and whether a person must act. The cause is "" if it doesn't.
func (r *rollout) judgeMember(m *member, assignment *Assignment) (cause string, stopped bool) {
	applied := assignment.isApplied(m.record)
	if m.isSuspended() || assignment.isWithheld(m.record) || applied && !m.record.HealthChecked {
		return "", false
	}
	// A member of an early batch gets the same time to recover as it had to become healthy.
	deadline := assignment.Since.Add(batchDeadline)
	if applied && m.record.UnsettledAt.After(assignment.Since.Time) {
		deadline = m.record.UnsettledAt.Add(batchDeadline)
	}
	// What a member has shown about the version still counts after the member has gone offline.
	if applied && !m.record.IsHealthy() {
		cause, final := describeProblem(m)
		overdue := m.isOnline() && r.hasPassed(deadline) || !m.isOnline() && m.ready().LastTransitionTime.After(deadline)
		if stopped := final || overdue; stopped || m.isOnline() {
			return cause, stopped
		}
	}
	switch {
	case m.isAsleep(), applied && m.record.Settled:
		return "", false
	case m.isOnline() && applied:
		return fmt.Sprintf("member %s must stay healthy and in contact for %s", m.name, work.SettlingTime), false
	case m.isOnline():
		return fmt.Sprintf("member %s has not reported on it", m.name), r.hasPassed(deadline)
	case r.hasPassed(m.ready().LastTransitionTime.Add(offlinePatience)):
		return "", false
	}
	return fmt.Sprintf("member %s has just gone offline", m.name), false
}

// describeProblem names the worst object in a member's record, which is not healthy. It reports whether that object has failed.
func describeProblem(m *member) (cause string, final bool) {
	if len(m.record.Failures) > 0 {
		first := m.record.Failures[0]
		return fmt.Sprintf("%s failed on member %s: %s", first.Object, m.name, first.Message), true
	}
	i := slices.IndexFunc(m.record.Unhealthy, func(problem work.Failure) bool { return problem.Final })
	return describeUnhealthy(m.name, m.record.Unhealthy[max(i, 0)]), i >= 0
}

func describeUnhealthy(member string, problem work.Failure) string {
	return fmt.Sprintf("%s is not healthy on member %s: %s", problem.Object, member, problem.Message)
}

// lostBatch returns the names of a batch's members, if all of them have gone offline before they had settled.
func (r *rollout) lostBatch(number int) (names []string) {
	for _, m := range r.fleet.matched() {
		if assignment := r.next.of(m); number > 0 && assignment != nil && assignment.Batch == number {
			if m.isOnline() || m.isAsleep() || m.isSuspended() || assignment.isApplied(m.record) && m.record.Settled {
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
