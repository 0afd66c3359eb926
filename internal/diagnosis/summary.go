package diagnosis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/pipeline"
)

// A Summary is what a person on call needs to know about a tenant, in the order in which to read it.
type Summary struct {
	// Verdict says whether anyone must act, and whether the tenant's API is being served.
	Verdict string
	// Problems start with the most urgent.
	Problems []Problem
	Facts    []Fact
}

// A Fact is one labelled line of a Summary.
type Fact struct{ Label, Value string }

// Summarize describes a tenant from its spec and its status alone.
func Summarize(tenant *v1alpha1.TenantControlPlane, now time.Time) Summary {
	problems := urgentFirst(tenant)
	verdict := fmt.Sprintf("Tenant %s/%s %s. %s", tenant.Namespace, tenant.Name, stateOf(tenant, problems), apiOf(tenant))
	return Summary{
		Verdict:  strings.TrimSpace(verdict),
		Problems: problems,
		Facts: []Fact{
			{"Phase", string(tenant.Status.Phase)},
			{"Version", versionOf(tenant)},
			{"Address", cmp.Or(tenant.Status.ControlPlaneEndpoint, "none yet")},
			{"Pods", podsOf(tenant, now)},
			{"DataStore", dataStoreOf(tenant)},
			{"Storage", storageOf(tenant)},
			{"Backups", backupsOf(tenant, now)},
			{"Rotation", cmp.Or(rotationOf(tenant), "no root key is being rotated")},
			{"Next expiry", nextExpiryOf(tenant, now)},
		},
	}
}

// urgentFirst returns each cause once. It leaves out the step that a rotation waits at, which is a fact and no fault.
func urgentFirst(tenant *v1alpha1.TenantControlPlane) (problems []Problem) {
	for _, problem := range OfTenant(tenant).Problems {
		isRotation := tenant.Status.Resource(problem.Resource).State == v1alpha1.StateHeld &&
			strings.Contains(rotationOf(tenant), problem.Message)
		if !isRotation && !slices.ContainsFunc(problems, func(listed Problem) bool { return listed.Message == problem.Message }) {
			problems = append(problems, problem)
		}
	}
	rank := func(problem Problem) int {
		// While the operator isn't working on the tenant, every other problem may be out of date.
		if problem.Reason == reasonNotObserved || problem.Resource == v1alpha1.ConditionPaused {
			return -1
		}
		if i := slices.Index(pipeline.StatesByUrgency, tenant.Status.Resource(problem.Resource).State); i >= 0 {
			return i
		}
		return len(pipeline.StatesByUrgency)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(rank(a), rank(b)) })
	return problems
}

func stateOf(tenant *v1alpha1.TenantControlPlane, problems []Problem) string {
	is := func(condition string) bool { return operations.TrueCondition(tenant, condition) != nil }
	switch {
	case operations.IsPaused(tenant):
		return "is paused, so this status may be out of date"
	case tenant.DeletionTimestamp != nil:
		return "is being deleted"
	case tenant.Status.ObservedGeneration != tenant.Generation:
		return "is waiting for the operator, so this status may be out of date"
	case is(v1alpha1.ConditionStalled):
		return "is stalled, and a person must act"
	case !is(v1alpha1.ConditionReady):
		return "is not ready"
	case is(v1alpha1.ConditionReconciling):
		return "is ready, and a change is under way"
	case len(problems) > 0:
		return "is ready, but needs attention"
	}
	return "is healthy"
}

func apiOf(tenant *v1alpha1.TenantControlPlane) string {
	available := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionAvailable)
	switch {
	case available == nil:
		return ""
	case available.Status == metav1.ConditionTrue:
		return "Its API is being served."
	case available.Reason == v1alpha1.ReasonSleeping:
		return "It sleeps, so its API is not being served."
	}
	return "Its API is not being served: " + available.Message + "."
}

func versionOf(tenant *v1alpha1.TenantControlPlane) string {
	running, wanted := tenant.Status.Version, tenant.Spec.Kubernetes.Tag()
	if running == wanted {
		return running
	}
	return fmt.Sprintf("%s (the spec asks for %s)", cmp.Or(running, "none has run yet"), wanted)
}

