package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

func entryOf(object *unstructured.Unstructured) entry {
	return entry{object.GroupVersionKind().Group, object.GetKind(), object.GetNamespace(), object.GetName()}
}

func (e entry) String() string {
	if e.Namespace == metav1.NamespaceDefault {
		return e.Kind + " " + e.Name
	}
	return e.Kind + " " + e.Namespace + "/" + e.Name
}

// rank puts first what other objects need.
func (e entry) rank() int {
	if e.Kind == "Namespace" || e.Kind == "CustomResourceDefinition" {
		return 0
	}
	return 1
}

// inventory is the ConfigMap on a member that lists what one Work has there. So the hub may lose everything, and still prune.
type inventory struct {
	cluster client.Client
	stored  *corev1.ConfigMap
	entries []entry
}

const keyInventory = "objects"

func readInventory(ctx context.Context, cluster client.Client, key client.ObjectKey) (*inventory, error) {
	held := &inventory{cluster: cluster, stored: &corev1.ConfigMap{}}
	switch err := cluster.Get(ctx, key, held.stored); {
	case apierrors.IsNotFound(err):
		held.stored.ObjectMeta = Stored(key)
		return held, nil
	case err != nil:
		return nil, err
	case !Readable(held.stored) || json.Unmarshal([]byte(held.stored.Data[keyInventory]), &held.entries) != nil:
		return nil, fmt.Errorf("ConfigMap %s is garbled, or in a later format: delete it, and its objects are no longer pruned", key)
	}
	return held, nil
}

// store writes on a difference. An empty inventory is deleted.
func (i *inventory) store(ctx context.Context, entries []entry) error {
	entries = slices.Compact(slices.SortedFunc(slices.Values(entries), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Group, b.Group), cmp.Compare(a.String(), b.String()))
	}))
	if slices.Equal(entries, i.entries) {
		return nil
	}
	encoded, err := json.Marshal(entries)
	if err != nil {
		return err
	}
	i.entries, i.stored.Data = entries, map[string]string{keyInventory: string(encoded)}
	if len(entries) == 0 {
		return client.IgnoreNotFound(i.cluster.Delete(ctx, i.stored))
	}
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
