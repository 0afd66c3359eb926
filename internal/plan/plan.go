package plan

import (
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// A Plan is what one reconcile pass over a tenant would do. It holds no value of a Secret.
type Plan struct {
	Tenant client.ObjectKey
	// Deleting and Paused each mean that the operator would not run this pass.
	Deleting, Paused bool
	// Steps has an entry for each handler that would write, wait or stall.
	Steps []Step
	// Blocked counts the handlers that can't be planned, because they need a handler that would wait or stall.
	Blocked int
	Pods    PodEffect
	// Diff has a unified diff of each object that would change: first the file's own objects, and then the operator's.
	Diff string
	// Notes say what the plan assumes, or can't check.
	Notes []string
}

// PodEffect says whether a tenant's pods would be replaced.
type PodEffect int

const (
	// PodsStay means that no pod would be replaced.
	PodsStay PodEffect = iota
	// PodsRoll means that the pod template of a running tenant would change.
	PodsRoll
	// PodsUnknown means that the Deployment's handler is blocked.
	PodsUnknown
)

// A Step is what one handler would do.
type Step struct {
	Handler string
	// Writes are the handler's writes to the management cluster.
	Writes []Write
	// WritesElsewhere is set if the handler would write only to the tenant or to its datastore.
	WritesElsewhere bool
	// NewKeysReason is why the handler would generate new keys, if it would.
	NewKeysReason string
	// Stalls is set if the handler would stall or fail, and Waits if it would wait. Reason and Message then say why.
	Stalls, Waits   bool
	Reason, Message string
}

// A Write creates, updates or deletes one object.
type Write struct {
	// Object is a kind and a name, as in "Secret demo-ca".
	Object  string
	Deletes bool
}

// Stalls reports whether any handler would stall or fail.
func (p *Plan) Stalls() bool {
	for _, step := range p.Steps {
		if step.Stalls {
			return true
		}
	}
	return false
}

func summarize(tenant *v1alpha1.TenantControlPlane, outcomes []pipeline.Outcome, rolls bool) *Plan {
	plan := &Plan{
		Tenant:   client.ObjectKeyFromObject(tenant),
		Deleting: tenant.DeletionTimestamp != nil,
		Paused:   operations.IsPaused(tenant),
	}
	if rolls {
		plan.Pods = PodsRoll
	}
	for _, outcome := range outcomes {
		if outcome.State == v1alpha1.StateBlocked {
			plan.Blocked++
			if outcome.Handler == resources.ResourceDeployment {
				plan.Pods = PodsUnknown
			}
		}
		if step := stepOf(outcome); step.hasEffect() {
			plan.Steps = append(plan.Steps, step)
		}
	}
	return plan
}

func stepOf(outcome pipeline.Outcome) Step {
	// A tenant that can't go to another DataStore keeps running, so the handler of its placement blocks no other.
	staysPut := outcome.Handler == tenantdata.ResourcePlacement && outcome.State == v1alpha1.StateProgressing
	step := Step{
		Handler:         outcome.Handler,
		WritesElsewhere: outcome.Changed && len(outcome.Writes) == 0,
		NewKeysReason:   outcome.Regenerated,
		Stalls:          outcome.State == v1alpha1.StateStalled || outcome.State == v1alpha1.StateFailed,
		Waits:           outcome.State == v1alpha1.StateWaiting || staysPut,
		Reason:          outcome.Reason,
		Message:         outcome.Message,
	}
	for _, write := range outcome.Writes {
		step.Writes = append(step.Writes, Write{Object: kube.Describe(write.Object), Deletes: write.Deletes})
	}
	return step
}

func (s Step) hasEffect() bool {
	return len(s.Writes) > 0 || s.WritesElsewhere || s.NewKeysReason != "" || s.Stalls || s.Waits
}
