package backup

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
)

// Plan is what a restore writes to the management cluster before it loads the data.
type Plan struct {
	// Secrets are the roots to create. The operator makes the other roots of a copy.
	Secrets []*corev1.Secret
	// Tenant is the one to create or, if Resumes is set, the one that an interrupted restore has left.
	Tenant  *v1alpha1.TenantControlPlane
	Resumes bool

	archiveID string
}

// Plan checks that the restore would overwrite nothing, and that the cluster accepts its objects. It writes nothing.
func (r *Restore) Plan(ctx context.Context, cluster client.Client) (*Plan, error) {
	plan, key := &Plan{Tenant: r.Tenant.DeepCopy(), archiveID: r.archive.ID}, client.ObjectKeyFromObject(r.Tenant)
	existing := &v1alpha1.TenantControlPlane{}
	err := cluster.Get(ctx, key, existing)
	switch restoring := existing.Annotations[v1alpha1.AnnotationRestore]; {
	case client.IgnoreNotFound(err) != nil:
		return nil, fmt.Errorf("reading tenant %s: %w", key, err)
	case err != nil:
		if err := r.checkAddressIsFree(ctx, cluster); err != nil {
			return nil, err
		}
	case restoring == r.archive.ID, restoring == "" && RestoreUnfinished(existing):
		plan.Tenant, plan.Resumes = existing, true
	case restoring == v1alpha1.RestoreLoaded:
		return nil, fmt.Errorf("tenant %s has been restored, and the operator is starting it: `tenon status` follows that", key)
	case restoring != "":
		return nil, fmt.Errorf("tenant %s is being restored from another archive, with the ID %.16q: run the command with that archive or, "+
			"to discard that restore, delete the tenant with deletionPolicy Delete", key, restoring)
	default:
		return nil, fmt.Errorf("tenant %s exists, and is never overwritten: pass --replace to take it back to the archive, or --name to restore a copy", key)
	}
	if err := r.planSecrets(ctx, cluster, plan); err != nil {
		return nil, err
	}
	return plan, plan.create(ctx, cluster, client.DryRunAll)
}

func (r *Restore) planSecrets(ctx context.Context, cluster client.Reader, plan *Plan) error {
	existing := map[string]*corev1.Secret{}
	for _, handler := range append([]string{v1alpha1.ResourceDataStoreConfig}, resources.Roots...) {
		secret, key := &corev1.Secret{}, secretKey(r.Tenant, handler)
		if err := cluster.Get(ctx, key, secret); err == nil {
			existing[handler] = secret
		} else if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("reading Secret %s: %w", key, err)
		}
	}
	var begunWith string
	if marked := existing[markedRoot]; marked != nil {
		begunWith = marked.Annotations[v1alpha1.AnnotationRestore]
	}
	begun := plan.Resumes || begunWith == r.archive.ID

	switch hasData := existing[v1alpha1.ResourceDataStoreConfig] != nil; {
	case hasData && begunWith != "" && begunWith != r.archive.ID:
		return fmt.Errorf("the unfinished restore of tenant %s is from another archive, with the ID %.16q: run the command with that archive, or pass --name",
			client.ObjectKeyFromObject(r.Tenant), begunWith)
	case hasData && !begun:
		return fmt.Errorf("the Secret %s points to data that a deleted tenant has retained, and that data is never overwritten: "+
			"apply that tenant again and pass --replace, or pass --name to restore a copy", secretKey(r.Tenant, v1alpha1.ResourceDataStoreConfig))
	case hasData && !plan.Resumes:
		// Only the operator can see what the schema holds. If it refuses the restore, deleting this tenant must not erase that.
		plan.Tenant.Spec.DeletionPolicy = v1alpha1.DeletionPolicyRetain
	}

	for _, handler := range resources.Roots {
		switch secret := existing[handler]; {
		case secret != nil:
			if err := r.checkExistingRoot(handler, secret, begun); err != nil {
				return err
			}
		case r.KeepsKeys():
			plan.Secrets = append(plan.Secrets, r.rootSecret(handler, r.archive.Roots[handler]))
		case handler == v1alpha1.ResourceEncryptionKey:
			root, err := newEncryptionKey(r.archive.Roots)
			if err != nil {
				return err
			}
			plan.Secrets = append(plan.Secrets, r.rootSecret(handler, root))
		}
	}
	return nil
}

// checkExistingRoot accepts only a Secret that this same restore would have made, or has made.
func (r *Restore) checkExistingRoot(handler string, secret *corev1.Secret, begun bool) error {
	key, found, archived := client.ObjectKeyFromObject(secret), Root{Data: secret.Data}, r.archive.Roots[handler]
	switch {
	case !r.KeepsKeys() && found.sharesKeyWith(archived):
		return fmt.Errorf("the Secret %s has the original's keys, and a copy gets its own: pass --keep-keys to use them, or choose another --name", key)
	case r.KeepsKeys() && found.equal(archived):
		return nil
	case begun && (!r.KeepsKeys() || found.sharesKeyWith(archived) || handler == v1alpha1.ResourceEncryptionKey):
		// The operator may have taken a rotation one step further. Load encrypts for whichever key the tenant has.
		return nil
	}
	return fmt.Errorf("the Secret %s exists with other keys, and is never overwritten: choose another --name, or delete the Secret if no data needs it", key)
}

// Apply creates the roots, and then has the tenant wait for the archive.
func (p *Plan) Apply(ctx context.Context, cluster client.Client) error {
	if err := p.create(ctx, cluster); err != nil || !p.Resumes {
		return err
	}
	return annotate(ctx, cluster, p.Tenant, v1alpha1.AnnotationRestore, func(current *v1alpha1.TenantControlPlane) (string, error) {
		if restoring := current.Annotations[v1alpha1.AnnotationRestore]; restoring == p.archiveID || restoring == "" && RestoreUnfinished(current) {
			return p.archiveID, nil
		}
		return "", ErrRestoreEnded
	})
}

func (p *Plan) create(ctx context.Context, cluster client.Client, options ...client.CreateOption) error {
	var objects []client.Object
	for _, secret := range p.Secrets {
		objects = append(objects, secret.DeepCopy())
	}
	if !p.Resumes {
		tenant := p.Tenant.DeepCopy()
		metav1.SetMetaDataAnnotation(&tenant.ObjectMeta, v1alpha1.AnnotationRestore, p.archiveID)
		objects = append(objects, tenant)
	}
	for _, object := range objects {
		if err := cluster.Create(ctx, object, options...); err != nil {
			return fmt.Errorf("creating %s: %w", client.ObjectKeyFromObject(object), err)
		}
	}
	return nil
}
