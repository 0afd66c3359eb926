package members

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/enrollment"
	"tenon.dev/tenon/internal/resources/hub/works"
	"tenon.dev/tenon/internal/utilities"
)

// failedOrderRetryPeriod is how often the delivery runs while the member cluster reports a failure.
const failedOrderRetryPeriod = 10 * time.Second

// WorkDelivery returns the handler that sends a member cluster an order for each of its Works, and stores the results in delivery records.
// If the member has an agent, the agent executes the orders. Otherwise the hub does.
//
// This is a handler of the member and not of the Work, so that a cluster that never answers delays no other cluster.
func (env Environment) WorkDelivery(
	identity *pipeline.Handle[string],
	approval *pipeline.Handle[pipeline.None],
	access *pipeline.Handle[Access],
	agentNamespace *pipeline.Handle[AgentNamespace],
) Handler {
	state := &delivery{env: env}
	action := &pipeline.Action[memberCluster, pipeline.None]{
		Base:     pipeline.Named(works.ResourceDeliveryRecords, identity, approval),
		Wanted:   func(pass *pass) bool { return !isDryRun(pass.Owner) },
		Timeout:  5 * time.Minute,
		Checksum: noChecksum[pipeline.None],
		Gather: func(ctx context.Context, pass *pass) error {
			key := client.ObjectKeyFromObject(pass.Owner)
			if err := state.findDestination(pass.Owner, access, agentNamespace); err != nil {
				env.Watched.Forget(key)
				return err
			}
			state.changes = env.Watched.changes(key)
			if err := state.readRecords(ctx, pass); err != nil {
				return err
			}
			if err := state.planOrders(ctx, pass); err != nil {
				return err
			}
			state.findSettling(pass)
			return nil
		},
		Inputs: state.inputs,
		Remove: func(ctx context.Context, pass *pass) error {
			env.Watched.Forget(client.ObjectKeyFromObject(pass.Owner))
			return pipeline.DeleteOwned(ctx, pass, pass.Key(works.ResourceDeliveryRecords), &corev1.ConfigMap{})
		},
	}
	action.Run = func(ctx context.Context, pass *pass) (none pipeline.None, err error) {
		if pass.Owner.HasAgent() {
			env.Watched.Forget(client.ObjectKeyFromObject(pass.Owner)) // A hosted member's mode can change.
			err = state.deliverThroughAgent(ctx, pass)
		} else {
			err = state.deliverDirectly(ctx, pass)
		}
		// A result that has just become healthy needs another pass to settle.
		state.findSettling(pass)
		if state.hasFailures() {
			action.Every = failedOrderRetryPeriod
		}
		return none, err
	}
	return action
}

// delivery is what one pass knows about the Works and ClusterWorks that may select a member. Each map's key is a DeliveryName.
type delivery struct {
	env Environment
	// agent is set for a member with an agent, and login for any other member.
	agent AgentNamespace
	login fleet.Login
	// changes counts the changes to the Works' objects that the hub has seen on a member without an agent.
	changes int64

	// configMap stores the records.
	configMap *corev1.ConfigMap
	records   works.DeliveryRecords
	works     map[string]workSelection
	// orders has the orders that the member cluster should execute.
	orders map[string]work.Order
	// settling names the Works that settle if this delivery finds them healthy.
	settling []string
}

// workSelection is a Work, and what it asks of this member.
type workSelection struct {
	works.Work
	selection works.Selection
	// version is the version of the Work that the member's order delivers.
	version string
}

// findDestination finds out where the orders go: to the agent's namespace, or to the member's API server.
func (d *delivery) findDestination(
	member memberCluster, access *pipeline.Handle[Access], agentNamespace *pipeline.Handle[AgentNamespace],
) (err error) {
	if !member.HasAgent() {
		connected, err := access.Get()
		d.login = connected.Login
		return err
	}
	// The heartbeat isn't checked. Orders must stay current while the agent is offline, or it could return to one that was withdrawn.
	d.agent, err = agentNamespace.Get()
	if err != nil || !d.agentHasReported() {
		return err
	}
	return enrollment.ProblemOf(checkClusterID(member, d.agent.Report.Facts.ClusterID))
}

