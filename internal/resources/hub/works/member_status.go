package works

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/utilities"
)

// maxDetailedEntries limits how many entries of status.members have an object and a message. Each member may have its own.
const maxDetailedEntries = 100

// statusOf says how a Work stands on one matched member. The assignment is nil if the member has none.
func statusOf(m *member, assignment *Assignment, waiting obstacle) v1alpha1.WorkMembers {
	status := v1alpha1.WorkMembers{Names: []string{m.name}, Message: waiting.message}
	applied := assignment.isApplied(m.record)
	if applied {
		status.Version = assignment.Version
	} else if m.record != nil {
		status.Version = m.record.Version
	}
	blame := func(health v1alpha1.WorkHealth, failure work.Failure) {
		status.Health, status.Object, status.Message = health, failure.Object, failure.Message
	}
	switch {
	case m.isAsleep():
		status.Health, status.Message = v1alpha1.WorkAsleep, ""
	case m.isSuspended():
		status.Health, status.Message = v1alpha1.WorkOffline, "the MemberCluster is paused, or is a dry run"
	case !m.isOnline():
		status.Health, status.Message = v1alpha1.WorkOffline, "the MemberCluster is not Ready: "+cmp.Or(m.ready().Reason, "it is new")
	case assignment.isWithheld(m.record):
		blame(v1alpha1.WorkHealthUnknown, withheldFailure(m.record.Withheld.Cause))
	case waiting.agentOutdated:
		status.Health, status.Message = v1alpha1.WorkHealthUnknown, waiting.message+": upgrade the agent"
	case !applied:
		status.Health, status.Message = v1alpha1.WorkPending, cmp.Or(waiting.message, "waiting for the member to report")
	case len(m.record.Failures) > 0 && m.record.Failures[0].Conflict:
		blame(v1alpha1.WorkConflict, m.record.Failures[0])
	case len(m.record.Failures) > 0:
		blame(v1alpha1.WorkFailed, m.record.Failures[0])
	case !m.record.HealthChecked:
		status.Health, status.Message = v1alpha1.WorkHealthUnknown, "the agent is too old to report health: upgrade the agent"
	case len(m.record.Unhealthy) > 0:
		blame(v1alpha1.WorkUnhealthy, m.record.Unhealthy[0])
	default:
		status.Health = v1alpha1.WorkHealthy
	}
	return status
}

func withheldFailure(cause work.Failure) work.Failure {
	cause.Message += ", so the hub withholds the change: upgrade the agent"
	return cause
}

// addMember merges a member's entry into an equal one, if there is one.
func (s *DeliveryStatus) addMember(entry v1alpha1.WorkMembers) {
	isEqual := func(other v1alpha1.WorkMembers) bool {
		return other.Version == entry.Version && other.Health == entry.Health &&
			other.Object == entry.Object && other.Message == entry.Message
	}
	if len(s.Members) >= maxDetailedEntries && !slices.ContainsFunc(s.Members, isEqual) {
		entry.Object, entry.Message = "", ""
	}
	if i := slices.IndexFunc(s.Members, isEqual); i >= 0 {
		s.Members[i].Names = append(s.Members[i].Names, entry.Names...)
	} else {
		s.Members = append(s.Members, entry)
	}
}

// HealthCondition returns the status, the reason and the message of the Work's condition Healthy.
func (s *DeliveryStatus) HealthCondition() (status metav1.ConditionStatus, reason, message string) {
	for _, entry := range s.Members {
		problem := work.Failure{Object: entry.Object, Message: entry.Message}
		switch entry.Health {
		case v1alpha1.WorkUnhealthy, v1alpha1.WorkFailed, v1alpha1.WorkConflict:
			return metav1.ConditionFalse, string(entry.Health), describeUnhealthy(utilities.SummarizeNames(entry.Names), problem)
		default:
		}
	}
	switch {
	case s.Version == "":
		return metav1.ConditionUnknown, "NotDelivered", "the current spec is not being delivered: the condition Ready says why"
	case s.Healthy == s.Matched:
		return metav1.ConditionTrue, "Healthy", "every object is current on every member"
	}
	reason = "Pending"
	if slices.ContainsFunc(s.Members, func(entry v1alpha1.WorkMembers) bool { return entry.Health == v1alpha1.WorkHealthUnknown }) {
		reason = reasonAgentOutdated
	}
	return metav1.ConditionUnknown, reason,
		"the health of the current version is not known on " + utilities.SummarizeNames(s.unproven) + ": status.members says why"
}
