package members

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// prepareOrderForOldAgent is like prepareOrder, for an agent of the first release. Such an agent prunes without safeguards.
//
// It returns the next order on the way from the published one to the wanted one, and the objects that the agent will then delete.
// If no order is safe, the agent keeps the published one, and the record says why.
func (d *delivery) prepareOrderForOldAgent(
	member memberCluster, workName string, wanted, published work.Order,
) (next work.Order, deletes []string, safe bool) {
	record := d.ensureRecord(workName)
	if wanted.Action == work.ActionApply && wanted.Revision() != published.Revision() {
		if cause := d.needsCurrentAgent(workName, wanted); cause != nil {
			record.Withheld = &works.Withheld{Revision: wanted.Revision(), Cause: *cause}
			return work.Order{}, nil, false
		}
	}

	// The agent may still list the objects of an earlier Work or member with the same name, and it would prune them.
	// So it must confirm that it has forgotten them before it gets its first manifests, or the first ones after an Orphan order.
	reset := d.resetOrder(workName, wanted)
	neverSent := published.Action == "" && record.Revision == ""
	needsReset := (neverSent || published.Action == work.ActionOrphan) && wanted.Action != work.ActionOrphan
	resetConfirmed := published.Revision() == reset.Revision() && record.Fulfils(reset)
	if needsReset && !resetConfirmed {
		record.Tracked, record.Withheld = false, nil
		record.AddOrder(reset)
		return reset, nil, true
	}

	switch {
	case published.Action == "":
		// The agent has reported a result for an order that is gone, so the hub may have been restored from a backup.
		record.Tracked = false
	case record.Fulfils(published):
		record.Tracked = true
	}
	agent := work.OldAgent{
		Current:    published,
		LastResult: record.Result,
		Tracked:    record.Tracked,
		Namespace:  cmp.Or(namespaceScope(member), metav1.NamespaceDefault),
	}
	next, deletes, cause := agent.Next(wanted)
	if cause != nil {
		record.Withheld = &works.Withheld{Revision: wanted.Revision(), Cause: *cause}
		return next, nil, false
	}
	record.Withheld = nil
	record.AddOrder(next)
	return next, deletes, true
}

// needsCurrentAgent says which of a Work's features an old agent lacks. It returns nil if there is none.
// The hub itself puts in values, sets the target namespace and renders charts, so those work with every agent.
func (d *delivery) needsCurrentAgent(workName string, wanted work.Order) *work.Failure {
	if works.NeedsHealth(d.works[workName].Work) {
		return &work.Failure{Object: "the Work", Message: "spec.rollout and spec.dependsOn need an agent that reports health"}
	}
	return work.NeedsCurrentAgent(wanted)
}

// resetOrder returns an order that makes the agent forget a Work's objects without deleting any of them.
// The agent ignores the bundle. It only gives the order a revision of its own, so that an earlier Orphan order's result can't confirm it.
func (d *delivery) resetOrder(workName string, wanted work.Order) work.Order {
	return work.Order{ID: wanted.ID, Action: work.ActionOrphan, Bundle: works.SpecVersion(d.works[workName].Work)}
}
