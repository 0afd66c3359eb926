package backup

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup/convert"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/resources/tenant/migration"
)

// waitAndLoad runs the steps that follow the creation of the tenant.
func (r *restore) waitAndLoad(ctx context.Context, c Client) error {
	tenant, err := r.waitForSchema(ctx, c)
	if err != nil {
		return err
	}
	err = c.withRoute(ctx, tenant, func(via route) error { return r.load(ctx, c, tenant, via) })
	if err != nil {
		return fmt.Errorf("loading the data: %w", err)
	}
	return r.finish(ctx, c.Cluster, tenant)
}

// waitForSchema waits until the operator has stopped the tenant, and has found its schema free for this archive.
func (r *restore) waitForSchema(ctx context.Context, c Client) (latest *v1alpha1.TenantControlPlane, _ error) {
	err := c.pollTenant(ctx, r.manifest.Name, func(ctx context.Context, tenant *v1alpha1.TenantControlPlane) (string, error) {
		latest = tenant
		if restoreUnfinished(tenant) {
			// This stall ends as soon as the operator sees the annotation of the restore.
			return "waiting for the operator to resume the restore", c.Cluster.CheckActive(tenant)
		}
		if r.mayLoad(tenant) {
			// A root key may still be missing, because the operator generates most of a copy's root keys.
			if _, err := readRoots(ctx, c.Cluster, tenant); !apierrors.IsNotFound(err) {
				return "", err
			}
		}
		return operations.ProgressOf(tenant), c.Cluster.CheckCanProgress(tenant)
	})
	return latest, err
}

func (r *restore) mayLoad(tenant *v1alpha1.TenantControlPlane) bool {
	return tenant.Annotations[v1alpha1.AnnotationRestore] == r.source.ID &&
		tenant.Status.ObservedGeneration == tenant.Generation &&
		tenant.Status.Resource(migration.ResourceRestore).State == v1alpha1.StateReady
}

// load writes the archive's data into the tenant's schema, and reads it back.
func (r *restore) load(ctx context.Context, c Client, tenant *v1alpha1.TenantControlPlane, via route) error {
	data, err := openTenantData(ctx, c.Cluster, tenant, via)
	if err != nil {
		return err
	}
	defer data.Close()
	roots, err := readRoots(ctx, c.Cluster, tenant)
	if err != nil {
		return err
	}
	if err := r.takeOver(ctx, c.Cluster, tenant); err != nil {
		return err
	}

	encryption, encryptionErr := convert.ParseEncryption(roots, data.storagePrefix)
	sameKey := roots[v1alpha1.ResourceEncryptionKey].SameData(r.source.Roots[v1alpha1.ResourceEncryptionKey])
	if !r.isCopy && sameKey && !encryption.UsesAESGCM {
		// The tenant can read the values as they are, so they are loaded even if Tenon can't use the encryption key.
		if err := data.Replace(ctx, c.reportTransfer(ActionWritten, r.source.Entries)); err != nil {
			return err
		}
		return datastore.VerifyCopy(ctx, data, r.source.Digest)
	}
	if encryptionErr != nil {
		return fmt.Errorf("reading the tenant's encryption key: %w", encryptionErr)
	}
	entries := convert.DecryptArchive(ctx, r.source.Archive)
	if r.isCopy {
		entries = convert.Conversion{Roots: roots, NewClusterID: uuid.NewUUID()}.Apply(entries)
	}
	return c.loadEncrypted(ctx, ActionWritten, data, entries, encryption)
}

// takeOver makes this run the only one that can finish the restore. It fails if another run has already finished it.
// Loading starts by emptying the schema, so the tenant would otherwise start on incomplete data.
func (r *restore) takeOver(ctx context.Context, cluster client.Client, tenant *v1alpha1.TenantControlPlane) error {
	return annotate(ctx, cluster, tenant, v1alpha1.AnnotationRestoreRun, func(current *v1alpha1.TenantControlPlane) (string, error) {
		if current.Annotations[v1alpha1.AnnotationRestore] != r.source.ID {
			return "", errRestoreEnded
		}
		return r.id, nil
	})
}

// finish tells the operator that it can start the tenant on the loaded data.
func (r *restore) finish(ctx context.Context, cluster client.Client, tenant *v1alpha1.TenantControlPlane) error {
	checkMayFinish := func(current *v1alpha1.TenantControlPlane) error {
		if current.Annotations[v1alpha1.AnnotationRestore] != r.source.ID || current.Annotations[v1alpha1.AnnotationRestoreRun] != r.id {
			return errRestoreEnded
		}
		if current.NamedDataStore() != tenant.NamedDataStore() {
			return errors.New("spec.dataStore was changed while the data was being loaded")
		}
		return nil
	}
	current, err := reread(ctx, cluster, tenant)
	if err != nil {
		return err
	}
	if err := checkMayFinish(current); err != nil {
		return err
	}
	// The Secret's annotation is removed first. If it stayed while the tenant ran, a later restore would mistake
	// the tenant's data for an unfinished restore, and overwrite it.
	key := secretKey(tenant, annotatedRoot)
	root := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	removal := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, v1alpha1.AnnotationRestore)
	if err := cluster.Patch(ctx, root, client.RawPatch(types.MergePatchType, removal)); err != nil {
		return fmt.Errorf("removing the annotation %s from Secret %s: %w", v1alpha1.AnnotationRestore, key, err)
	}
	return annotate(ctx, cluster, tenant, v1alpha1.AnnotationRestore, func(current *v1alpha1.TenantControlPlane) (string, error) {
		return v1alpha1.RestoreLoaded, checkMayFinish(current)
	})
}
