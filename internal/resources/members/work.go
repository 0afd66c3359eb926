package members

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/hub"
	"tenon.dev/tenon/internal/utilities"
)

// Work sends the member its orders, through its agent or straight from the hub, and keeps the ledger.
// It is each member's own business, so one that never answers holds up no other.
func (f Fleet) Work(identity *pipeline.Handle[string], approval *pipeline.Handle[pipeline.None], access *pipeline.Handle[Access], mailbox *pipeline.Handle[Mailbox]) Handler {
	d := &delivery{}
	task := &pipeline.Task[member, pipeline.None]{
		Base:     pipeline.Named(hub.ResourceLedger, identity, approval),
		Wanted:   func(pass *pass) bool { return !dryRun(pass.Owner) },
		Timeout:  5 * time.Minute,
		Checksum: func(pipeline.None) string { return "" },
		Inputs:   func(*pass) (string, error) { return d.checksum(), nil },
		Remove: func(ctx context.Context, pass *pass) error {
			return pass.Remove(ctx, pass.Key(hub.ResourceLedger), &corev1.ConfigMap{})
		},
	}
	var reached Access
	task.Run = func(ctx context.Context, pass *pass) (none pipeline.None, err error) {
		// A Work is listed before it is sent, so that none is ever forgotten.
		for name := range d.orders {
			if _, listed := d.ledger[name]; !listed {
				d.ledger[name] = fleet.Result{}
			}
		}
		if err := d.store(ctx, pass); err != nil {
			return none, err
		}
		if pass.Owner.HasAgent() {
			err = d.post(ctx, pass)
		} else if len(d.orders) > 0 {
			err = f.on(reached.Login, func(cluster *fleet.Cluster) error { return d.carry(ctx, pass, cluster) })
		}
		if err != nil {
			return none, err
		}
		for name, order := range d.orders {
			if result := d.ledger[name]; len(result.Failures) > 0 {
				task.Every = 10 * time.Second
			} else if order.Action != fleet.ActionApply && result.Fulfils(order) {
				delete(d.ledger, name)
			}
		}
		return none, d.store(ctx, pass)
	}

	task.Gather = func(ctx context.Context, pass *pass) (err error) {
		if !pass.Owner.HasAgent() {
			reached, err = access.Get()
		} else if d.box, err = mailbox.Get(); err == nil && d.box.Report.Credential != "" {
			// Orders are kept current while the agent is away too: it must not return to one that was withdrawn.
			err = hub.Problem(sameCluster(pass.Owner, d.box.Report.Facts.ClusterID))
		}
		if err != nil {
			return err
		}
		return d.gather(ctx, pass)
	}
	return task
}

type delivery struct {
	stored *corev1.ConfigMap
	ledger hub.Ledger
	orders map[string]fleet.Order
	// works are all that exist. One with no order keeps the last that it had.
	works sets.Set[string]
	box   Mailbox
}

func (d *delivery) gather(ctx context.Context, pass *pass) error {
	d.stored = &corev1.ConfigMap{}
	found, err := pass.Find(ctx, pass.Key(hub.ResourceLedger), d.stored)
	if found {
		_, err = pass.FindOwn(ctx, pass.Key(hub.ResourceLedger), d.stored)
	} else {
		d.stored.ObjectMeta = pass.Stored(hub.ResourceLedger)
	}
	if err := cmp.Or(err, pipeline.CheckFormat(d.stored)); err != nil {
		return err
	}
	var works v1alpha1.WorkList
	if err := pass.List(ctx, &works, client.InNamespace(pass.Owner.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("listing the Works: %w", err)
	}
	d.ledger, d.orders, d.works = hub.LedgerIn(d.stored), map[string]fleet.Order{}, sets.New[string]()
	for _, work := range works.Items {
		d.works.Insert(work.Name)
		_, listed := d.ledger[work.Name]
		order, err := hub.OrderFor(ctx, pass, &work, pass.Owner, listed)
		if err != nil {
			return err
		}
		if order != nil {
			d.orders[work.Name] = *order
		}
	}
	// A Work that is simply missing is no instruction: its objects stay.
	maps.DeleteFunc(d.ledger, func(name string, _ fleet.Result) bool { return !d.works.Has(name) })
	return nil
}

func (d *delivery) checksum() string {
	inputs := slices.Sorted(maps.Keys(d.ledger))
	for _, name := range slices.Sorted(maps.Keys(d.orders)) {
		inputs = append(inputs, name, d.orders[name].ID, d.orders[name].Revision(), fmt.Sprint(d.box.Report.Work[name]))
	}
	return utilities.Checksum(append(inputs, string(d.stored.UID), d.box.Report.Credential)...)
}

func (d *delivery) store(ctx context.Context, pass *pass) error {
	data := map[string]string{}
	for name, result := range d.ledger {
		encoded, err := json.Marshal(result)
		if err != nil {
			return err
		}
		data[name] = string(encoded)
	}
	if maps.Equal(data, d.stored.Data) {
		return nil
	}
	d.stored.Data = data
	return pass.Save(ctx, d.stored)
}

func (d *delivery) carry(ctx context.Context, pass *pass, cluster client.Client) error {
	applier := fleet.Applier{Cluster: cluster, Home: accountsOf(pass.Owner).Namespace(), Confined: scope(pass.Owner) != ""}
	return pass.Change(func() error {
		for _, name := range slices.Sorted(maps.Keys(d.orders)) {
			d.ledger[name] = applier.Carry(ctx, d.orders[name])
		}
		return nil
	})
}

// post leaves the orders for the agent, takes back those that are over, and copies its answers.
func (d *delivery) post(ctx context.Context, pass *pass) error {
	for name, order := range d.orders {
		if err := pass.Keep(ctx, &corev1.Secret{ObjectMeta: d.box.Named(fleet.OrderPrefix + name), Data: order.Data()}); err != nil {
			return err
		}
		if result := d.box.Report.Work[name]; result.Revision == order.Revision() {
			d.ledger[name] = result
		}
	}
	var posted corev1.SecretList
	if err := pass.List(ctx, &posted, client.InNamespace(d.box.Namespace()), client.MatchingLabels(pass.Labels())); err != nil {
		return fmt.Errorf("listing the agent's orders: %w", err)
	}
	for _, secret := range posted.Items {
		if _, listed := d.ledger[strings.TrimPrefix(secret.Name, fleet.OrderPrefix)]; !listed {
			if err := pass.Delete(ctx, &secret); err != nil {
				return err
			}
		}
	}
	return nil
}
