package work

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/kube"
)

const (
	keyObjects  = "objects"
	keyRevision = "revision"
	// inventoryFormat 2 also lists objects that must not be deleted. A release that would prune those refuses to read this format.
	inventoryFormat = "2"
)

// inventory is the ConfigMap on a member cluster that lists one Work's objects there, including those that it has left behind.
type inventory struct {
	cluster   client.Client
	configMap *corev1.ConfigMap
	entries   []inventoryEntry
	// revision is the revision of the last order that was applied. Format 1 has none.
	revision string
}

// inventoryEntry is what an inventory stores about one object.
type inventoryEntry struct {
	objectID
	// Prune is the value of AnnotationPrune in the object's last manifest.
	Prune string `json:"prune,omitempty"`
	// UnknownToHub is set if the object came with an order of which the hub has no record. Such an object is never deleted.
	UnknownToHub bool `json:"unknownToHub,omitempty"`
	// JobRun is set for a Job with a TTL, once it has been created.
	JobRun jobRun `json:"jobRun,omitzero"`
}

func entriesOf(objects []desiredObject) (entries []inventoryEntry) {
	for _, object := range objects {
		entries = append(entries, object.inventoryEntry)
	}
	return entries
}

func (i *inventory) jobRuns() map[objectID]jobRun {
	runs := map[objectID]jobRun{}
	for _, entry := range i.entries {
		runs[entry.objectID] = entry.JobRun
	}
	return runs
}

// readInventory returns an empty inventory if the ConfigMap is absent.
func readInventory(ctx context.Context, cluster client.Client, key client.ObjectKey) (*inventory, error) {
	configMap := &corev1.ConfigMap{}
	found, err := kube.Find(ctx, cluster, key, configMap)
	if err != nil {
		return nil, err
	}
	if !found {
		return &inventory{cluster: cluster, configMap: &corev1.ConfigMap{ObjectMeta: fleet.NewStateMeta(key)}}, nil
	}
	var entries []inventoryEntry
	knownFormat := fleet.HasKnownFormat(configMap) || configMap.Annotations[v1alpha1.AnnotationFormat] == inventoryFormat
	if !knownFormat || json.Unmarshal([]byte(configMap.Data[keyObjects]), &entries) != nil {
		return nil, fmt.Errorf("the inventory in ConfigMap %s is malformed, or in a newer format: "+
			"delete it to continue, but the objects that it lists will then not be pruned", key)
	}
	return &inventory{cluster: cluster, configMap: configMap, entries: entries, revision: configMap.Data[keyRevision]}, nil
}

// save replaces the entries, and writes the ConfigMap if that changes it. With no entries, it deletes the ConfigMap.
func (i *inventory) save(ctx context.Context, entries []inventoryEntry) error {
	if len(entries) == 0 {
		if i.configMap.UID == "" {
			return nil
		}
		return client.IgnoreNotFound(i.cluster.Delete(ctx, i.configMap))
	}
	i.entries = slices.SortedFunc(slices.Values(entries), func(a, b inventoryEntry) int {
		return cmp.Or(cmp.Compare(a.applyOrder(), b.applyOrder()), cmp.Compare(a.Group, b.Group), cmp.Compare(a.String(), b.String()))
	})
	encoded, err := json.Marshal(i.entries)
	if err != nil {
		return err
	}
	data := map[string]string{keyObjects: string(encoded), keyRevision: i.revision}
	if maps.Equal(data, i.configMap.Data) {
		return nil
	}
	i.configMap.Data = data
	metav1.SetMetaDataAnnotation(&i.configMap.ObjectMeta, v1alpha1.AnnotationFormat, inventoryFormat)
	return kube.Save(ctx, i.cluster, i.configMap)
}
