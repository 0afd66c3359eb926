package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup"
)

// replacing is one run of `tenon restore --replace`.
type replacing struct {
	*restoreOptions
	c           *cluster
	tenant      *v1alpha1.TenantControlPlane
	archive     *backup.Archive
	replacement *backup.Replacement
	progress    io.Writer
}

// replaceData is `tenon restore --replace`.
func (o *restoreOptions) replaceData(cmd *cobra.Command, c *cluster, archive *backup.Archive) (err error) {
	ctx := cmd.Context()
	r := replacing{restoreOptions: o, c: c, archive: archive, progress: cmd.ErrOrStderr()}
	if r.tenant, err = c.tenant(ctx, cmp.Or(o.name, archive.Tenant.Name)); err != nil {
		return err
	}
	key := c.key(r.tenant.Name)
	if err := c.halted(r.tenant); err != nil {
		return err
	}
	if r.replacement, err = backup.NewReplacement(ctx, c, r.tenant, archive); err != nil {
		return fmt.Errorf("the data of tenant %s can't be replaced: %w", key, err)
	}
	if !o.yes && !o.dryRun {
		if err := requireTerminal(cmd); err != nil {
			r.describe(r.progress)
			return err
		}
	}
	if err := r.awaitEarlierRun(ctx); err != nil {
		return err
	}
	err = o.data.withRoute(ctx, c, r.tenant, r.progress, func(route backup.Route) error {
		if err := r.checkAndConfirm(cmd, route); err != nil || o.dryRun {
			return err
		}
		return r.orDiscard(ctx, r.stage(ctx, route))
	})
	if err != nil || o.dryRun {
		return err
	}
	if !o.wait {
		fmt.Fprintf(cmd.OutOrStdout(), "The data is staged, and the operator is putting it in place in tenant %s\n", key)
		return nil
	}
	if err := r.orDiscard(ctx, r.awaitOperator(ctx, r.replacement.Done)); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Replaced the data of tenant %s with %s from %s\n", key, amount(archive.Digest.Keys, archive.Digest.Bytes), archive.Time.Format(time.RFC3339))
	return o.awaitReady(ctx, c, r.tenant.Name, r.progress)
}

func (r replacing) describe(out io.Writer) {
	fmt.Fprintf(out, `This replaces all the data of tenant %s with that of tenant %s at %s.
The tenant keeps its spec, its address and its current keys. Its API stops while the data is switched.
The present data is kept until you release it with the annotation %s.
To be able to go back to it with this command, first make a backup of the tenant.
`, r.c.key(r.tenant.Name), r.archive.TenantKey(), r.archive.Time.Format(time.RFC3339), v1alpha1.AnnotationReleaseSource)
}

// awaitEarlierRun lets the operator finish a replacement whose command has been killed, or is still running elsewhere.
func (r replacing) awaitEarlierRun(ctx context.Context) error {
	return r.awaitOperator(ctx, func(tenant *v1alpha1.TenantControlPlane) (bool, error) { return !backup.BeingReplaced(tenant), nil })
}

func (r replacing) checkAndConfirm(cmd *cobra.Command, route backup.Route) error {
	own, err := r.replacement.Identify(cmd.Context(), route)
	switch {
	case err != nil:
		return err
	case !own && !r.fromOtherTenant:
		return fmt.Errorf("the archive was made of another tenant than %s, or of an earlier one with that name: to use it anyway, pass --from-other-tenant --name %s",
			r.c.key(r.tenant.Name), r.tenant.Name)
	case r.dryRun:
		r.describe(cmd.OutOrStdout())
		return nil
	}
	if r.describe(r.progress); r.yes {
		return nil
	}
	return confirmRestore(cmd, r.tenant.Name)
}

// stage ends with the write after which the operator needs this command no more.
func (r replacing) stage(ctx context.Context, route backup.Route) error {
	if err := r.replacement.ClearFailure(ctx); err != nil {
		return err
	}
	err := r.awaitOperator(ctx, func(tenant *v1alpha1.TenantControlPlane) (bool, error) {
		return backup.ReplacementFailure(tenant) == nil, nil
	})
	if err != nil {
		return err
	}
	if err := r.replacement.Request(ctx); err != nil {
		return err
	}
	err = r.awaitOperator(ctx, func(tenant *v1alpha1.TenantControlPlane) (bool, error) {
		return r.replacement.StagingIsReady(ctx, tenant)
	})
	if err != nil {
		return err
	}
	if err := r.replacement.Stage(ctx, route, meter(r.progress, "staged")); err != nil {
		return err
	}
	return r.replacement.Commit(ctx)
}

// awaitOperator goes on through a stall that doesn't block the replacement, because the restored data may be what ends that stall.
func (r replacing) awaitOperator(ctx context.Context, reached func(*v1alpha1.TenantControlPlane) (bool, error)) error {
	return follow(ctx, "tenant "+r.c.key(r.tenant.Name).String(), r.timeout, r.progress, func(ctx context.Context) (string, error) {
		tenant, err := r.c.tenant(ctx, r.tenant.Name)
		if err != nil {
			return "", err
		}
		if done, err := reached(tenant); done || err != nil {
			return "", err
		}
		row := tenant.Status.Resource(v1alpha1.ResourceReplacement)
		pending := cmp.Or(row.Message, "waiting for the operator")
		if row.State == v1alpha1.StateBlocked {
			return pending, r.c.obstacle(tenant)
		}
		return pending, r.c.halted(tenant)
	})
}

// orDiscard withdraws the replacement after a failure or an interrupt, and says which data the tenant ends up with.
func (r replacing) orDiscard(ctx context.Context, failure error) error {
	if failure == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTimeout)
	defer cancel()
	switch err := r.replacement.Discard(ctx); {
	case errors.Is(err, backup.ErrBeingReplaced):
		fmt.Fprintf(r.progress, "The operator goes on replacing the data: `tenon status%s %s` follows that.\n", r.c.flags, r.tenant.Name)
	case err != nil:
		fmt.Fprintf(r.progress, "The replacement could not be withdrawn (%v): `tenon status%s %s` says how far it has come.\n", err, r.c.flags, r.tenant.Name)
	case !errors.Is(failure, backup.ErrSuperseded) && !errors.Is(failure, backup.ErrBeingReplaced):
		fmt.Fprintln(r.progress, "The replacement is withdrawn, and the tenant keeps its data.")
	}
	return failure
}
