package works

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/work"
)

// DeliveryRecords has a record for each Work that was sent to one member cluster, by the Work's DeliveryName.
// A record stays until the member has deleted or orphaned the Work's objects, or until the Work is gone.
type DeliveryRecords map[string]*DeliveryRecord

// DeliveryRecord is what the hub knows about one Work on one member cluster. It is stored as JSON.
type DeliveryRecord struct {
	// Result is the last result that the member reported, without the list of deleted objects.
	work.Result
	// Version is the version of the Work that the result is for.
	Version string `json:"version,omitempty"`
	// HealthySince is when the result became healthy, by the hub's clock. It is zero while the result is not healthy.
	HealthySince metav1.Time `json:"healthySince,omitzero"`
	// Settled is set once the member has been heard from, and was still healthy, work.SettlingTime after that.
	// Only a Work with a rollout settles.
	Settled bool `json:"settled,omitempty"`
	// UnsettledAt is when Settled was last cleared.
	UnsettledAt metav1.Time `json:"unsettledAt,omitzero"`
	// KnownRevisions lists each revision that the member may have applied last. It is sent with each order.
	KnownRevisions []string `json:"known,omitempty"`
	// LastEventUID is the UID of the last deleted object for which the hub has recorded an Event. It is sent with each order.
	LastEventUID types.UID `json:"announced,omitempty"`
	// Tracked is set if the member has an old agent, and that agent's current order lists every object that it may delete.
	// An old agent is one of the first release, which prunes without safeguards.
	Tracked bool `json:"tracked,omitempty"`
	// Withheld is set while it is unsafe to send the Work's order to an old agent.
	Withheld *Withheld `json:"withheld,omitempty"`
}

// Withheld says which order the hub has not sent, and why.
type Withheld struct {
	Revision string       `json:"revision"`
	Cause    work.Failure `json:"cause"`
}

// ParseDeliveryRecords reads a member's records from their ConfigMap.
func ParseDeliveryRecords(stored *corev1.ConfigMap) DeliveryRecords {
	records := DeliveryRecords{}
	for workName, encoded := range stored.Data {
		records[workName] = parseDeliveryRecord(encoded)
	}
	return records
}

// parseDeliveryRecord gives a record even for invalid JSON, so that the hub doesn't forget that the member has the Work.
func parseDeliveryRecord(encoded string) *DeliveryRecord {
	record := &DeliveryRecord{}
	_ = json.Unmarshal([]byte(encoded), record)
	if len(record.KnownRevisions) == 0 && record.Revision != "" {
		// A record from the first release has only the last result.
		record.KnownRevisions = []string{record.Revision}
	}
	// The users of the member's namespace may be able to write a record, and its texts end up in the status of a ClusterWork.
	record.Result, record.Version = record.Sanitized(), fleet.Printable(record.Version, maxVersionLength)
	if record.Withheld != nil {
		record.Withheld.Cause = record.Withheld.Cause.Sanitized()
	}
	return record
}

const maxVersionLength = 140

// Data encodes the records for their ConfigMap.
func (r DeliveryRecords) Data() (map[string]string, error) {
	data := map[string]string{}
	for workName, record := range r {
		encoded, err := json.Marshal(record)
		if err != nil {
			return nil, fmt.Errorf("encoding the delivery record of Work %s: %w", workName, err)
		}
		data[workName] = string(encoded)
	}
	return data, nil
}

// maxKnownRevisions limits the size of a record while the member completes no order.
// It is safe to forget a revision, because that only makes the member delete less.
const maxKnownRevisions = 8

// AddOrder notes an order that is about to be sent. The record must be stored before the member gets the order.
func (r *DeliveryRecord) AddOrder(order work.Order) {
	if order.Action == work.ActionApply && r.ObjectsDeleted() {
		r.Result = work.Result{}
	}
	revision := order.Revision()
	if slices.Contains(r.KnownRevisions, revision) {
		return
	}
	if len(r.KnownRevisions) >= maxKnownRevisions {
		// Keep the first revision. It is the last one that the member completed, so a member that is offline still has it.
		r.KnownRevisions = slices.Delete(r.KnownRevisions, 1, 2)
	}
	r.KnownRevisions = append(r.KnownRevisions, revision)
}

// SetResult notes the result that the member has reported for an order.
func (r *DeliveryRecord) SetResult(order work.Order, result work.Result, now time.Time) {
	stamp := metav1.NewTime(now).Rfc3339Copy()
	staysHealthy := r.IsHealthy() && result.IsHealthy() && r.Revision == result.Revision
	if r.Settled && !staysHealthy {
		r.Settled, r.UnsettledAt = false, stamp
	}
	if !result.IsHealthy() {
		r.HealthySince = metav1.Time{}
	} else if !staysHealthy {
		r.HealthySince = stamp
	}
	result.Deleted = nil
	r.Result = result
	if result.Fulfils(order) {
		r.KnownRevisions = []string{result.Revision}
	}
}

// ObjectsDeleted reports whether the member has deleted all of the Work's objects that it is allowed to delete.
func (r *DeliveryRecord) ObjectsDeleted() bool {
	return r.Fulfils(work.Order{Action: work.ActionDelete})
}
