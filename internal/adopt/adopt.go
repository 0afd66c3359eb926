// Package adopt turns a running Kamaji tenant into a Tenon tenant, with the same address, keys, data and nodes.
//
// Both operators give the same names to a tenant's Service, Deployment and Secrets. So the objects change hands while
// the pods that use them keep running. The pods of one operator serve until those of the other are ready.
//
//   - [Takeover.Inspect] changes nothing. It says what would differ, and what rules a takeover out.
//   - [Takeover.Start] saves Kamaji's objects in a record, hands them to Tenon, and stops Kamaji's pods.
//   - [Takeover.Undo] puts the saved objects back.
//   - [Takeover.Finish] removes what Kamaji has left, and with it the way back.
//
// Each step looks at the cluster before it writes, so an interrupted command can be run again.
// Nothing here connects to the tenant or to its datastore. The operator does that work, as package takeover describes.
package adopt

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/plan"
)

type tenant = *v1alpha1.TenantControlPlane

// A Takeover works on one tenant, in the cluster's chosen namespace.
type Takeover struct {
	Cluster *operations.Cluster
	Name    string
	// Planner is called only if Kamaji's tenant has to be inspected.
	Planner func(context.Context) (*plan.Planner, error)
	Waiter  operations.Waiter
	// Announce is called with the description of each step, as the step begins. It may be nil.
	Announce func(step string)

	// record is nil until it has been read or written.
	record *record
	// recordSecret is the record's Secret as this run has last read or written it. It has no resourceVersion if there is none.
	recordSecret *corev1.Secret
}

// A step is polled until nothing is pending.
type step struct {
	description string
	poll        operations.Poll
}

// once makes a step's poll from work that waits for nothing.
func once(work func(context.Context) error) operations.Poll {
	return func(ctx context.Context) (string, error) { return "", work(ctx) }
}

func (t *Takeover) run(ctx context.Context, steps ...step) error {
	for _, next := range steps {
		if t.Announce != nil {
			t.Announce(next.description)
		}
		err := t.Waiter.Until(ctx, "tenant "+t.key().String(), func(ctx context.Context) (string, error) {
			if err := t.checkRecordUnchanged(ctx); err != nil {
				return "", err
			}
			pending, err := next.poll(ctx)
			if apierrors.IsConflict(err) {
				return "an object has changed meanwhile", nil
			}
			return pending, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Takeover) key() client.ObjectKey { return t.Cluster.Key(t.Name) }

// Command returns the command line that works on this tenant, with further flags.
func (t *Takeover) Command(flags string) string {
	return fmt.Sprintf("tenon adopt%s %s%s", t.Cluster.Flags, t.Name, flags)
}

// findTenant returns Tenon's tenant, or nil if there is none.
func (t *Takeover) findTenant(ctx context.Context) (tenant, error) {
	found := &v1alpha1.TenantControlPlane{}
	if exists, err := kube.Find(ctx, t.Cluster, t.key(), found); !exists {
		return nil, err
	}
	return found, nil
}

// markTenant sets the step of Tenon's tenant, unless another run has begun to undo the takeover.
func (t *Takeover) markTenant(ctx context.Context, next v1alpha1.TakeoverStep) error {
	current, err := t.Cluster.Tenant(ctx, t.Name)
	if err != nil {
		return err
	}
	if current.Takeover() == v1alpha1.TakeoverUndoing {
		return errOtherRun
	}
	return kube.Edit(ctx, t.Cluster, current, func() { annotate(current, v1alpha1.AnnotationTakeover, string(next)) })
}

// awaitTenant is the poll for a goal of Tenon's tenant. It fails if the tenant can't get there.
func (t *Takeover) awaitTenant(reached func(tenant) bool) operations.Poll {
	return func(ctx context.Context) (string, error) {
		current, err := t.Cluster.Tenant(ctx, t.Name)
		if err != nil || reached(current) {
			return "", err
		}
		return operations.ProgressOf(current), t.Cluster.CheckCanProgress(current)
	}
}

func isReady(current tenant) bool {
	return operations.TrueCondition(current, v1alpha1.ConditionReady) != nil
}

func annotate(object client.Object, key, value string) {
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
}
