package migration

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenant/storage"
)

// ResourceRestore is the handler whose status `tenon restore` follows. The command may write the data while it is Ready.
const ResourceRestore = "restore"

// Restore is the operator's part of `tenon restore`. The tenant has no pods while it has AnnotationRestore.
// The command sets that annotation to the archive's ID, and to RestoreLoaded once it has loaded the data.
func (t Tenant) Restore() Handler {
	return &pipeline.Action[tenant, pipeline.None]{
		Base:   pipeline.Named(ResourceRestore, t.Placement, t.Login),
		Wanted: func(pass *pass) bool { return pass.Owner.Annotations[v1alpha1.AnnotationRestore] != "" },
		Inputs: func(pass *pass) (string, error) {
			return fmt.Sprint(t.Placement.Value().Restore, pass.Owner.Generation), nil
		},
		Run: func(ctx context.Context, pass *pass) (none pipeline.None, _ error) {
			current, err := t.readCurrentData(ctx)
			if err != nil {
				return none, err
			}
			if annotation := t.Placement.Value().Restore; annotation != v1alpha1.RestoreLoaded {
				return none, beginRestore(ctx, pass, current, annotation)
			}
			return none, t.finishRestore(ctx, pass, current.claim)
		},
	}
}

// beginRestore notes in the ownership record that an archive is being loaded.
// The annotation is lost if the tenant is deleted, but the record stays with the partly loaded data.
func beginRestore(ctx context.Context, pass *pass, current currentData, archiveID string) error {
	record := current.record
	if record.Started {
		return pipeline.Stall("RestoreRefused",
			"schema %s of DataStore %s has data that a tenant has run on, and is never overwritten: "+
				"to run on that data, remove the annotation %s",
			record.Schema, current.access.DataStore.Name, v1alpha1.AnnotationRestore)
	}
	if record.Restoring == archiveID {
		return nil
	}
	record.Restoring = archiveID
	return pass.Change(func() error { return current.access.Store.SaveRecord(ctx, record) })
}

// finishRestore records that the data is complete, and lets the pods start.
func (t Tenant) finishRestore(ctx context.Context, pass *pass, claim storage.Claim) error {
	stores := t.claimedStores()
	for _, access := range stores.All() {
		if err := t.raiseRevisions(ctx, pass, t.Login.Value(), access); err != nil {
			return err
		}
	}
	record, err := claim.Record(ctx, stores.Access)
	if err != nil {
		return err
	}
	if !record.Started {
		// Another run of the command may still be writing with the current login. So that is revoked, and the pods get a new one.
		if err := requestNewLogin(ctx, pass); err != nil {
			return err
		}
		record.Started, record.KubernetesVersion, record.Restoring = true, pass.Owner.Spec.Kubernetes.Tag(), ""
		if err := pass.Change(func() error { return stores.Store.Revoke(ctx, record) }); err != nil {
			return err
		}
	}
	return kube.Edit(ctx, pass, pass.Owner, func() {
		delete(pass.Owner.Annotations, v1alpha1.AnnotationRestore)
		delete(pass.Owner.Annotations, v1alpha1.AnnotationRestoreRun)
	})
}

func requestNewLogin(ctx context.Context, pass *pass) error {
	secret := &corev1.Secret{}
	found, err := pass.Find(ctx, pass.Key(v1alpha1.ResourceDataStoreCertificate), secret)
	if !found {
		return err
	}
	return kube.Edit(ctx, pass, secret, func() { metav1.SetMetaDataAnnotation(&secret.ObjectMeta, v1alpha1.AnnotationRotate, "true") })
}
