package work

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
)

// The most items that each list of a Result holds.
const (
	MaxFailures   = 5
	MaxLeftBehind = 20
	MaxDeletions  = 1000
)

// The most bytes in each text of a Result.
const (
	maxIDLength      = 64
	maxObjectLength  = 200
	maxMessageLength = 500
)

// wholeWork is the Object of a Failure that concerns no single object.
const wholeWork = "the Work"

// Result is the outcome of an Order.
type Result struct {
	Revision   string       `json:"revision,omitempty"`
	Failures   []Failure    `json:"failures,omitempty"`
	LeftBehind []LeftBehind `json:"leftBehind,omitempty"`
	// HealthChecked is set if Unhealthy says which objects are not current. An agent of the first release leaves it out.
	HealthChecked bool      `json:"healthChecked,omitempty"`
	Unhealthy     []Failure `json:"unhealthy,omitempty"`
	// Deleted lists the deletions for which the hub has yet to record an Event, oldest first.
	Deleted []Deletion `json:"deleted,omitempty"`
}

// Failure says why one object could not be applied or deleted, or is not healthy.
type Failure struct {
	Object  string `json:"object"`
	Message string `json:"message"`
	// Conflict is set if another Work keeps one of the object's fields.
	Conflict bool `json:"conflict,omitempty"`
	// Final is set for an unhealthy object that has failed, and is not merely on its way.
	Final bool `json:"final,omitempty"`
}

// Deletion is one object that a Work has deleted.
type Deletion struct {
	Object string    `json:"object"`
	UID    types.UID `json:"uid"`
}

// LeftBehind is an object that a Work created and has stopped delivering, but has not deleted.
type LeftBehind struct {
	Object string     `json:"object"`
	Reason KeepReason `json:"reason"`
}

// KeepReason says why a Work has not deleted an object.
type KeepReason string

// The reasons for which an object is left behind.
const (
	KeepProtected      KeepReason = "Protected"
	KeepHoldsObjects   KeepReason = "HoldsObjects"
	KeepManifestFailed KeepReason = "ManifestFailed"
	KeepUnknownToHub   KeepReason = "UnknownToHub"
)

// Explanation returns the reason as a sentence for users, or "" for an unknown reason.
func (r KeepReason) Explanation() string {
	switch r {
	case KeepProtected:
		return `its manifest did not have the annotation ` + v1alpha1.AnnotationPrune + `: "true". ` +
			"Delete the object by hand when it is no longer needed"
	case KeepHoldsObjects:
		return "deleting it would also delete objects that the Work still delivers, or has left behind"
	case KeepManifestFailed:
		return "the Work deletes nothing while one of its manifests fails, or one of its sources is empty"
	case KeepUnknownToHub:
		return "the hub has no record of delivering it, as happens after a restore from an older backup. " +
			"Put its manifest back in the Work, or delete the object by hand"
	}
	return ""
}

// Fulfils reports whether the result is for this order, and has no failures.
func (r Result) Fulfils(order Order) bool {
	return r.Revision == order.Revision() && len(r.Failures) == 0
}

// IsHealthy reports whether all objects were applied, and are current.
func (r Result) IsHealthy() bool {
	return r.HealthChecked && len(r.Failures) == 0 && len(r.Unhealthy) == 0
}

// DeletedAfter returns the deletions that follow the deletion of the given object, or all of them if that object is not listed.
func (r Result) DeletedAfter(uid types.UID) []Deletion {
	index := slices.IndexFunc(r.Deleted, func(deletion Deletion) bool { return deletion.UID == uid })
	return r.Deleted[index+1:]
}

// Sanitized returns a copy that is safe to store and to print: every list and text is limited, and unknown reasons are dropped.
func (r Result) Sanitized() Result {
	sanitized := Result{
		Revision:      fleet.Truncate(r.Revision, maxIDLength),
		Failures:      sanitizedFailures(r.Failures),
		HealthChecked: r.HealthChecked,
		Unhealthy:     sanitizedFailures(r.Unhealthy),
	}
	for _, left := range firstOf(r.LeftBehind, MaxLeftBehind) {
		if left.Reason.Explanation() != "" {
			left.Object = fleet.Printable(left.Object, maxObjectLength)
			sanitized.LeftBehind = append(sanitized.LeftBehind, left)
		}
	}
	for _, deletion := range firstOf(r.Deleted, MaxDeletions) {
		sanitized.Deleted = append(sanitized.Deleted, Deletion{
			Object: fleet.Printable(deletion.Object, maxObjectLength),
			UID:    types.UID(fleet.Printable(string(deletion.UID), maxIDLength)),
		})
	}
	return sanitized
}

func sanitizedFailures(failures []Failure) (sanitized []Failure) {
	for _, failure := range firstOf(failures, MaxFailures) {
		sanitized = append(sanitized, failure.Sanitized())
	}
	return sanitized
}

// Sanitized returns a copy that is safe to store and to print.
func (f Failure) Sanitized() Failure {
	f.Object, f.Message = fleet.Printable(f.Object, maxObjectLength), fleet.PrintableMessage(f.Message, maxMessageLength)
	return f
}

func firstOf[T any](items []T, count int) []T { return items[:min(len(items), count)] }
