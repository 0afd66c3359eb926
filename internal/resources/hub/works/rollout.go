package works

import (
	"bytes"
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
)

// Progress is what the rollout's handler has decided in this pass. It is empty if that handler couldn't run.
type Progress struct {
	version      string
	skippedHooks []string
	// waiting says why a matched member has not been assigned the current version.
	waiting map[*member]obstacle
}

// Rollout returns the handler that assigns bundles to members, and deletes the bundles that no member needs any more.
// It waits while a batch proves itself, and stalls if the batch fails.
func Rollout[W Work](
	fleet *pipeline.Handle[Fleet], dependencies *pipeline.Handle[Dependencies], bundles *pipeline.Handle[Bundles], progress *Progress,
) pipeline.Resource[W, pipeline.None] {
	return &pipeline.Action[W, pipeline.None]{
		Base:    pipeline.Named(ResourceRollout, fleet, dependencies, bundles),
		Timeout: longTimeout,
		Run: func(ctx context.Context, pass *pipeline.Pass[W]) (none pipeline.None, _ error) {
			r := newRollout(pass.Owner, fleet.Value(), dependencies.Value(), bundles.Value(), pass.Now)
			verdict := r.advance()
			if err := storeAssignments(ctx, pass, r.next); err != nil {
				return none, err
			}
			*fleet.Value().assignments = *r.next
			*progress = Progress{version: r.bundles.version, skippedHooks: r.bundles.skippedHooks(r.fleet), waiting: r.waiting}
			if err := deleteUnusedBundles(ctx, pass, r.bundles, r.next); err != nil {
				return none, err
			}
			if !r.recheckAt.IsZero() {
				pass.WakeAt(r.recheckAt)
			}
			return none, verdict
		},
		Remove: func(ctx context.Context, pass *pipeline.Pass[W]) error {
			return pipeline.DeleteOwned(ctx, pass, pass.Key(ResourceRollout), &corev1.Secret{})
		},
	}
}

func storeAssignments[W Work](ctx context.Context, pass *pipeline.Pass[W], assignments *Assignments) error {
	data, err := assignments.data()
	if err != nil {
		return err
	}
	secret := &corev1.Secret{}
	found, err := pipeline.FindOwned(ctx, pass, pass.Key(ResourceRollout), secret)
	if err != nil || maps.EqualFunc(data, secret.Data, bytes.Equal) {
		return err
	}
	if !found {
		secret.ObjectMeta = secrets.StoredMeta(pass, ResourceRollout)
	}
	// The write fails if someone has changed the assignments since they were read, and the pass then starts over.
	secret.ResourceVersion, secret.Data = assignments.resourceVersion, data
	return kube.Save(ctx, pass, secret)
}

func deleteUnusedBundles[W Work](ctx context.Context, pass *pipeline.Pass[W], bundles Bundles, assignments *Assignments) error {
	used := sets.New[string]()
	for _, reference := range bundles.wanted {
		used.Insert(reference.Bundle)
	}
	for _, assignment := range assignments.members {
		used.Insert(assignment.Bundle)
	}
	for id, secret := range bundles.stored {
		if used.Has(id) {
			continue
		}
		if err := kube.Delete(ctx, pass, secret.DeepCopy()); err != nil {
			return err
		}
	}
	return nil
}
