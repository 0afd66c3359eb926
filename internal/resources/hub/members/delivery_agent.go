package members

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// deliverThroughAgent records the results in the agent's report, publishes the current orders, and withdraws the obsolete ones.
// Each order is published as a Secret in the agent's namespace.
func (d *delivery) deliverThroughAgent(ctx context.Context, pass *pass) error {
	var orderSecrets corev1.SecretList
	if err := pass.List(ctx, &orderSecrets, client.InNamespace(d.agent.Namespace()), client.MatchingLabels(pass.Labels())); err != nil {
		return fmt.Errorf("listing the Secrets with the agent's orders in namespace %s: %w", d.agent.Namespace(), err)
	}
	published := map[string]work.Order{}
	for _, secret := range orderSecrets.Items {
		name := workNameOf(&secret)
		published[name] = work.ParseOrder(secret.Data)
		if d.records[name] == nil {
			continue
		}
		if err := d.recordResult(ctx, pass, name, published[name], d.agent.Report.Work[name]); err != nil {
			return err
		}
	}
	d.settle(pass)
	d.dropFinished()

	toPublish, err := d.ordersToPublish(ctx, pass, published)
	if err != nil {
		return err
	}
	if err := d.saveRecords(ctx, pass); err != nil {
		return err
	}
	for name, order := range toPublish {
		secret := &corev1.Secret{ObjectMeta: d.agent.ObjectMeta(work.OrderPrefix + name), Data: order.Data()}
		if err := pipeline.ApplyOwned(ctx, pass, secret); err != nil {
			return err
		}
	}
	for _, secret := range orderSecrets.Items {
		name := workNameOf(&secret)
		if !d.shouldWithdraw(name, published[name]) {
			continue
		}
		if err := kube.Delete(ctx, pass, &secret); err != nil {
			return err
		}
	}
	return nil
}

func workNameOf(orderSecret *corev1.Secret) string {
	return strings.TrimPrefix(orderSecret.Name, work.OrderPrefix)
}

func (d *delivery) agentHasReported() bool { return d.agent.Report.Credential != "" }

// ordersToPublish returns the orders that are safe to give to the agent, and adds them to the records.
func (d *delivery) ordersToPublish(ctx context.Context, pass *pass, published map[string]work.Order) (map[string]work.Order, error) {
	orders := map[string]work.Order{}
	if !d.agentHasReported() {
		// Until its first report, the hub knows neither which cluster the agent runs in, nor which release the agent is from.
		return orders, nil
	}
	for name, order := range d.orders {
		if !d.agent.Report.FromOldAgent() {
			orders[name] = d.prepareOrder(pass.Owner, name, order)
			continue
		}
		next, deletes, safe := d.prepareOrderForOldAgent(pass.Owner, name, order, published[name])
		if safe {
			orders[name] = next
		}
		// An old agent doesn't report what it deletes, so the Event says what it was told to delete.
		for _, object := range deletes {
			message := fmt.Sprintf("told the agent on %s to delete %s, if a Work created it", pass.Owner.Name, object)
			if err := d.emitEvent(ctx, pass, name, object, corev1.EventTypeNormal, work.ReasonDeleted, message); err != nil {
				return nil, err
			}
		}
	}
	return orders, nil
}

// shouldWithdraw reports whether a published order must be deleted from the agent's namespace.
func (d *delivery) shouldWithdraw(workName string, published work.Order) bool {
	if _, hasOrder := d.orders[workName]; hasOrder {
		return false
	}
	selection, oldAgent := d.works[workName].selection, d.agent.Report.FromOldAgent()
	switch {
	case d.records[workName] == nil, selection == works.Removed:
		return true
	case oldAgent && published.Action == work.ActionOrphan:
		// The agent may have executed this order already, and prepareOrderForOldAgent needs to know that.
		return false
	case selection == works.Unselected:
		// The manifests that an old agent was given are the hub's only record of what that agent would delete.
		return !oldAgent || published.Action != work.ActionApply
	}
	// If the Work selects the member again, a removal is withdrawn at once. An agent that is offline must not find it when it returns.
	return selection == works.Selected && published.Action != work.ActionApply
}
