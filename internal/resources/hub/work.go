package hub

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// KindWork is a Work's, as labels give it.
const KindWork = "Work"

const (
	// ResourceManifests is the handler of the Secret that holds a Work's manifests, packed.
	ResourceManifests = "manifests"
	// ResourceLedger is the handler of a member's Ledger.
	ResourceLedger = "work"
	keyBundle      = "bundle"
	keySpec        = "spec"
)

type (
	work     = *v1alpha1.Work
	workPass = pipeline.Pass[work]
)

// Manifests packs a Work's once, for all of its members. While that fails, they keep what they have.
func Manifests() pipeline.Resource[work, fleet.Order] {
	var packed []byte
	return &pipeline.Object[work, *corev1.Secret, fleet.Order]{
		Base:   pipeline.Named(ResourceManifests),
		Suffix: ResourceManifests,
		Gather: func(ctx context.Context, pass *workPass) error {
			manifests, err := gather(ctx, pass)
			if err != nil {
				return err
			}
			if packed, err = fleet.Pack(manifests); err != nil {
				return pipeline.Stall("TooLarge", "%v: split the Work", err)
			}
			return nil
		},
		Render: func(pass *workPass) (*corev1.Secret, error) {
			return &corev1.Secret{Data: pipeline.Data{keyBundle: packed, keySpec: specOf(pass.Owner)}}, nil
		},
		Observe: func(context.Context, *workPass, *corev1.Secret) (fleet.Order, error) {
			return fleet.Order{Action: fleet.ActionApply, Bundle: packed}, nil
		},
	}
}

func specOf(w work) []byte { return fmt.Appendf(nil, "%s/%d", w.UID, w.Generation) }

func gather(ctx context.Context, pass *workPass) (manifests []fleet.Manifest, _ error) {
	for i, manifest := range pass.Owner.Spec.Manifests {
		manifests = append(manifests, fleet.Manifest{Origin: fmt.Sprintf("spec.manifests[%d]", i), Object: manifest.Raw})
	}
	for _, key := range SecretsOf(pass.Owner) {
		data, found, err := pass.Referenced(ctx, key)
		if err != nil || !found {
			return nil, cmp.Or(err, pipeline.Stall(fleet.SecretMissing, "spec.secretRefs names Secret %s, which does not exist", key.Name))
		}
		for _, file := range slices.Sorted(maps.Keys(data)) {
			for _, manifest := range fleet.ParseManifests(data[file], "Secret "+key.Name+", key "+file) {
				manifest.Confidential = true
				manifests = append(manifests, manifest)
			}
		}
	}
	return manifests, nil
}

// SecretsOf lists those that a Work points to.
func SecretsOf(w work) (keys []client.ObjectKey) {
	for _, secret := range w.Spec.SecretRefs {
		keys = append(keys, client.ObjectKey{Namespace: w.Namespace, Name: secret.Name})
	}
	return keys
}

// OrderFor returns what a member is to do about a Work, which its ledger may list. There is no order while that is unknown.
func OrderFor(ctx context.Context, reader client.Reader, w work, m member, listed bool) (*fleet.Order, error) {
	order := &fleet.Order{ID: utilities.Checksum(m.Annotations[v1alpha1.AnnotationHubID], w.Name)[:16], Action: string(w.Spec.DeletionPolicy)}
	selector, err := metav1.LabelSelectorAsSelector(&w.Spec.ClusterSelector)
	switch {
	case w.DeletionTimestamp == nil && err != nil, w.Annotations[v1alpha1.AnnotationPaused] == "true":
		return nil, nil
	case w.DeletionTimestamp == nil && selector.Matches(labels.Set(m.Labels)):
		packed, err := Secret(ctx, reader, KindWork, client.ObjectKeyFromObject(w), ResourceManifests)
		// The manifests of an earlier spec may be meant for other members.
		if !bytes.Equal(packed.Data[keySpec], specOf(w)) {
			return nil, err
		}
		order.Action, order.Bundle = fleet.ActionApply, packed.Data[keyBundle]
	case !listed:
		return nil, nil
	}
	return order, nil
}

