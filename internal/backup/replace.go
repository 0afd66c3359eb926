package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/backup/convert"
	"tenon.dev/tenon/internal/utilities"
)

// ErrBeingReplaced means that a step came too late, because the operator has the staged data and is putting it in place.
var ErrBeingReplaced = errors.New("the operator is replacing the tenant's data")

// errSuperseded means that someone has changed or removed the annotation that this run set.
var errSuperseded = errors.New("another command has taken over or cancelled this replacement")

// ReplaceOptions describe the replacement of an existing tenant's data. Each callback may be nil.
type ReplaceOptions struct {
	// Name is the tenant's name, and defaults to the archive's.
	Name string
	// FromOtherTenant accepts an archive that was made of another tenant.
	FromOtherTenant bool
	// DryRun makes every check, calls neither CheckCanConfirm nor Confirm, and leaves the tenant unchanged.
	DryRun bool
	// Wait waits until the operator has put the data in place. Otherwise Replace returns once the data is staged.
	Wait bool

	// CheckCanConfirm is called before the slow checks. It can stop the replacement early if Confirm would have nobody to ask.
	CheckCanConfirm func() error
	// Confirm is called after all the checks and before the first change. It can stop the replacement with an error.
	Confirm func() error
	// OnWithdraw reports the attempt to withdraw the replacement after a failure or an interrupt.
	// With nil, the tenant keeps its data. With ErrBeingReplaced, the operator goes on. With any other error, the outcome is unknown.
	OnWithdraw func(error)
}

// Replace takes an existing tenant's data back to the state in an archive. The tenant keeps its spec, its address and its root keys.
//
// Replace talks to the operator through the annotation v1alpha1.AnnotationReplace:
//
//  1. It sets the annotation to a new ID, and the operator creates a staging schema for that ID.
//  2. It loads the staging schema, while the tenant keeps serving from its own schema.
//  3. It marks the annotation as loaded. From then on, the operator finishes the replacement by itself.
//
// Replace never writes to the tenant's own schema, so it can be killed at any point.
func (c Client) Replace(ctx context.Context, source *Source, options ReplaceOptions) error {
	run, err := c.newReplacement(ctx, source, options)
	if err != nil {
		return err
	}
	if options.CheckCanConfirm != nil && !options.DryRun {
		if err := options.CheckCanConfirm(); err != nil {
			return err
		}
	}
	// The operator may still be working for an earlier run, which was killed or is running elsewhere.
	err = run.waitForOperator(ctx, func(current *v1alpha1.TenantControlPlane) (bool, error) { return !beingReplaced(current), nil })
	if err != nil {
		return err
	}
	err = c.withRoute(ctx, run.tenant, func(via route) error { return run.confirmAndStage(ctx, via) })
	if err != nil || options.DryRun || !options.Wait {
		return err
	}
	return run.withdrawOnFailure(ctx, run.waitForOperator(ctx, run.isDone))
}

// replacement is one run of Replace.
type replacement struct {
	client  Client
	cluster client.Client
	options ReplaceOptions
	source  *Source
	tenant  *v1alpha1.TenantControlPlane
	// id is this run's value of the annotation.
	id string
	// newClusterID is the ID to put into the staged data. It is set only if the archive is another tenant's.
	newClusterID types.UID
}

func (c Client) newReplacement(ctx context.Context, source *Source, options ReplaceOptions) (*replacement, error) {
	tenant, err := c.Cluster.Tenant(ctx, cmp.Or(options.Name, source.Tenant.Name))
	if err != nil {
		return nil, err
	}
	if err := c.Cluster.CheckActive(tenant); err != nil {
		return nil, err
	}
	if err := checkReplaceable(ctx, tenant, source); err != nil {
		return nil, fmt.Errorf("the data of tenant %s can't be replaced: %w", client.ObjectKeyFromObject(tenant), err)
	}
	// A replacement restarts the pods, which need what the tenant's own spec names. The archive's spec is not used.
	if err := checkReferences(ctx, c.Cluster, tenant); err != nil {
		return nil, fmt.Errorf("%w\nNothing was changed: create or correct each in namespace %s, or edit the tenant", err, tenant.Namespace)
	}
	return &replacement{client: c, cluster: c.Cluster, options: options, source: source, tenant: tenant, id: utilities.RandomHex(8)}, nil
}

func checkReplaceable(ctx context.Context, tenant *v1alpha1.TenantControlPlane, source *Source) error {
	if tenant.Annotations[v1alpha1.AnnotationRestore] != "" || restoreUnfinished(tenant) {
		return errors.New("the tenant is being restored: finish that restore by running the command without --replace")
	}
	if tenant.Takeover().Reversible() {
		return errors.New("the tenant is being taken over from Kamaji: run `tenon adopt --finish` first")
	}
	if err := checkCompatible(source.Tenant, tenant); err != nil {
		return err
	}
	return convert.Check(ctx, source.Archive)
}

// confirmAndStage runs the steps that need the datastore.
func (r *replacement) confirmAndStage(ctx context.Context, via route) error {
	ownArchive, currentID, err := r.identifyArchive(ctx, via)
	if err != nil {
		return err
	}
	if !ownArchive {
		if !r.options.FromOtherTenant {
			return fmt.Errorf("the archive was made of another tenant than %s, or of an earlier one with that name: "+
				"to use it anyway, pass --from-other-tenant --name %s", client.ObjectKeyFromObject(r.tenant), r.tenant.Name)
		}
		r.newClusterID = currentID
	}
	if r.options.DryRun {
		return nil
	}
	if r.options.Confirm != nil {
		if err := r.options.Confirm(); err != nil {
			return err
		}
	}
	return r.withdrawOnFailure(ctx, r.stage(ctx, via))
}

// stage runs the three steps that Replace describes.
func (r *replacement) stage(ctx context.Context, via route) error {
	if err := r.clearEarlierFailure(ctx); err != nil {
		return err
	}
	if err := r.requestStagingSchema(ctx); err != nil {
		return err
	}
	if err := r.loadStagingSchema(ctx, via); err != nil {
		return err
	}
	return r.commit(ctx)
}

// waitForOperator waits until the tenant reaches a goal. A stall ends the wait only if it blocks the replacement,
// because the archive's data may be what ends any other stall.
func (r *replacement) waitForOperator(ctx context.Context, reached func(*v1alpha1.TenantControlPlane) (bool, error)) error {
	return r.client.pollTenant(ctx, r.tenant.Name, func(_ context.Context, current *v1alpha1.TenantControlPlane) (string, error) {
		if done, err := reached(current); done || err != nil {
			return "", err
		}
		row := current.Status.Resource(v1alpha1.ResourceReplacement)
		pending := cmp.Or(row.Message, "waiting for the operator")
		if row.State == v1alpha1.StateBlocked {
			return pending, r.client.Cluster.CheckCanProgress(current)
		}
		return pending, r.client.Cluster.CheckActive(current)
	})
}

// withdrawOnFailure returns its argument. If that is an error, it first tries to withdraw the replacement.
func (r *replacement) withdrawOnFailure(ctx context.Context, failure error) error {
	if failure == nil {
		return nil
	}
	ctx, cancel := cleanUpContext(ctx)
	defer cancel()
	err := r.withdraw(ctx)
	// If another run has the annotation, this run can't promise that the tenant keeps its data.
	anotherRunDecides := err == nil && (errors.Is(failure, errSuperseded) || errors.Is(failure, ErrBeingReplaced))
	if r.options.OnWithdraw != nil && !anotherRunDecides {
		r.options.OnWithdraw(err)
	}
	return failure
}
