package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/resources"
)

// A Finding is about one field of the spec of Kamaji's tenant, or about one other thing.
type Finding struct{ Subject, Text string }

// An Inspection says what a takeover would do.
type Inspection struct {
	// Tenant is the tenant that would be created.
	Tenant *v1alpha1.TenantControlPlane
	// DataStore has no resourceVersion if it would be created too. It is nil if the datastore is refused.
	DataStore *v1alpha1.DataStore
	// Differences say what would behave differently than under Kamaji. Any of the Refusals rules the takeover out.
	Differences, Refusals []Finding

	original kamajiResource
	objects  kamajiObjects
	adoption v1alpha1.Adoption
}

func (i *Inspection) differs(subject, format string, args ...any) {
	i.Differences = append(i.Differences, Finding{subject, fmt.Sprintf(format, args...)})
}

func (i *Inspection) refuse(subject, format string, args ...any) {
	i.Refusals = append(i.Refusals, Finding{subject, fmt.Sprintf(format, args...)})
}

// Err returns an error if there are Refusals.
func (i *Inspection) Err() error {
	if len(i.Refusals) == 0 {
		return nil
	}
	if i.original.Annotations[annotationPaused] == pausedByTakeover {
		return fmt.Errorf("tenant %s/%s can't be taken over safely, and an earlier run has paused Kamaji: add --undo to resume it",
			i.Tenant.Namespace, i.Tenant.Name)
	}
	return fmt.Errorf("tenant %s/%s can't be taken over safely, and nothing was changed", i.Tenant.Namespace, i.Tenant.Name)
}

// Inspect compares Kamaji's tenant with the one that Tenon would make of it. It changes nothing.
func (t *Takeover) Inspect(ctx context.Context) (*Inspection, error) {
	object, err := t.findKamaji(ctx, kamajiTenantKind, t.key())
	if err != nil {
		return nil, err
	}
	adopted, err := t.findTenant(ctx)
	switch {
	case meta.IsNoMatchError(err):
		return nil, operations.ErrNotInstalled
	case err != nil:
		return nil, err
	case object == nil && adopted != nil:
		return nil, fmt.Errorf("tenant %s is already Tenon's, and Kamaji has no tenant of that name", t.key())
	case object == nil:
		return nil, fmt.Errorf("there is no Kamaji tenant %s: `kubectl get tenantcontrolplanes.%s -A` lists them", t.key(), kamajiDomain)
	case adopted != nil && adopted.Takeover() != "":
		return nil, t.recordLost()
	}

	i := &Inspection{Tenant: &v1alpha1.TenantControlPlane{}}
	i.Tenant.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(resources.KindTenant))
	i.Tenant.Namespace, i.Tenant.Name = t.Cluster.Namespace, t.Name
	if i.original, err = decodeKamaji(object); err != nil {
		return nil, err
	}
	if i.objects, err = t.readKamajiObjects(ctx, object); err != nil {
		return nil, err
	}
	if adopted != nil {
		i.refuse("metadata.name", "Tenon already has a tenant of this name. If you applied it by mistake, delete it.")
	}
	if i.checkSettled(); len(i.Refusals) > 0 || !i.translate() {
		return i, nil
	}
	setup := i.original.Status.Storage.Setup
	i.adoption = v1alpha1.Adoption{Schema: setup.Schema, Namespace: t.Cluster.Namespace, Name: t.Name, PreviousLogin: setup.User}
	if err := t.inspectDataStore(ctx, i); err != nil {
		return nil, err
	}
	if err := t.checkNetworkPolicies(ctx, i); err != nil {
		return nil, err
	}
	if i.DataStore != nil {
		if err := t.checkPlan(ctx, i); err != nil {
			return nil, err
		}
		i.listDifferences()
	}
	slices.SortStableFunc(i.Differences, func(a, b Finding) int { return strings.Compare(a.Subject, b.Subject) })
	return i, nil
}

// checkSettled refuses a tenant that isn't at rest, or that something else than its user controls.
func (i *Inspection) checkSettled() {
	original, status := i.original, i.original.Status
	if owner := metav1.GetControllerOf(&original.ObjectMeta); owner != nil {
		i.refuse("metadata.ownerReferences", "%s %s controls the tenant. It would create the tenant again, or lose its control plane.",
			owner.Kind, owner.Name)
	}
	pausedBy, isPaused := original.Annotations[annotationPaused]
	switch phase := status.Kubernetes.Version.Status; {
	case original.DeletionTimestamp != nil:
		i.refuse("metadata.deletionTimestamp", "The tenant is being deleted.")
	case isPaused && pausedBy != pausedByTakeover:
		i.refuse("metadata.annotations", "The tenant is paused, so its pods may not match its spec. Remove the annotation %s.",
			annotationPaused)
	case phase == "Sleeping":
		i.refuse("controlPlane.deployment.replicas", "The tenant sleeps, and a takeover needs its API. Scale it up first.")
	case phase != "Ready" && phase != "WriteLimited":
		i.refuse("status", "Kamaji reports the tenant as %q. Wait until it is Ready.", phase)
	case status.Storage.Setup.Schema == "" || status.Storage.Setup.User == "":
		i.refuse("status.storage.setup", "Kamaji hasn't recorded the tenant's schema and login. Wait until it has.")
	case len(i.objects.missing(original.Name)) > 0:
		i.refuse("status", "Kamaji doesn't control %s. Wait until Kamaji has repaired the tenant.",
			strings.Join(i.objects.missing(original.Name), " and "))
	case status.ObservedGeneration != 0 && status.ObservedGeneration != original.Generation, !i.isRolledOut():
		i.refuse("status", "Kamaji is still applying a change to the tenant. Wait until its pods have rolled out.")
	}
}

func (i *Inspection) isRolledOut() bool {
	deployment := i.objects.Deployment
	replicas, status := *deployment.Spec.Replicas, deployment.Status
	return status.ObservedGeneration == deployment.Generation &&
		status.Replicas == replicas && status.UpdatedReplicas == replicas && status.AvailableReplicas == replicas
}
