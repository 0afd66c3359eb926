package pipeline

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// armGuard runs once for each owner, before the owner gets its finalizer.
// So an owner that is already running never waits for the guard.
func (e *Engine[O]) armGuard(ctx context.Context, pass *Pass[O]) error {
	if e.ArmGuard == nil || e.Kind.NoFinalizer || controllerutil.ContainsFinalizer(pass.Owner, v1alpha1.Finalizer) {
		return nil
	}
	if err := pass.GoLive(); err != nil {
		return err
	}
	err := e.ArmGuard(ctx, pass.Owner)
	if err != nil && !outdated(err) {
		e.Events.Eventf(pass.Owner, nil, corev1.EventTypeWarning, "GuardNotArmed", "Reconcile",
			"nothing is created until the operator can protect it from an uninstall: %.800s", err)
	}
	return err
}

// retainer is an owner that has a deletion policy.
type retainer interface{ RetainOnDeletion() }

// DeletedWithCRD reports whether a custom resource is being deleted because its CustomResourceDefinition is.
// Such a deletion is a side effect of uninstalling Tenon, so it must destroy nothing.
// The answer comes from the API server, even in a pass on the cache. An object that isn't being deleted costs no request.
func (p *Pass[O]) DeletedWithCRD(ctx context.Context, object client.Object) (bool, error) {
	deletedAt := object.GetDeletionTimestamp()
	if deletedAt == nil {
		return false, nil
	}
	kind, err := p.engine.Client.GroupVersionKindFor(object)
	if err != nil {
		return false, err
	}
	mapping, err := p.engine.Client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return false, fmt.Errorf("looking up the resource of kind %s: %w", kind.Kind, err)
	}
	name := mapping.Resource.GroupResource().String()
	crd := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}}
	found, err := find(ctx, p.engine.Live, client.ObjectKey{Name: name}, crd)
	if err != nil {
		return false, fmt.Errorf("checking whether CustomResourceDefinition %s is being deleted: %w", name, err)
	}
	// If someone strips a terminating CRD of its finalizer, its objects stay in etcd. They reappear, still being deleted,
	// under the next CRD of that name, which is then younger than their deletion.
	return !found || crd.DeletionTimestamp != nil || !deletedAt.After(crd.CreationTimestamp.Time), nil
}

// retainIfUninstalling makes the clean-up of an owner that is deleted with its CRD keep all data and keys.
// The policy is stored in the owner's spec, where the passes of other kinds see it too.
func (e *Engine[O]) retainIfUninstalling(ctx context.Context, pass *Pass[O]) error {
	uninstalling, err := pass.DeletedWithCRD(ctx, pass.Owner)
	if err != nil || !uninstalling {
		return err
	}
	pass.KeepSecrets()
	owner, hasPolicy := client.Object(pass.Owner).(retainer)
	if !hasPolicy {
		return nil
	}
	before := pass.Owner.DeepCopyObject().(O)
	if err := pass.Edit(ctx, pass.Owner, owner.RetainOnDeletion); err != nil || utilities.Same(before, pass.Owner) {
		return err
	}
	e.Events.Eventf(pass.Owner, nil, corev1.EventTypeWarning, "DeletedWithCRD", "Delete",
		"the %s is being deleted because its CustomResourceDefinition is, so spec.deletionPolicy was changed to keep what it holds", e.Kind.Name)
	return nil
}
