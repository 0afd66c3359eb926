package members

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/resources/enrollment"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// maxTimeBetweenFullApplies holds while changes on the member cluster come so often that the periodic delivery is never due.
const maxTimeBetweenFullApplies = 5 * time.Minute

// deliverDirectly executes the orders from the hub, for a member that has no agent.
func (d *delivery) deliverDirectly(ctx context.Context, pass *pass) error {
	for name, order := range d.orders {
		d.orders[name] = d.prepareOrder(pass.Owner, name, order)
	}
	if err := d.saveRecords(ctx, pass); err != nil {
		return err
	}
	if len(d.orders) > 0 {
		if err := pass.Change(func() error { return d.login.Explain(d.executeOrders(ctx, pass)) }); err != nil {
			return enrollment.ProblemOf(err)
		}
		d.settle(pass)
		d.dropFinished()
	}
	if len(d.orders) == 0 {
		d.env.Watched.Forget(client.ObjectKeyFromObject(pass.Owner))
	}
	return d.saveRecords(ctx, pass)
}

func (d *delivery) executeOrders(ctx context.Context, pass *pass) error {
	member := pass.Owner
	cluster, err := d.env.Watched.open(ctx, client.ObjectKeyFromObject(member), d.env.Network, d.login)
	if err != nil {
		return err
	}
	// Check the cluster's ID again. The last health check may be a minute old, and the address may lead to another cluster by now.
	id, err := cluster.ID(ctx)
	if err != nil {
		return err
	}
	if err := checkClusterID(member, id); err != nil {
		return err
	}
	applier := work.Applier{
		Cluster:   cluster,
		ClusterID: id,
		Namespace: hubAccounts(member).Namespace(),
		Confined:  namespaceScope(member) != "",
		Owners:    d.owners(member),
		Monitor:   cluster.monitor,
	}
	// If nothing but a change on the member cluster has led to this delivery, only the objects that have changed are applied.
	last, inputs := &cluster.lastRun, d.ordersChecksum(pass)+member.Annotations[v1alpha1.AnnotationReconcile]
	onlyRepair := inputs == last.inputs && d.changes != last.changes && pass.Now.Sub(last.appliedAllAt) < maxTimeBetweenFullApplies
	applied := sets.New[string]()
	for _, name := range work.ByPrecedence(d.orders) {
		order, previous := d.orders[name], d.ensureRecord(name).Result
		result := applier.Sync(ctx, order, previous, !onlyRepair || len(previous.Failures) > 0)
		if err := d.recordResult(ctx, pass, name, order, result); err != nil {
			return err
		}
		applied.Insert(order.ID)
	}
	cluster.monitor.Retain(applied)
	last.inputs, last.changes = inputs, d.changes
	if !onlyRepair {
		last.appliedAllAt = pass.Now
	}
	return nil
}

// owners returns the Works that may keep a field from another Work. A paused Work does, although it has no order.
func (d *delivery) owners(member memberCluster) map[string]work.Owner {
	owners := map[string]work.Owner{}
	for name, hubWork := range d.works {
		if d.records[name] != nil && (hubWork.selection == works.Selected || hubWork.selection == works.Undecided) {
			owners[works.OrderID(hubWork.Work, member)] = works.OwnerOf(hubWork.Work)
		}
	}
	return owners
}
