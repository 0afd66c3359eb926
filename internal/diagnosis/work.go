package diagnosis

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// Work is how a Work or a ClusterWork stands.
type Work struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Verdict is one line for the person on call.
	Verdict string `json:"verdict"`
	Version string `json:"version,omitempty"`
	Ready   bool   `json:"ready"`
	Healthy bool   `json:"healthy"`
	// Reason and Message say why the Work is not Ready or, if it is, why it is not Healthy.
	Reason       string       `json:"reason,omitempty"`
	Message      string       `json:"message,omitempty"`
	Members      []WorkMember `json:"members"`
	SkippedHooks []string     `json:"skippedHooks,omitempty"`

	LeftBehind []v1alpha1.WorkLeftBehind `json:"leftBehind,omitempty"`
}

// WorkMember is how a Work stands on one member.
type WorkMember struct {
	Name    string              `json:"name"`
	Version string              `json:"version,omitempty"`
	Health  v1alpha1.WorkHealth `json:"health"`
	// Object is the first object that is failing.
	Object  string `json:"object,omitempty"`
	Message string `json:"message,omitempty"`
}

// OfWork reads a Work's status. It lists the members with a failing object first.
func OfWork(hubWork works.Work) Work {
	status := hubWork.WorkStatus()
	observed := status.ObservedGeneration == hubWork.GetGeneration()
	w := Work{
		Kind:         kube.KindOf(hubWork),
		Namespace:    hubWork.GetNamespace(),
		Name:         hubWork.GetName(),
		Version:      status.Version,
		Ready:        observed && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady),
		Healthy:      observed && meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionHealthy),
		Members:      []WorkMember{},
		SkippedHooks: status.SkippedHooks,
		LeftBehind:   status.LeftBehind,
	}
	state, explainedBy := workState(status, w)
	if !observed && explainedBy != v1alpha1.ConditionPaused {
		state, explainedBy = "waits for the operator to see its spec", ""
	}
	if condition := meta.FindStatusCondition(status.Conditions, explainedBy); condition != nil {
		w.Reason, w.Message = condition.Reason, condition.Message
	}
	w.Verdict = fmt.Sprintf("%s %s. Members with the current version: %d of %d. Healthy with it: %d.",
		kube.Describe(hubWork), state, status.Applied, status.Matched, status.Healthy)

	for _, entry := range status.Members {
		for _, name := range entry.Names {
			w.Members = append(w.Members, WorkMember{name, entry.Version, entry.Health, entry.Object, entry.Message})
		}
	}
	slices.SortFunc(w.Members, func(a, b WorkMember) int {
		return cmp.Or(cmp.Compare(min(len(b.Object), 1), min(len(a.Object), 1)), cmp.Compare(a.Name, b.Name))
	})
	return w
}

// workState returns the predicate of the verdict, and the condition that explains it.
func workState(status *v1alpha1.WorkStatus, w Work) (state, explainedBy string) {
	switch {
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPaused):
		return "is paused", v1alpha1.ConditionPaused
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return "has stalled", v1alpha1.ConditionStalled
	case !w.Ready:
		return "is being delivered", v1alpha1.ConditionReady
	case status.Matched == 0:
		return "selects no member", ""
	case !w.Healthy:
		return "is delivered, but is not healthy", v1alpha1.ConditionHealthy
	}
	return "is healthy", ""
}
