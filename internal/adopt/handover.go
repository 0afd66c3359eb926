package adopt

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// handOver gives Kamaji's files and routes to Tenon's tenant. Their content stays, so Kamaji's pods go on using them.
// Before the tenant exists, it also puts back any that has been deleted.
func (t *Takeover) handOver(ctx context.Context) error {
	adopted, err := t.findTenant(ctx)
	if err != nil {
		return err
	}
	for _, saved := range slices.Concat(t.record.Saved.files(), t.record.Saved.routes()) {
		current := kube.Empty(saved)
		found, err := kube.Find(ctx, t.Cluster, client.ObjectKeyFromObject(saved), current)
		switch {
		case err != nil:
		case found && t.isKamajis(current):
			var relabelErr error
			err = kube.Edit(ctx, t.Cluster, current, func() { relabelErr = t.relabel(current) })
			err = cmp.Or(relabelErr, err)
		case !found && adopted == nil:
			current = asNew(saved)
			if err = t.relabel(current); err == nil {
				err = kube.Save(ctx, t.Cluster, current)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isKamajis also holds for an object that an unfinished undo has restored, and that has no owner yet.
func (t *Takeover) isKamajis(object client.Object) bool {
	isRestored := metav1.GetControllerOf(object) == nil && object.GetLabels()[resources.LabelKamajiProject] != ""
	return isRestored && !utilities.Managed(object.GetLabels()) || slices.ContainsFunc(object.GetOwnerReferences(), t.pointsToKamaji)
}

func (t *Takeover) pointsToKamaji(owner metav1.OwnerReference) bool {
	return owner.UID == t.record.KamajiUID
}

// relabel removes Kamaji's marks from an object, so that deleting Kamaji's tenant leaves the object alone, and adds Tenon's.
func (t *Takeover) relabel(object client.Object) error {
	object.SetOwnerReferences(slices.DeleteFunc(object.GetOwnerReferences(), t.pointsToKamaji))
	object.SetFinalizers(slices.DeleteFunc(object.GetFinalizers(), isKamajiName))
	handler := handlerOf(object, t.Name)
	if handler == "" {
		return nil
	}
	_, isSecret := object.(*corev1.Secret)
	if !isSecret {
		if err := kube.TakeFields(object, resources.LabelKamajiProject); err != nil {
			return err
		}
	}
	isKamajis := func(key, _ string) bool { return isKamajiName(key) }
	maps.DeleteFunc(object.GetLabels(), isKamajis)
	maps.DeleteFunc(object.GetAnnotations(), isKamajis)
	object.SetLabels(labels.Merge(object.GetLabels(), t.labelsOf(handler)))
	if slices.Contains(leafSecrets, handler) {
		annotate(object, v1alpha1.AnnotationRotate, "true")
	}
	return nil
}

// labelsOf returns the labels that Tenon gives the objects of one of the tenant's handlers.
func (t *Takeover) labelsOf(handler string) labels.Set {
	return utilities.HandlerLabels(resources.KindTenant, t.Name, handler)
}

// asNew returns a copy of a saved object that can be created.
func asNew(saved client.Object) client.Object {
	object := saved.DeepCopyObject().(client.Object)
	object.SetResourceVersion("")
	object.SetUID("")
	return object
}
