package members

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

const (
	resourceTenant = "tenant"
	// released takes the place of a claim on a tenant that keeps its last user's data.
	released = "released"
)

// Tenant makes, finds or claims the tenant of a hosted or referenced member, and waits until that serves.
func Tenant() pipeline.Resource[member, tenant] {
	return &pipeline.Task[member, tenant]{
		Base:   pipeline.Named(resourceTenant),
		Wanted: func(pass *pass) bool { return pass.Owner.Spec.Hosted != nil || pass.Owner.Spec.Referenced != nil },
		Run: func(ctx context.Context, pass *pass) (tenant, error) {
			provide := named
			if pass.Owner.Spec.Referenced != nil {
				provide = claim
			} else if pass.Owner.Spec.Hosted.Template != nil {
				provide = fromTemplate
			}
			t, err := provide(ctx, pass)
			if err != nil {
				return nil, err
			}
			return t, serving(t)
		},
		Remove: release,
	}
}

func serving(t tenant) error {
	if meta.IsStatusConditionTrue(t.Status.Conditions, v1alpha1.ConditionAvailable) {
		return nil
	}
	if stalled := meta.FindStatusCondition(t.Status.Conditions, v1alpha1.ConditionStalled); stalled != nil {
		return pipeline.Stall("TenantStalled", "tenant %s is stalled: %s", t.Name, stalled.Message)
	}
	return pipeline.Wait("TenantNotAvailable", "tenant %s serves no API: it is starting, asleep or down", t.Name)
}

func named(ctx context.Context, pass *pass) (tenant, error) {
	t, err := tenantOf(ctx, pass)
	if t == nil && err == nil {
		err = pipeline.Stall("TenantNotFound", "spec.hosted.name is %s, and there is no such tenant in this namespace", pass.Owner.Spec.Hosted.Name)
	}
	return t, err
}

func fromTemplate(ctx context.Context, pass *pass) (tenant, error) {
	m := pass.Owner
	t := &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, Labels: maps.Clone(m.Labels)}}
	flaws, err := kjson.UnmarshalStrict(m.Spec.Hosted.Template.Raw, &t.Spec)
	if t.Spec.Registration != nil {
		flaws = append(flaws, errors.New("registration would make a second member of this name"))
	}
	if err := errors.Join(append(flaws, err)...); err != nil {
		return nil, pipeline.Stall("Invalid", "spec.hosted.template must be the spec of a TenantControlPlane: %v", err)
	}
	// The tenant is this member's, and in no pool.
	delete(t.Labels, v1alpha1.LabelPool)
	if m.Spec.Description != "" {
		t.Annotations = map[string]string{v1alpha1.AnnotationDescription: m.Spec.Description}
	}
	return t, pass.Keep(ctx, t)
}

// tenantOf only looks. It returns nil if the member has none.
func tenantOf(ctx context.Context, pass *pass) (tenant, error) {
	m := pass.Owner
	if m.Spec.Referenced != nil {
		tenants, err := tenantsBeside(ctx, pass)
		if i := slices.IndexFunc(tenants, claimedBy(m)); i >= 0 {
			return &tenants[i], nil
		}
		return nil, err
	}
	if m.Spec.Hosted == nil {
		return nil, nil
	}
	t := &v1alpha1.TenantControlPlane{}
	found, err := pass.Find(ctx, client.ObjectKey{Namespace: m.Namespace, Name: cmp.Or(m.Spec.Hosted.Name, m.Name)}, t)
	if !found || m.Spec.Hosted.Name == "" && !pass.Owns(resourceTenant, t) {
		return nil, err
	}
	return t, nil
}

func tenantsBeside(ctx context.Context, pass *pass) ([]v1alpha1.TenantControlPlane, error) {
	var tenants v1alpha1.TenantControlPlaneList
	if err := pass.List(ctx, &tenants, client.InNamespace(pass.Owner.Namespace)); err != nil {
		return nil, fmt.Errorf("listing the tenants: %w", err)
	}
	slices.SortFunc(tenants.Items, func(a, b v1alpha1.TenantControlPlane) int { return cmp.Compare(a.Name, b.Name) })
	return tenants.Items, nil
}