// Ledger lists each Work that a member has been sent and has not let go of, with the last result.
type Ledger map[string]fleet.Result

// LedgerIn reads a member's ConfigMap. An entry that is garbled still lists its Work.
func LedgerIn(stored *corev1.ConfigMap) Ledger {
	ledger := Ledger{}
	for name, encoded := range stored.Data {
		var result fleet.Result
		_ = json.Unmarshal([]byte(encoded), &result)
		ledger[name] = result
	}
	return ledger
}

// Tally is how a Work stands on its members.
type Tally struct {
	Matched, Applied int32
	Failures         []v1alpha1.WorkFailure
	// behind have yet to answer.
	behind []string
}

// Delivery counts what the members' own pipelines have done, and holds a deletion until they have let go.
func Delivery(manifests *pipeline.Handle[fleet.Order], tally *Tally) pipeline.Resource[work, pipeline.None] {
	return &pipeline.Task[work, pipeline.None]{
		Base: pipeline.Named("delivery", manifests),
		Run: func(ctx context.Context, pass *workPass) (none pipeline.None, _ error) {
			selector, err := metav1.LabelSelectorAsSelector(&pass.Owner.Spec.ClusterSelector)
			if err != nil {
				return none, pipeline.Stall("Invalid", "spec.clusterSelector can't be used: %v", err)
			}
			if err := tally.count(ctx, pass, selector, manifests.Value().Revision()); err != nil {
				return none, err
			}
			return none, tally.problem("waiting for %s")
		},
		Remove: func(ctx context.Context, pass *workPass) error {
			if err := tally.count(ctx, pass, labels.Nothing(), ""); err != nil {
				return err
			}
			return tally.problem("waiting for %s to remove the objects: to leave them, set spec.deletionPolicy to Orphan")
		},
	}
}

func (t *Tally) count(ctx context.Context, pass *workPass, selector labels.Selector, applied string) error {
	members, err := Members(ctx, pass, pass.Owner.Namespace, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	var stored corev1.ConfigMapList
	if err := pass.List(ctx, &stored, client.InNamespace(pass.Owner.Namespace), client.MatchingLabels{v1alpha1.LabelKind: KindMember, v1alpha1.LabelResource: ResourceLedger}); err != nil {
		return fmt.Errorf("listing the members' ledgers: %w", err)
	}
	ledgers := map[string]Ledger{}
	for _, ledger := range stored.Items {
		ledgers[ledger.Labels[v1alpha1.LabelName]] = LedgerIn(&ledger)
	}

	policy := pass.Owner.Spec.DeletionPolicy
	for _, m := range members {
		result, listed := ledgers[m.Name][pass.Owner.Name]
		revision := fleet.Order{Action: string(policy)}.Revision()
		matched := m.IsAccepted() && selector.Matches(labels.Set(m.Labels))
		switch {
		case matched:
			t.Matched, revision = t.Matched+1, applied
		case !listed, !m.IsAccepted() && !pass.Deleting(), policy == v1alpha1.RemovalOrphan && !meta.IsStatusConditionTrue(m.Status.Conditions, v1alpha1.ConditionReady):
			continue
		}
		switch {
		case result.Revision == revision && len(result.Failures) > 0:
			for _, failure := range result.Failures[:min(len(result.Failures), 20-len(t.Failures))] {
				t.Failures = append(t.Failures, v1alpha1.WorkFailure{Cluster: m.Name, Object: failure.Object, Message: failure.Message})
			}
		case result.Revision == revision && matched:
			t.Applied++
		default:
			t.behind = append(t.behind, m.Name)
		}
	}
	return nil
}

func (t *Tally) problem(waiting string) error {
	if len(t.Failures) > 0 {
		first := t.Failures[0]
		return pipeline.Stall("ManifestFailed", "on %s, %s: %s", first.Cluster, first.Object, first.Message)
	}
	if len(t.behind) > 0 {
		return pipeline.Wait("Delivering", waiting, utilities.Some(t.behind))
	}
	return nil
}
