package datastore

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// ReportDrain keeps the condition Drained, which says how many tenants remain on a draining DataStore, and why.
// Each tenant's own handlers do the migrating.
func ReportDrain(ctx context.Context, pass *pass) error {
	store := pass.Owner
	if !store.Spec.Draining {
		meta.RemoveStatusCondition(&store.Status.Conditions, v1alpha1.ConditionDrained)
		return nil
	}
	tenants, err := Tenants(ctx, pass)
	if err != nil {
		return err
	}
	byState := map[tenantdata.DrainState][]string{}
	for i := range tenants {
		state := tenantdata.DrainStateOf(&tenants[i], store.Name)
		if state == tenantdata.DrainGone {
			state = tenantdata.DrainWaiting // The tenant has been placed here, but its status doesn't show that yet.
		}
		byState[state] = append(byState[state], client.ObjectKeyFromObject(&tenants[i]).String())
	}
	oldCopies := byState[tenantdata.DrainOldCopy]
	delete(byState, tenantdata.DrainOldCopy)

	var groups []string
	for _, state := range slices.Sorted(maps.Keys(byState)) {
		groups = append(groups, fmt.Sprintf("%d %s (%s)", len(byState[state]), state, firstOf(byState[state])))
	}
	status, reason, message := metav1.ConditionTrue, "NoTenantRemains", "no tenant runs on this DataStore"
	if remaining := len(tenants) - len(oldCopies); remaining > 0 {
		status, reason = metav1.ConditionFalse, "TenantsRemain"
		message = fmt.Sprintf("tenants that remain: %d. Of those, %s", remaining, strings.Join(groups, ", "))
	}
	if len(oldCopies) > 0 {
		message += fmt.Sprintf(". Old copies to release: %d (%s). To erase one, annotate its tenant with %s=%s",
			len(oldCopies), firstOf(oldCopies), v1alpha1.AnnotationReleaseSource, store.Name)
	}
	pass.SetCondition(v1alpha1.ConditionDrained, status, reason, message)
	return nil
}

// firstOf names one tenant of a group, so that the message stays short however many there are.
func firstOf(tenants []string) string {
	if len(tenants) == 1 {
		return tenants[0]
	}
	return "such as " + slices.Min(tenants)
}
