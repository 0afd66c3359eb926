package work

import (
	"encoding/json"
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

// OrderPrefix comes before a Work's name, in the name of the Secret in which the hub publishes that Work's Order to an agent.
const OrderPrefix = "work-"

// Order is the hub's instruction to apply, delete or orphan the objects of one Work on one member cluster.
// Removal always takes an explicit order: nothing is ever deleted because an order is missing.
type Order struct {
	// ID distinguishes the Work from every other Work on the member cluster, including those of other hubs.
	ID     string
	Action string
	// Bundle is the Work's manifests, as Pack encodes them.
	Bundle []byte

	// ClusterID identifies the cluster that the order is meant for. Any other cluster refuses it.
	ClusterID string
	// KnownRevisions lists each revision that, as far as the hub knows, the member cluster may have applied last.
	// If the member cluster has applied a different one, the hub has been restored from an older backup.
	KnownRevisions []string
	// LastEventUID is the UID of the last deleted object for which the hub has recorded an Event.
	LastEventUID types.UID
	Owner        Owner
}

// Revision returns a checksum of the action and the manifests. A Result uses it to say which order it is for.
func (o Order) Revision() string { return utilities.Checksum([]byte(o.Action), o.Bundle) }

// Data returns the data of the order's Secret.
func (o Order) Data() map[string][]byte {
	data := map[string][]byte{"id": []byte(o.ID), "action": []byte(o.Action), "bundle": append([]byte{}, o.Bundle...)}
	optional := map[string]string{
		"clusterID": o.ClusterID,
		"known":     strings.Join(o.KnownRevisions, " "),
		"announced": string(o.LastEventUID),
	}
	if o.Owner.Name != "" {
		data["owner"], _ = json.Marshal(o.Owner) // Its fields can't fail to encode.
	}
	for key, value := range optional {
		if value != "" {
			data[key] = []byte(value)
		}
	}
	return data
}

// ParseOrder reads an order from the data of its Secret.
func ParseOrder(data map[string][]byte) Order {
	var owner Owner
	_ = json.Unmarshal(data["owner"], &owner) // A hub of the first release names no owner.
	return Order{
		Owner:          owner,
		ID:             string(data["id"]),
		Action:         string(data["action"]),
		Bundle:         data["bundle"],
		ClusterID:      string(data["clusterID"]),
		KnownRevisions: strings.Fields(string(data["known"])),
		LastEventUID:   types.UID(data["announced"]),
	}
}
