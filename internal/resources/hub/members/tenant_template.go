package members

import (
	"context"
	"errors"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/tenantclaim"
)

// applyTemplate creates or updates the tenant that spec.hosted.template describes. The tenant has the member's name.
func applyTemplate(ctx context.Context, pass *pass) (tenantControlPlane, error) {
	member := pass.Owner
	tenant, err := renderTemplate(member)
	if err != nil {
		return nil, err
	}
	existing := &v1alpha1.TenantControlPlane{}
	found, err := pipeline.FindOwned(ctx, pass, client.ObjectKeyFromObject(tenant), existing)
	if err != nil {
		return nil, err
	}
	if found && !wasCreatedFor(member, existing) {
		return nil, pipeline.Stall("Conflict",
			"tenant %s already exists, and was created for another member: give this member another name. "+
				"To take over that tenant instead, remove its annotation %s, set its label %s to %s, "+
				"and give this member the annotation %s=%s",
			tenant.Name, v1alpha1.AnnotationClaim, v1alpha1.LabelNamespace, member.Namespace,
			v1alpha1.AnnotationTenant, tenantclaim.Identity(existing))
	}
	err = pipeline.ApplyOwned(ctx, pass, tenant)
	if err != nil || found {
		return tenant, err
	}
	return tenant, recordTenant(ctx, pass, tenant)
}

// pruningLabels are those by which Argo CD, kubectl and kapp find the objects that they have applied. A tenant that inherited one
// from its member would look like an object whose manifest was removed, and the tool would delete it.
var pruningLabels = []string{
	"app.kubernetes.io/instance", "argocd.argoproj.io/instance", "applyset.kubernetes.io/part-of", "kapp.k14s.io/app",
}

func renderTemplate(member memberCluster) (tenantControlPlane, error) {
	tenant := &v1alpha1.TenantControlPlane{
		ObjectMeta: metav1.ObjectMeta{Namespace: member.Namespace, Name: member.Name, Labels: maps.Clone(member.Labels)},
	}
	problems, err := kjson.UnmarshalStrict(member.Spec.Hosted.Template.Raw, &tenant.Spec)
	if tenant.Spec.Registration != nil {
		problems = append(problems, errors.New("remove the field registration, which would create a second member with this name"))
	}
	if err := errors.Join(append(problems, err)...); err != nil {
		return nil, pipeline.Stall("Invalid", "spec.hosted.template must be the spec of a TenantControlPlane: %v", err)
	}
	// The tenant belongs to this member, so it must not inherit a label that would put it in a pool.
	delete(tenant.Labels, v1alpha1.LabelPool)
	for _, label := range pruningLabels {
		delete(tenant.Labels, label)
	}
	if member.Spec.Description != "" {
		tenant.Annotations = map[string]string{v1alpha1.AnnotationDescription: member.Spec.Description}
	}
	return tenant, nil
}

// wasCreatedFor reports whether a tenant that has a member's name and owner labels really is that member's.
// It could instead have been released by an earlier member with the same name, or be a copy from another namespace.
func wasCreatedFor(member memberCluster, tenant tenantControlPlane) bool {
	switch {
	case tenant.Annotations[v1alpha1.AnnotationClaim] == claimReleased:
		return false
	case member.Spec.ClusterID != "":
		// The member and its tenant may both have been restored into this namespace. The cluster ID will expose a wrong tenant.
		return true
	case tenant.Labels[v1alpha1.LabelNamespace] != member.Namespace:
		return false
	}
	// The first release of Tenon did not annotate the tenants that it orphaned. A member can't have created a tenant
	// that is older than itself, unless both were restored. In that case, the member has recorded the tenant's name.
	return recordedTenantName(member) == tenant.Name || !tenant.CreationTimestamp.Before(&member.CreationTimestamp)
}
