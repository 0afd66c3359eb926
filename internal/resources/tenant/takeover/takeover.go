// Package takeover has the handler that reports a takeover from Kamaji, and that finishes it.
//
// The command `tenon adopt` hands Kamaji's objects to a new tenant, and sets the tenant's AnnotationTakeover.
// Other handlers read that annotation too:
//
//   - The Service leads to Kamaji's pods until Tenon's are ready.
//   - The addons take over Kamaji's objects inside the tenant.
//   - The API servers store Secrets unencrypted while the takeover can be undone, and Kamaji's datastore login stays.
//   - Deleting the tenant never erases its data.
package takeover

import (
	"context"
	"time"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources/tenant/addons"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/rotation"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

type (
	tenant = *v1alpha1.TenantControlPlane
	pass   = pipeline.Pass[tenant]
)

// encryptionTimeout limits one try to encrypt all of a tenant's Secrets.
const encryptionTimeout = 10 * time.Minute

// nextSteps tell the user how each step of a takeover ends.
var nextSteps = map[v1alpha1.TakeoverStep]string{
	v1alpha1.TakeoverStarting: "Kamaji's pods may still be running: if `tenon adopt` was interrupted, run it again, or with --undo",
	v1alpha1.TakeoverServing: "the tenant's Secrets are not encrypted yet, so that it can go back to Kamaji: " +
		"run `tenon adopt` with --finish, or with --undo",
	v1alpha1.TakeoverFinishing: "the operator is encrypting the tenant's Secrets, and deleting Kamaji's datastore login",
	v1alpha1.TakeoverUndoing:   "the tenant is going back to Kamaji: if `tenon adopt --undo` was interrupted, run it again",
}

// Takeover has the handles that the handler takeover reads. It needs them only in the step Finishing.
type Takeover struct {
	Pods          *pipeline.Handle[controlplane.Pods]
	API           *pipeline.Handle[addons.API]
	Login         *pipeline.Handle[storage.Login]
	EncryptionKey *pipeline.Handle[secrets.Secret]
	// RecordedUse deletes Kamaji's login, and KamajiObjects deletes what Kamaji has left inside the tenant.
	RecordedUse, KamajiObjects *pipeline.Handle[pipeline.None]
}

// Handler returns the handler that raises the condition TakingOver, and removes the annotation once the takeover has finished.
func (t Takeover) Handler() pipeline.Resource[tenant, pipeline.None] {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:    pipeline.Named("takeover").Raising(v1alpha1.ConditionTakingOver),
		Timeout: encryptionTimeout,
		Wanted:  func(pass *pass) bool { return pass.Owner.Takeover() != "" },
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			step := pass.Owner.Takeover()
			next, known := nextSteps[step]
			if !known {
				return none, pipeline.Stall("TakeoverInvalid",
					"the annotation %s has the value %.32q, and only `tenon adopt` should set it: put its earlier value back",
					v1alpha1.AnnotationTakeover, step)
			}
			pass.Notice(v1alpha1.ConditionTakingOver, string(step), "%s", next)
			if step != v1alpha1.TakeoverFinishing {
				return none, nil
			}
			return none, t.finish(ctx, pass)
		},
	}
}

func (t Takeover) finish(ctx context.Context, pass *pass) error {
	if pass.Owner.Replicas() == 0 {
		return pipeline.Stall(v1alpha1.ReasonSleeping, "the takeover needs the tenant's API, but the tenant is scaled to zero: scale it up")
	}
	pods, err := t.Pods.Get()
	if err != nil {
		return err
	}
	if !pods.Settled() {
		return pipeline.Progress("RollingOut", "waiting for every pod to encrypt the Secrets that it writes")
	}
	for _, earlier := range []*pipeline.Handle[pipeline.None]{t.RecordedUse, t.KamajiObjects} {
		if _, err := earlier.Get(); err != nil {
			return err
		}
	}
	// The pods and those two handlers depend on these three, which have therefore succeeded.
	api, _ := t.API.Get()
	login, _ := t.Login.Get()
	key, _ := t.EncryptionKey.Get()
	if err := pass.RequireLive(); err != nil {
		return err
	}
	cluster, err := api.Client()
	if err != nil {
		return err
	}
	if err := rotation.EncryptSecrets(ctx, pass, cluster, login, key); err != nil {
		return err
	}
	return kube.Edit(ctx, pass, pass.Owner, func() { delete(pass.Owner.Annotations, v1alpha1.AnnotationTakeover) })
}
