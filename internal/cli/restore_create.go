package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
)

// createTenant is `tenon restore` without --replace.
func (o *restoreOptions) createTenant(cmd *cobra.Command, c *cluster, archive *backup.Archive) error {
	ctx, progress := cmd.Context(), cmd.ErrOrStderr()
	restore, err := o.newRestore(ctx, archive, c.namespace)
	if err != nil {
		return err
	}
	plan, err := restore.Plan(ctx, c)
	if meta.IsNoMatchError(err) {
		return errNotInstalled
	} else if err != nil {
		return err
	}
	if err := o.showPlan(cmd, restore, plan); err != nil {
		return err
	}
	if err := plan.Apply(ctx, c); err != nil {
		return err
	}
	if err := o.load(ctx, c, restore, progress); errors.Is(err, backup.ErrRestoreEnded) {
		return err
	} else if err != nil {
		const advice = "The tenant stays stopped: run this command again, or delete the tenant"
		if errors.Is(err, context.Canceled) {
			// An interruption is reported with one word.
			fmt.Fprintln(progress, advice)
		}
		return fmt.Errorf("%w\n%s", err, advice)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Restored %s into tenant %s\n", amount(archive.Digest.Keys, archive.Digest.Bytes), c.key(restore.Tenant.Name))
	return o.awaitReady(ctx, c, restore.Tenant.Name, progress)
}

// showPlan prints what will be created, and asks first if the archive chooses what runs in the management cluster.
func (o *restoreOptions) showPlan(cmd *cobra.Command, restore *backup.Restore, plan *backup.Plan) error {
	progress, tenant := cmd.ErrOrStderr(), plan.Tenant
	for _, secret := range plan.Secrets {
		fmt.Fprintf(progress, "This creates the Secret %s/%s.\n", secret.Namespace, secret.Name)
	}
	if plan.Resumes {
		fmt.Fprintf(progress, "This finishes the interrupted restore of tenant %s/%s, with the spec that the tenant has now.\n", tenant.Namespace, tenant.Name)
		return nil
	}
	switch {
	case !restore.IsCopy():
		fmt.Fprintln(progress, "This creates the following tenant, with the archive's keys:")
	case restore.KeepsKeys():
		fmt.Fprintln(progress, "This creates the following copy, with the original's keys. Each of the two accepts the other's credentials:")
	default:
		fmt.Fprintln(progress, "This creates the following copy, as a new cluster with its own keys:")
	}
	if err := printManifest(tenant, progress); err != nil {
		return err
	}
	fields := restore.PrivilegedFields()
	if len(fields) == 0 || o.yes {
		return nil
	}
	fmt.Fprintf(progress, "The archive sets %s. That chooses what runs in the namespace %s, or what it can read there, and anyone with the public key can write an archive.\n",
		strings.Join(fields, ", "), tenant.Namespace)
	return confirmRestore(cmd, tenant.Name)
}

// load writes the data once the operator says that the schema is free for it.
func (o *restoreOptions) load(ctx context.Context, c *cluster, restore *backup.Restore, progress io.Writer) error {
	var tenant *v1alpha1.TenantControlPlane
	name := restore.Tenant.Name
	err := follow(ctx, "tenant "+c.key(name).String(), o.timeout, progress, func(ctx context.Context) (_ string, err error) {
		if tenant, err = c.tenant(ctx, name); err != nil {
			return "", err
		}
		if backup.RestoreUnfinished(tenant) {
			// The operator has yet to see the annotation, which ends that stall.
			return "waiting for the operator to resume the restore", c.halted(tenant)
		}
		if restore.MayLoad(tenant) {
			// The operator makes a copy's roots.
			if _, err := backup.ReadRoots(ctx, c, tenant); !apierrors.IsNotFound(err) {
				return "", err
			}
		}
		return progressOf(tenant), c.obstacle(tenant)
	})
	if err != nil {
		return err
	}
	err = o.data.withRoute(ctx, c, tenant, progress, func(route backup.Route) error {
		return restore.Load(ctx, c, tenant, route, meter(progress, "written"))
	})
	if err != nil {
		return fmt.Errorf("loading the data: %w", err)
	}
	return restore.Finish(ctx, c, tenant)
}
