package fleet

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// The actions of an Order.
const (
	ActionApply  = "Apply"
	ActionDelete = string(v1alpha1.RemovalDelete)
	ActionOrphan = string(v1alpha1.RemovalOrphan)
)

// OrderPrefix and a Work's name are those of the Secret that holds its Order for an agent.
const OrderPrefix = "work-"

// Order tells an Applier what to do about one Work. Nothing is ever removed for the lack of one.
type Order struct {
	// ID tells the Work from any other on the member, of any hub.
	ID     string
	Action string
	Bundle []byte

	// ClusterID is that of the cluster which the order is meant for. No other cluster carries it out.
	ClusterID string
	// Known has each revision that, as far as the hub knows, the member may have applied last.
	// A member that has applied another one knows more than the hub, which has been restored from a backup.
	Known []string
	// Announced is the UID of the last deleted object for which the hub has made an Event.
	Announced types.UID
}

// Revision is what a Result answers.
func (o Order) Revision() string { return utilities.Checksum([]byte(o.Action), o.Bundle) }

// Data is the content of its Secret.
func (o Order) Data() map[string][]byte {
	data := map[string][]byte{"id": []byte(o.ID), "action": []byte(o.Action), "bundle": append([]byte{}, o.Bundle...)}
	for key, value := range map[string]string{"clusterID": o.ClusterID, "known": strings.Join(o.Known, " "), "announced": string(o.Announced)} {
		if value != "" {
			data[key] = []byte(value)
		}
	}
	return data
}

// OrderIn is the reverse.
func OrderIn(data map[string][]byte) Order {
	return Order{
		ID: string(data["id"]), Action: string(data["action"]), Bundle: data["bundle"],
		ClusterID: string(data["clusterID"]), Known: strings.Fields(string(data["known"])), Announced: types.UID(data["announced"]),
	}
}

// The most items of each list that a Result holds.
const (
	maxFailures   = 5
	maxLeftBehind = 20
	maxDeletions  = 1000
)

// Result acknowledges an Order.
type Result struct {
	Revision   string       `json:"revision,omitempty"`
	Failures   []Failure    `json:"failures,omitempty"`
	LeftBehind []LeftBehind `json:"leftBehind,omitempty"`
	// Deleted lists the deletions for which the hub has yet to make an Event, oldest first.
	Deleted []Deletion `json:"deleted,omitempty"`
}

// Failure is one object's.
type Failure struct {
	Object  string `json:"object"`
	Message string `json:"message"`
}

// Deletion is one object that a Work has deleted.
type Deletion struct {
	Object string    `json:"object"`
	UID    types.UID `json:"uid"`
}

// Fulfils reports whether all of an order was done.
func (r Result) Fulfils(o Order) bool { return r.Revision == o.Revision() && len(r.Failures) == 0 }

// DeletedAfter returns the deletions that follow that of the given object, or all of them if it is not listed.
func (r Result) DeletedAfter(uid types.UID) []Deletion {
	return r.Deleted[1+slices.IndexFunc(r.Deleted, func(d Deletion) bool { return d.UID == uid }):]
}

func (r Result) bounded() Result {
	bounded := Result{Revision: clip(r.Revision, 64)}
	for _, failure := range firstOf(r.Failures, maxFailures) {
		bounded.Failures = append(bounded.Failures, Failure{printable(failure.Object, 200), printable(failure.Message, 500)})
	}
	for _, left := range firstOf(r.LeftBehind, maxLeftBehind) {
		if left.Reason.Explanation() != "" {
			bounded.LeftBehind = append(bounded.LeftBehind, LeftBehind{printable(left.Object, 200), left.Reason})
		}
	}
	for _, deletion := range firstOf(r.Deleted, maxDeletions) {
		bounded.Deleted = append(bounded.Deleted, Deletion{printable(deletion.Object, 200), types.UID(printable(string(deletion.UID), 64))})
	}
	return bounded
}

func firstOf[T any](items []T, count int) []T { return items[:min(len(items), count)] }
