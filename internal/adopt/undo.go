package adopt

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/kubeadm"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/utilities"
)

// Undo gives the tenant back to Kamaji, from any step before Finish. Tenon's pods serve until Kamaji's are ready.
func (t *Takeover) Undo(ctx context.Context) error {
	if err := t.loadRecord(ctx); err != nil {
		return err
	}
	original, err := t.findKamajiTenant(ctx)
	switch {
	case err != nil:
		return err
	case original == nil && t.record == nil:
		return fmt.Errorf("there is no Kamaji tenant %s to go back to", t.key())
	case original == nil || original.GetDeletionTimestamp() != nil:
		return t.cannotUndo("Kamaji's TenantControlPlane has been deleted")
	case t.record != nil:
		err = t.giveBack(ctx)
	default:
		err = t.removeTenonMarks(ctx, original)
	}
	if err != nil {
		return err
	}
	// The record goes first. Once Kamaji runs again, the saved objects must never be put back.
	return t.run(ctx, step{"Deleting the record", once(t.deleteRecord)}, step{"Resuming Kamaji", once(t.resumeKamaji)})
}

// removeTenonMarks is all there is to undo if someone has resumed Kamaji by hand, and Kamaji has taken its objects back.
func (t *Takeover) removeTenonMarks(ctx context.Context, original metav1.Object) error {
	if adopted, err := t.findTenant(ctx); adopted != nil || err != nil {
		return cmp.Or(err, t.recordLost())
	}
	objects, err := t.readKamajiObjects(ctx, original)
	if err != nil || objects.Service == nil {
		return err
	}
	return t.restoreAll(slices.Concat(objects.files(), objects.routes()), withOwner)(ctx)
}

// isBeingUndone reports whether an undo has begun. The tenant may be nil.
func (t *Takeover) isBeingUndone(adopted tenant) bool {
	return t.record.Ending == v1alpha1.TakeoverUndoing || adopted != nil && adopted.Takeover() == v1alpha1.TakeoverUndoing
}

// abandonUndo lets a takeover go on after an unfinished undo. A deletion of Tenon's tenant can't be stopped, so it is completed.
func (t *Takeover) abandonUndo(ctx context.Context, adopted tenant) error {
	var steps []step
	if adopted == nil || adopted.DeletionTimestamp != nil {
		steps = t.removalSteps()
	}
	if t.record.Ending == v1alpha1.TakeoverUndoing {
		steps = append(steps, step{"Abandoning the undo", once(func(ctx context.Context) error { return t.chooseEnding(ctx, "") })})
	}
	return t.run(ctx, steps...)
}

func (t *Takeover) recordLost() error {
	return fmt.Errorf("both Kamaji and Tenon have a tenant %s, but Secret %s, which records the takeover, is missing: put it back",
		t.key(), t.recordKey().Name)
}

func (t *Takeover) cannotUndo(cause string) error {
	return fmt.Errorf("tenant %s can't go back to Kamaji, because %s: complete the takeover with `%s`, and then with --finish",
		t.key(), cause, t.Command(""))
}

// giveBack adds Kamaji's owner references last. Until then, deleting Kamaji's tenant removes nothing.
func (t *Takeover) giveBack(ctx context.Context) error {
	saved := t.record.Saved
	everything := slices.Concat(saved.files(), saved.routes(), []client.Object{saved.Deployment})
	return t.run(ctx, slices.Concat([]step{
		{"Pausing Tenon's tenant", t.pauseTenant},
		{"Checking that Kamaji is paused", once(t.keepKamajiPaused)},
		{"Detaching Tenon's pods from their Deployment", func(ctx context.Context) (string, error) {
			return t.freeDeploymentName(ctx, true)
		}},
		{"Restoring Kamaji's Secrets", once(t.restoreAll(saved.files(), withTenonKeys))},
		{"Starting Kamaji's pods", t.startKamajiPods},
		{"Leading the Service to Kamaji's pods", once(t.restoreAll(saved.routes(), withoutOwner))},
		{"Removing Tenon's pods", t.removePods(t.tenonWorkload)},
	}, t.removalSteps(), []step{
		{"Making Kamaji the owner again", once(t.restoreAll(everything, withOwner))},
	})...)
}

// removalSteps remove what is left of Tenon once Kamaji's pods serve alone.
func (t *Takeover) removalSteps() []step {
	return []step{
		{"Deleting Tenon's tenant, which leaves the data to Kamaji", t.deleteTenant},
		{"Removing Tenon's keys from Kamaji's Secrets", once(t.restoreAll(t.record.Saved.files(), withoutOwner))},
	}
}