// planOrders decides which order each Work has for the member.
func (d *delivery) planOrders(ctx context.Context, pass *pass) error {
	candidates, namespaceLabels, err := listWorks(ctx, pass)
	if err != nil {
		return err
	}
	d.works, d.orders = map[string]workSelection{}, map[string]work.Order{}
	for _, hubWork := range candidates {
		abandoned, err := works.IsAbandoned(ctx, pass, hubWork)
		if err != nil {
			return err
		}
		name := works.DeliveryName(hubWork)
		planned := workSelection{Work: hubWork, selection: works.SelectionOf(hubWork, pass.Owner, namespaceLabels, abandoned)}
		instruction, err := works.InstructionFor(ctx, d.env.Works, pass, hubWork, planned.selection)
		if err != nil {
			return err
		}
		// A member that was never sent a Work needs no order to remove it.
		if instruction != nil && (planned.selection == works.Selected || d.records[name] != nil) {
			d.orders[name], planned.version = instruction.Order, instruction.Version
		}
		d.works[name] = planned
	}
	d.dropFinished()
	return nil
}

// listWorks returns the Works in the member's namespace, and all ClusterWorks. With the latter, it returns the namespace's labels.
func listWorks(ctx context.Context, pass *pass) (candidates []works.Work, namespaceLabels map[string]string, _ error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pass.Owner.Namespace}}
	var namespaced v1alpha1.WorkList
	if err := pass.List(ctx, &namespaced, client.InNamespace(namespace.Name), client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("listing the Works in namespace %s: %w", namespace.Name, err)
	}
	for i := range namespaced.Items {
		candidates = append(candidates, &namespaced.Items[i])
	}
	var clusterWide v1alpha1.ClusterWorkList
	if err := pass.List(ctx, &clusterWide, client.UnsafeDisableDeepCopy); err != nil {
		return nil, nil, fmt.Errorf("listing ClusterWorks: %w", err)
	}
	for i := range clusterWide.Items {
		candidates = append(candidates, &clusterWide.Items[i])
	}
	if len(clusterWide.Items) > 0 {
		if err := pass.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); err != nil {
			return nil, nil, fmt.Errorf("reading the labels of Namespace %s: %w", pass.Owner.Namespace, err)
		}
	}
	return candidates, namespace.Labels, nil
}

// dropFinished forgets the records and the orders of the Works that the member cluster is done with.
func (d *delivery) dropFinished() {
	for name, record := range d.records {
		hubWork, exists := d.works[name]
		order, hasOrder := d.orders[name]
		switch {
		case !exists:
			// A missing Work is not an order to delete anything, so its objects stay on the member cluster.
			delete(d.records, name)
		case hubWork.selection == works.Unselected && record.ObjectsDeleted():
			delete(d.records, name)
		case hasOrder && order.Action != work.ActionApply && record.Fulfils(order):
			delete(d.orders, name)
			// While spec.removeFrom names the member, the Work's status needs the record to list the objects that were left behind.
			if len(record.LeftBehind) == 0 || hubWork.GetDeletionTimestamp() != nil {
				delete(d.records, name)
			}
		}
	}
}

// inputs returns a checksum that changes when there is a new order to send, an object to repair, or a new result to record.
func (d *delivery) inputs(pass *pass) (string, error) {
	return utilities.Checksum(d.ordersChecksum(pass), d.login.Checksum(), fmt.Sprint(d.changes, d.settling)), nil
}

func (d *delivery) ordersChecksum(pass *pass) string {
	report := d.agent.Report
	inputs := []string{string(d.configMap.UID), pass.Owner.Spec.ClusterID, report.Credential, strconv.Itoa(report.WorkVersion)}
	for _, name := range slices.Sorted(maps.Keys(d.works)) {
		order, hasOrder := d.orders[name]
		if hasOrder || d.records[name] != nil {
			hubWork := d.works[name]
			asked := fmt.Sprint(hubWork.selection, hubWork.GetUID(), works.NeedsHealth(hubWork.Work))
			inputs = append(inputs, name, asked, order.ID, order.Revision(), fmt.Sprint(report.Work[name]))
		}
	}
	return utilities.Checksum(inputs...)
}

func (d *delivery) hasFailures() bool {
	for name := range d.orders {
		if record := d.records[name]; record != nil && len(record.Failures) > 0 {
			return true
		}
	}
	return false
}