func podsOf(tenant *v1alpha1.TenantControlPlane, now time.Time) string {
	pods := fmt.Sprintf("%d (the spec asks for %d)", tenant.Status.Replicas, tenant.Replicas())
	switch wakeBy := tenant.Status.WakeBy; {
	case wakeBy == nil:
		return pods
	case wakeBy.After(now):
		return fmt.Sprintf("%s; wake the tenant within %s, or its nodes' certificates may expire",
			pods, duration.HumanDuration(wakeBy.Sub(now)))
	}
	return pods + "; its nodes' certificates may have expired"
}

func dataStoreOf(tenant *v1alpha1.TenantControlPlane) string {
	data := tenant.Status.Data
	parts := []string{cmp.Or(currentDataStore(tenant), "none chosen yet")}
	if health := tenant.Status.Resource("datastore-health"); health.State == v1alpha1.StateReady {
		parts = append(parts, "available")
	} else if health.State == v1alpha1.StateWaiting {
		parts = append(parts, "not available ("+health.Reason+")")
	}
	if data.Target != "" {
		parts = append(parts, "migrating to "+data.Target)
	}
	if data.Step != "" {
		parts = append(parts, "at the step "+data.Step)
	}
	return strings.Join(parts, ", ")
}

func storageOf(tenant *v1alpha1.TenantControlPlane) string {
	size, quota := tenant.Status.Data.Size, tenant.Status.Data.Quota
	text := "not measured yet"
	if size != nil {
		text = inBinaryUnits(size)
	}
	switch {
	case quota == nil:
	case size == nil || quota.IsZero():
		text += ", with a quota of " + inBinaryUnits(quota)
	default:
		percent := math.Floor(100 * size.AsApproximateFloat64() / quota.AsApproximateFloat64())
		text += fmt.Sprintf(" of a quota of %s (%.0f%%)", inBinaryUnits(quota), percent)
	}
	if meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionStorageFull) {
		text += ", full: writes that add data are refused"
	}
	return text
}

// inBinaryUnits rounds a number of bytes, as in "1.5 MiB". A Quantity prints every digit unless it is a whole number of a unit.
func inBinaryUnits(quantity *resource.Quantity) string {
	amount, unit := quantity.AsApproximateFloat64(), "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if amount >= 1024 {
			amount, unit = amount/1024, larger
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("%.1f", amount), ".0") + " " + unit
}

func backupsOf(tenant *v1alpha1.TenantControlPlane, now time.Time) string {
	parts := []string{"not scheduled"}
	if backup := tenant.Spec.Backup; backup != nil {
		parts = []string{fmt.Sprintf("scheduled %q", backup.Schedule)}
	}
	if meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionBackupFailing) {
		parts = append(parts, "failing")
	}
	if last := tenant.Status.LastBackup; last != nil {
		parts = append(parts, "last succeeded "+relative(last.Time, now))
	} else if tenant.Spec.Backup != nil {
		parts = append(parts, "none has succeeded yet")
	}
	return strings.Join(parts, ", ")
}

// rotationOf says what the rotation of each root key waits for. It is empty if none is being rotated.
func rotationOf(tenant *v1alpha1.TenantControlPlane) string {
	rotating := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionRotating)
	if rotating != nil && rotating.Status == metav1.ConditionTrue {
		return rotating.Message
	}
	// While a rotation's handler is blocked, only the root key's own row has the step.
	var steps []string
	for _, row := range tenant.Status.Resources {
		if row.RotationStep != "" {
			steps = append(steps, fmt.Sprintf("%s is at %s", row.Name, row.RotationStep))
		}
	}
	return strings.Join(steps, "; ")
}

func nextExpiryOf(tenant *v1alpha1.TenantControlPlane, now time.Time) string {
	name, nearest := "the bridge certificate of an earlier CA", tenant.Status.BridgeNotAfter
	for _, row := range tenant.Status.Resources {
		if row.NotAfter != nil && (nearest == nil || row.NotAfter.Before(nearest)) {
			name, nearest = row.Name, row.NotAfter
		}
	}
	switch {
	case nearest == nil:
		return "no credential has been issued yet"
	case nearest.After(now):
		return name + " expires " + relative(nearest.Time, now)
	}
	return name + " expired " + relative(nearest.Time, now)
}

// relative returns a text such as "in 30d" or "5m ago".
func relative(moment, now time.Time) string {
	if moment.After(now) {
		return "in " + duration.HumanDuration(moment.Sub(now))
	}
	return duration.HumanDuration(now.Sub(moment)) + " ago"
}