// pauseTenant checks that Kamaji could still run the tenant, and keeps the operator from changing that.
func (t *Takeover) pauseTenant(ctx context.Context) (pending string, _ error) {
	adopted, err := t.findTenant(ctx)
	if err != nil {
		return "", err
	}
	if !t.isBeingUndone(adopted) || t.record.Ending == v1alpha1.TakeoverFinishing {
		if err := t.checkReversible(ctx, adopted); err != nil {
			return "", err
		}
	}
	if adopted == nil || adopted.DeletionTimestamp != nil {
		return "", t.chooseEnding(ctx, v1alpha1.TakeoverUndoing)
	}
	err = kube.Edit(ctx, t.Cluster, adopted, func() {
		annotate(adopted, v1alpha1.AnnotationTakeover, string(v1alpha1.TakeoverUndoing))
		annotate(adopted, v1alpha1.AnnotationPaused, "true")
	})
	if err != nil {
		return "", err
	}
	// The condition shows that the operator's last pass has ended.
	if !meta.IsStatusConditionTrue(adopted.Status.Conditions, v1alpha1.ConditionPaused) {
		return "waiting for Tenon's operator", nil
	}
	return "", t.chooseEnding(ctx, v1alpha1.TakeoverUndoing)
}

// checkReversible fails if the tenant has changed in a way that Kamaji's saved objects don't match. The tenant may be nil.
func (t *Takeover) checkReversible(ctx context.Context, adopted tenant) error {
	claimed, err := t.claimedDataStore(ctx)
	if err != nil {
		return err
	}
	if t.record.Ending == v1alpha1.TakeoverFinishing || adopted != nil && !adopted.Takeover().Reversible() {
		return t.cannotUndo("Tenon has begun to encrypt its Secrets")
	}
	if adopted == nil && claimed == "" {
		return nil
	}
	if adopted == nil || adopted.DeletionTimestamp != nil {
		return fmt.Errorf("the Tenon tenant %s has been deleted, and its data retained: bring it back with `%s`, and then undo",
			t.key(), t.Command(""))
	}

	deployment := &appsv1.Deployment{}
	if _, err := kube.Find(ctx, t.Cluster, t.key(), deployment); err != nil {
		return err
	}
	before, data := t.record.Tenant.Spec, adopted.Status.Data
	minor := max(utilities.MinorOf(adopted.Spec.Kubernetes.Tag()), utilities.MinorOf(adopted.Status.Version))
	switch {
	case adopted.Spec.DataStore != before.DataStore, data.Step != "", len(data.Kept) > 0,
		metav1.HasAnnotation(deployment.ObjectMeta, v1alpha1.AnnotationRevisions):
		return t.cannotUndo("its data has moved, or is moving, to another DataStore")
	case minor > utilities.MinorOf(before.Kubernetes.Tag()):
		return t.cannotUndo("it has been upgraded to a later minor version of Kubernetes")
	}
	for _, saved := range t.record.Saved.Secrets {
		if err := t.checkSecretUsable(ctx, saved); err != nil {
			return err
		}
	}
	return nil
}

func (t *Takeover) checkSecretUsable(ctx context.Context, saved *corev1.Secret) error {
	current := &corev1.Secret{}
	found, err := kube.Find(ctx, t.Cluster, client.ObjectKeyFromObject(saved), current)
	isRoot := found && slices.Contains(rootSecrets, handlerOf(saved, t.Name))
	for key, value := range saved.Data {
		if isRoot && strings.HasSuffix(key, ".key") && !bytes.Equal(value, current.Data[key]) {
			return t.cannotUndo("the key in Secret " + saved.Name + " has been rotated")
		}
		// A value that isn't a certificate has no expiry to check.
		if chain, err := kubeadm.ParseCertificates(value); err == nil && time.Now().After(chain[0].NotAfter) {
			return t.cannotUndo("Kamaji's certificate in Secret " + saved.Name + " has expired since")
		}
	}
	return err
}

// deleteTenant resumes the tenant only once it is being deleted, so that the operator does nothing but clean up.
func (t *Takeover) deleteTenant(ctx context.Context) (pending string, _ error) {
	adopted, err := t.findTenant(ctx)
	switch {
	case err != nil:
		return "", err
	case adopted == nil:
		return "", t.allowAdoption(ctx, false)
	case adopted.DeletionTimestamp == nil:
		return "waiting for Tenon's operator", kube.Delete(ctx, t.Cluster, adopted)
	}
	err = kube.Edit(ctx, t.Cluster, adopted, func() { delete(adopted.Annotations, v1alpha1.AnnotationPaused) })
	return "waiting for Tenon's operator: " + operations.ProgressOf(adopted), client.IgnoreNotFound(err)
}
