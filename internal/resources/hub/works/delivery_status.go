package works

import (
	"context"
	"slices"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// The maximum lengths of the lists in a Work's status.
const (
	maxFailures   = 20
	maxLeftBehind = 50
)

const (
	// reasonNotSelected is for a member that still has a Work's objects, although the Work's selector doesn't match it.
	reasonNotSelected   = "NotSelected"
	reasonAgentOutdated = "AgentOutdated"
)

// DeliveryStatus summarizes a Work's results on all member clusters.
type DeliveryStatus struct {
	// WorkStatus has an empty Report.
	v1alpha1.WorkStatus

	// pending names the members that have not finished the current order.
	pending []string
	// held has an item for each member that is online, but may not have the current version yet.
	held []v1alpha1.WorkFailure
	// unproven names the matched members that are not known to be healthy with the current version.
	unproven []string
	// withheld has an item for each member whose agent is too old to be sent the current order.
	withheld []v1alpha1.WorkFailure
	// firstFailureIsConflict is set if the first of the Failures is a conflict with another Work.
	firstFailureIsConflict bool
	// unselected names the members that have the objects, although the selector doesn't match them.
	unselected []string
	// stillSelected names the members that are in spec.removeFrom, although the selector matches them.
	stillSelected []string
}

// Delivery returns the handler that fills in status from the members' delivery records.
// It runs even while the current spec can't be delivered, and then reports on the versions that the members have.
// When the Work is deleted, the handler waits until the members have deleted or orphaned its objects.
func Delivery[W Work](fleet *pipeline.Handle[Fleet], progress *Progress, status *DeliveryStatus) pipeline.Resource[W, pipeline.None] {
	return &pipeline.Action[W, pipeline.None]{
		Base: pipeline.Named("delivery", fleet),
		Run: func(_ context.Context, pass *pipeline.Pass[W]) (none pipeline.None, _ error) {
			status.Version, status.SkippedHooks = progress.version, progress.skippedHooks
			for _, m := range fleet.Value().members {
				if m.isMatched() {
					status.addMatched(pass.Owner, m, fleet.Value().currentAssignment(m), progress)
				} else if m.cluster.IsAccepted() {
					// A member that isn't accepted gets no orders. It matters only when the Work is deleted.
					status.addUnmatched(pass.Owner, m)
				}
			}
			return none, status.mostUrgentProblem(false)
		},
		Remove: func(ctx context.Context, pass *pipeline.Pass[W]) error {
			abandoned, err := IsAbandoned(ctx, pass, pass.Owner)
			if abandoned || err != nil {
				return err
			}
			members, err := listMembers(ctx, pass, pass.Owner)
			if err != nil {
				return err
			}
			for _, m := range members {
				status.addUnmatched(pass.Owner, m)
			}
			return status.mostUrgentProblem(true)
		},
	}
}

func (s *DeliveryStatus) addMatched(hubWork Work, m *member, assignment *Assignment, progress *Progress) {
	s.Matched++
	if slices.Contains(hubWork.WorkSpec().RemoveFrom, m.name) {
		s.stillSelected = append(s.stillSelected, m.name)
	}
	waiting, isWaiting := progress.waiting[m]
	entry := statusOf(m, assignment, waiting)
	s.addMember(entry)

	switch held := (v1alpha1.WorkFailure{Cluster: m.name, Object: "the Work", Message: waiting.message}); {
	case waiting.agentOutdated:
		s.withheld = append(s.withheld, held)
	case isWaiting && m.isOnline():
		s.held = append(s.held, held)
	case isWaiting:
		s.pending = append(s.pending, m.name)
	}
	hasCurrentVersion := progress.version != "" && !isWaiting
	applied := assignment != nil && s.addResult(m, assignment.Revision) && hasCurrentVersion
	if applied {
		s.Applied++
	}
	// A tenant that sleeps keeps the health that it last had.
	if applied && m.record.IsHealthy() && entry.Health != v1alpha1.WorkOffline {
		s.Healthy++
	} else {
		s.unproven = append(s.unproven, m.name)
	}
}

// addUnmatched adds a member that is not to have the Work, or not any longer.
func (s *DeliveryStatus) addUnmatched(hubWork Work, m *member) {
	policy := hubWork.WorkSpec().DeletionPolicy
	switch {
	case m.record == nil:
		// The member doesn't have the Work.
	case m.selection == Unselected && !m.record.ObjectsDeleted():
		s.unselected = append(s.unselected, m.name)
		s.addLeftBehind(m.name, "all objects", reasonNotSelected,
			"spec.clusterSelector no longer matches this member. To delete the objects, add the member to spec.removeFrom")
	case policy == v1alpha1.RemovalOrphan && !m.isOnline():
		// Orphaning deletes nothing, so the Work doesn't wait for a member that is offline.
	default:
		// When the removal is done, the member's handler drops the record, unless status must list objects that were left behind.
		// A Work that is being deleted waits until the record is gone.
		done := s.addResult(m, work.Order{Action: string(policy)}.Revision())
		if done && hubWork.GetDeletionTimestamp() != nil {
			s.pending = append(s.pending, m.name)
		}
	}
}

// addResult adds a member's result for the order with the given revision. It reports whether the member completed that order.
func (s *DeliveryStatus) addResult(m *member, revision string) (done bool) {
	record := m.record
	switch {
	case record != nil && record.Withheld != nil && record.Withheld.Revision == revision:
		cause := record.Withheld.Cause
		s.withheld = append(s.withheld, v1alpha1.WorkFailure{Cluster: m.name, Object: cause.Object, Message: cause.Message})
		s.addFailure(m.name, withheldFailure(cause))
		return false
	case record == nil || record.Revision != revision:
		if !slices.Contains(s.pending, m.name) {
			s.pending = append(s.pending, m.name)
		}
		return false
	}
	for _, failure := range record.Failures {
		s.addFailure(m.name, failure)
	}
	for _, left := range record.LeftBehind {
		s.addLeftBehind(m.name, left.Object, string(left.Reason), left.Reason.Explanation())
	}
	return len(record.Failures) == 0
}

func (s *DeliveryStatus) addFailure(member string, failure work.Failure) {
	if len(s.Failures) == 0 {
		s.firstFailureIsConflict = failure.Conflict
	}
	if len(s.Failures) < maxFailures {
		s.Failures = append(s.Failures, v1alpha1.WorkFailure{Cluster: member, Object: failure.Object, Message: failure.Message})
	}
}

func (s *DeliveryStatus) addLeftBehind(member, object, reason, message string) {
	if len(s.LeftBehind) < maxLeftBehind {
		s.LeftBehind = append(s.LeftBehind, v1alpha1.WorkLeftBehind{Cluster: member, Object: object, Reason: reason, Message: message})
	}
}

// mostUrgentProblem returns the handler's outcome. It is nil if every member is done.
func (s *DeliveryStatus) mostUrgentProblem(deleting bool) error {
	awaited, orphanHint := "report a result", ""
	if deleting {
		awaited, orphanHint = "remove the objects", ". To leave the objects in place, set spec.deletionPolicy to Orphan"
	}
	switch {
	case len(s.withheld) > 0:
		first := s.withheld[0]
		return pipeline.Stall(reasonAgentOutdated,
			"upgrade the agent on %s. It is of an earlier release, so the hub withholds this change (%s: %s)%s",
			first.Cluster, first.Object, first.Message, orphanHint)
	case len(s.Failures) > 0:
		first, reason := s.Failures[0], "ManifestFailed"
		if s.firstFailureIsConflict {
			reason = string(v1alpha1.WorkConflict)
		}
		return pipeline.Stall(reason, "%s failed on member %s: %s", first.Object, first.Cluster, first.Message)
	case len(s.stillSelected) > 0:
		return pipeline.Stall("Invalid",
			"spec.removeFrom names %s, which spec.clusterSelector still matches, so nothing was deleted there: change one of these fields",
			utilities.SummarizeNames(s.stillSelected))
	case len(s.unselected) > 0:
		return pipeline.Stall(reasonNotSelected,
			"spec.clusterSelector no longer matches %s, and nothing was deleted there. If that is a mistake, "+
				"correct the selector or the member's labels. To delete the objects, add the member to spec.removeFrom",
			utilities.SummarizeNames(s.unselected))
	case len(s.held) > 0:
		return pipeline.WaitForWatch("Waiting", "member %s is %s", s.held[0].Cluster, s.held[0].Message)
	case len(s.pending) > 0:
		return pipeline.WaitForWatch("Delivering", "waiting for %s to %s%s", utilities.SummarizeNames(s.pending), awaited, orphanHint)
	}
	return nil
}
