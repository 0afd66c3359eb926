package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// SetCondition sets one of the owner's conditions. It is for a Summary.
func (p *Pass[O]) SetCondition(condition string, status metav1.ConditionStatus, reason, message string) {
	meta.SetStatusCondition(&p.Owner.Report().Conditions, metav1.Condition{
		Type:               condition,
		Status:             status,
		Reason:             reason,
		Message:            stableMessage(message),
		ObservedGeneration: p.Owner.GetGeneration(),
		LastTransitionTime: metav1.NewTime(p.Now).Rfc3339Copy(),
	})
}

// Notice raises one of the kind's Notices. The owner has that condition for as long as each pass raises it.
// A handler lists the condition with Base.Raising, so that it keeps its last value while the handler can't do its work.
// If several handlers raise one condition, it has the first handler's reason and all their messages.
func (p *Pass[O]) Notice(condition, reason, format string, args ...any) {
	earlier := p.notices[condition]
	p.notices[condition] = Problem{
		Reason:  cmp.Or(earlier.Reason, reason),
		Message: strings.TrimPrefix(earlier.Message+"; "+fmt.Sprintf(format, args...), "; "),
	}
}

func (p *Pass[O]) setNotices() {
	for _, condition := range slices.Sorted(maps.Keys(p.engine.Kind.Notices)) {
		if notice, raised := p.notices[condition]; raised {
			p.SetCondition(condition, metav1.ConditionTrue, notice.Reason, notice.Message)
		} else if !p.pipeline.couldNotCheck(condition) {
			meta.RemoveStatusCondition(&p.Owner.Report().Conditions, condition)
		}
	}
}

// couldNotCheck reports whether a handler that may raise a notice was blocked, or has ended without a value.
func (p *Pipeline[O]) couldNotCheck(condition string) bool {
	return slices.ContainsFunc(p.steps, func(s *step[O]) bool {
		return slices.Contains(s.notices, condition) && s.State != "" && s.State != v1alpha1.StateSkipped && !s.usable()
	})
}

// setConditions sets Ready, and at most one of Reconciling and Stalled.
func (p *Pass[O]) setConditions(deletionWaits *Problem) {
	conditions := &p.Owner.Report().Conditions
	problem := p.pipeline.worstProblem()

	ready := meta.FindStatusCondition(*conditions, v1alpha1.ConditionReady)
	wasReady := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == p.Owner.GetGeneration()
	if problem == nil || problem.State == v1alpha1.StateProgressing && wasReady {
		p.SetCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "Reconciled", "everything is in place")
	} else {
		p.SetCondition(v1alpha1.ConditionReady, metav1.ConditionFalse, problem.Reason, problem.Message)
	}

	var abnormal string
	if problem = cmp.Or(ifStalled(problem), p.blockedStall(), ifStalled(deletionWaits), problem, deletionWaits); problem != nil {
		abnormal = v1alpha1.ConditionReconciling
		if problem.State == v1alpha1.StateStalled {
			abnormal = v1alpha1.ConditionStalled
		}
		p.SetCondition(abnormal, metav1.ConditionTrue, problem.Reason, problem.Message)
	}
	for _, condition := range []string{v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled, v1alpha1.ConditionPaused} {
		if condition != abnormal {
			meta.RemoveStatusCondition(conditions, condition)
		}
	}
}

// StatesByUrgency lists the states in which a handler has a problem, starting with the one that most needs attention.
var StatesByUrgency = []v1alpha1.ResourceState{
	v1alpha1.StateStalled, v1alpha1.StateFailed, v1alpha1.StateWaiting, v1alpha1.StateProgressing,
}

// worstProblem is the first of the problems that most need attention. It is nil when everything is in place.
func (p *Pipeline[O]) worstProblem() *Problem {
	for _, state := range StatesByUrgency {
		if i := slices.IndexFunc(p.steps, func(s *step[O]) bool { return s.State == state }); i >= 0 {
			return &p.steps[i].Problem
		}
	}
	return nil
}

// localAddress is how a network error names our own end of a connection, which differs on every try.
var localAddress = regexp.MustCompile(`\S+:\d+->`)

// stableMessage keeps a message the same from pass to pass, and short enough for an Event.
func stableMessage(message string) string {
	return utilities.ShortenMessage(localAddress.ReplaceAllString(message, ""), 1000)
}
