package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

// entry names an object, whatever the version of its API. One that has no namespace is listed under the default one.
type entry struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (e entry) String() string {
	if e.Namespace == metav1.NamespaceDefault {
		return e.Kind + " " + e.Name
	}
	return e.Kind + " " + e.Namespace + "/" + e.Name
}

// rank puts first what other objects need.
func (e entry) rank() int {
	if e.is(namespaceKind) || e.is(crdKind) {
		return 0
	}
	return 1
}

// record is what an inventory says about one object.
type record struct {
	entry
	// Prune is the value of AnnotationPrune in the object's last manifest.
	Prune string `json:"prune,omitempty"`
	// UnknownToHub marks an object that came with an order of which the hub has no record. It is never deleted.
	UnknownToHub bool `json:"unknownToHub,omitempty"`
}

// inventory is the ConfigMap on a member that lists what one Work has there, including what it has left behind.
type inventory struct {
	cluster client.Client
	stored  *corev1.ConfigMap
	records []record
	// revision is that of the last order that was applied. Format 1 has none.
	revision string
}

const (
	keyInventory = "objects"
	keyRevision  = "revision"
	// inventoryFormat 2 lists objects that must stay. A release that would prune them refuses to read it.
	inventoryFormat = "2"
)

func readInventory(ctx context.Context, cluster client.Client, key client.ObjectKey) (*inventory, error) {
	held := &inventory{cluster: cluster, stored: &corev1.ConfigMap{}}
	if err := cluster.Get(ctx, key, held.stored); apierrors.IsNotFound(err) {
		held.stored.ObjectMeta = Stored(key)
		return held, nil
	} else if err != nil {
		return nil, err
	}
	readable := Readable(held.stored) || held.stored.Annotations[v1alpha1.AnnotationFormat] == inventoryFormat
	if !readable || json.Unmarshal([]byte(held.stored.Data[keyInventory]), &held.records) != nil {
		return nil, fmt.Errorf("ConfigMap %s is garbled, or in a later format: delete it, and its objects are no longer pruned", key)
	}
	held.revision = held.stored.Data[keyRevision]
	return held, nil
}

// store writes on a difference. An empty inventory is deleted.
func (i *inventory) store(ctx context.Context, records []record) error {
	if len(records) == 0 {
		if i.stored.UID == "" {
			return nil
		}
		return client.IgnoreNotFound(i.cluster.Delete(ctx, i.stored))
	}
	i.records = slices.SortedFunc(slices.Values(records), func(a, b record) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Group, b.Group), cmp.Compare(a.String(), b.String()))
	})
	encoded, err := json.Marshal(i.records)
	if err != nil {
		return err
	}
	data := map[string]string{keyInventory: string(encoded), keyRevision: i.revision}
	if maps.Equal(data, i.stored.Data) {
		return nil
	}
	i.stored.Data = data
	metav1.SetMetaDataAnnotation(&i.stored.ObjectMeta, v1alpha1.AnnotationFormat, inventoryFormat)
	return Save(ctx, i.cluster, i.stored)
}

// Stored starts the metadata of state that is kept on a member.
func Stored(key client.ObjectKey) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: key.Namespace, Name: key.Name,
		Labels:      map[string]string{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy},
		Annotations: map[string]string{v1alpha1.AnnotationFormat: strconv.Itoa(protocolVersion)},
	}
}

// Readable reports whether such state is in this release's format.
func Readable(state client.Object) bool {
	format, set := state.GetAnnotations()[v1alpha1.AnnotationFormat]
	return !set || format == strconv.Itoa(protocolVersion)
}

// Save creates an object or, if it has a resourceVersion, updates it at that version.
func Save(ctx context.Context, cluster client.Client, object client.Object) error {
	if object.GetResourceVersion() == "" {
		return cluster.Create(ctx, object)
	}
	return cluster.Update(ctx, object)
}