// claimOf starts with the member's name, so that a copy of its manifest under another name has no claim.
func claimOf(m member) string {
	if claim := m.Annotations[v1alpha1.AnnotationClaim]; strings.HasPrefix(claim, m.Name+"/") {
		return claim
	}
	return ""
}

func claimedBy(m member) func(v1alpha1.TenantControlPlane) bool {
	return func(t v1alpha1.TenantControlPlane) bool {
		return claimOf(m) != "" && t.Annotations[v1alpha1.AnnotationClaim] == claimOf(m)
	}
}

// claim writes the nonce to the member first, and then to a tenant at the version that showed it free.
func claim(ctx context.Context, pass *pass) (tenant, error) {
	m := pass.Owner
	tenants, err := tenantsBeside(ctx, pass)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(tenants, claimedBy(m)); i >= 0 {
		return &tenants[i], nil
	}
	if m.Spec.ClusterID != "" {
		return nil, pipeline.Stall("TenantNotFound", "the tenant that this member claimed is gone: restore it or, to claim another, remove spec.clusterID")
	}
	selector, err := metav1.LabelSelectorAsSelector(&m.Spec.Referenced.Selector)
	if err != nil {
		return nil, pipeline.Stall("Invalid", "spec.referenced.selector can't be used: %v", err)
	}
	pool := slices.DeleteFunc(tenants, func(t v1alpha1.TenantControlPlane) bool {
		return !metav1.HasLabel(t.ObjectMeta, v1alpha1.LabelPool) || !selector.Matches(labels.Set(t.Labels)) || t.DeletionTimestamp != nil
	})
	if len(pool) == 0 {
		return nil, pipeline.Wait("NoMatch", "no tenant of this namespace has the label %s and matches spec.referenced.selector", v1alpha1.LabelPool)
	}
	free := slices.DeleteFunc(pool, func(t v1alpha1.TenantControlPlane) bool {
		return metav1.HasAnnotation(t.ObjectMeta, v1alpha1.AnnotationClaim)
	})
	if len(free) == 0 {
		return nil, pipeline.Wait("AllClaimed", "every tenant that matches is claimed: add one to the pool")
	}
	i := slices.IndexFunc(free, func(t v1alpha1.TenantControlPlane) bool { return t.Status.Phase == v1alpha1.PhaseReady })
	if i < 0 {
		return nil, pipeline.Wait("TenantNotAvailable", "no unclaimed tenant that matches is Ready yet")
	}

	nonce := cmp.Or(claimOf(m), m.Name+"/"+utilities.RandomHex(16))
	if err := pass.Edit(ctx, m, func() { metav1.SetMetaDataAnnotation(&m.ObjectMeta, v1alpha1.AnnotationClaim, nonce) }); err != nil {
		return nil, err
	}
	t := &free[i]
	return t, pass.Edit(ctx, t, func() { metav1.SetMetaDataAnnotation(&t.ObjectMeta, v1alpha1.AnnotationClaim, nonce) })
}

// takesTenantAlong reports whether deleting a member deletes its tenant.
func takesTenantAlong(m member) bool {
	return m.Spec.DeletionPolicy == v1alpha1.RemovalDelete && (m.Spec.Referenced != nil || m.Spec.Hosted != nil && m.Spec.Hosted.Name == "")
}

func release(ctx context.Context, pass *pass) error {
	m := pass.Owner
	t, err := tenantOf(ctx, pass)
	switch {
	case t == nil:
		return err
	case takesTenantAlong(m):
		return cmp.Or(pass.Delete(ctx, t), pipeline.Progress("TenantDeleting", "waiting for tenant %s to be deleted", t.Name))
	case m.Spec.Referenced != nil:
		return pass.Edit(ctx, t, func() { t.Annotations[v1alpha1.AnnotationClaim] = released })
	}
	return nil
}
