package controllers_test

import (
	"context"
	"maps"
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/utilities"
)

// cache is a fake of the manager's cache. It shows owners, Namespaces, PriorityClasses, Clusters and objects with Tenon's label.
// Its reads don't count as requests. It is up to date unless it is frozen, so no spec has to wait for it.
type cache struct {
	client.Client
	frozen map[string]client.Object
}

// freeze makes the cache show only these objects. A Get still finds cluster-scoped objects, such as DataStores.
func (c *cache) freeze(objects ...client.Object) {
	c.frozen = map[string]client.Object{}
	for _, object := range objects {
		c.frozen[describe(object)] = object.DeepCopyObject().(client.Object)
	}
}

func (c *cache) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	found, frozen := c.frozen[kindOf(into)+" "+key.Name]
	if !frozen && (c.frozen == nil || key.Namespace == "") {
		var err error
		// A real cache answers from memory, so a slow API server must not make this one miss a deadline.
		if found, err = cachedReads.get(context.WithoutCancel(ctx), key, into); err != nil {
			return err
		}
	}
	if found == nil || !cached(found) {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kindOf(into)}, key.Name)
	}
	overwrite(into, found)
	_, err := controllers.Slim(into)
	return err
}

func (c *cache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	found, err := c.selected(ctx, list, options)
	if err != nil {
		return err
	}
	var items []runtime.Object
	for _, object := range found {
		if cached(object.(client.Object)) {
			items = append(items, must(controllers.Slim(object.DeepCopyObject())).(runtime.Object))
		}
	}
	return meta.SetList(list, items)
}

// selected returns the objects that match a List: from the frozen objects if there are any, or else from the cluster.
func (c *cache) selected(ctx context.Context, list client.ObjectList, options []client.ListOption) (found []runtime.Object, _ error) {
	if c.frozen == nil {
		if err := cluster.List(ctx, list, options...); err != nil {
			return nil, err
		}
		return meta.ExtractList(list)
	}
	kind, asked := must(cluster.GroupVersionKindFor(list)).Kind, new(client.ListOptions).ApplyOptions(options)
	Expect(asked.FieldSelector).To(BeNil(), "a frozen cache has no indexes")
	for _, name := range sortedKeys(c.frozen) {
		object := c.frozen[name]
		inNamespace := asked.Namespace == "" || asked.Namespace == object.GetNamespace()
		hasLabels := asked.LabelSelector == nil || asked.LabelSelector.Matches(labels.Set(object.GetLabels()))
		if kindOf(object)+"List" == kind && inNamespace && hasLabels {
			found = append(found, object)
		}
	}
	return found, nil
}

func cached(object client.Object) bool {
	switch object.(type) {
	case pipeline.Owner, *corev1.Namespace, *schedulingv1.PriorityClass, *clusterv1.Cluster:
		return true
	}
	return utilities.Managed(object.GetLabels())
}

// metadataCache is a fake of the manager's metadata-only cache of users' Secrets and ConfigMaps.
// It implements only Get, because nothing lists it.
type metadataCache struct{ client.Reader }

func (metadataCache) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind := into.GetObjectKind().GroupVersionKind()
	found, err := cachedReads.get(context.WithoutCancel(ctx), key, must(cluster.Scheme().New(kind)).(client.Object))
	if err != nil {
		return err
	}
	if found == nil || cached(found) {
		return apierrors.NewNotFound(schema.GroupResource{Resource: kind.Kind}, key.Name)
	}
	into.SetResourceVersion(found.GetResourceVersion())
	return nil
}

// cachedReads remembers what the fake caches have read, to reduce the load on the API server.
// No controller runs in the test cluster, so a result stays valid until a client in this process writes.
var cachedReads = readCache{known: map[readKey]client.Object{}}

type readKey struct {
	kind string
	client.ObjectKey
}

type readCache struct {
	mutex sync.Mutex
	// known holds nil for an object that does not exist.
	known map[readKey]client.Object
}

func (m *readCache) get(ctx context.Context, key client.ObjectKey, like client.Object) (client.Object, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	asked := readKey{kindOf(like), key}
	if _, known := m.known[asked]; !known {
		found := blank(like)
		if err := cluster.Get(ctx, key, found); apierrors.IsNotFound(err) {
			found = nil
		} else if err != nil {
			return nil, err
		}
		m.known[asked] = found
	}
	return m.known[asked], nil
}

// invalidate drops the results that a write to this URL path may have changed. An empty path drops them all.
// It always drops the results for missing objects, because the path of a create request doesn't name its object.
func (m *readCache) invalidate(path string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	maps.DeleteFunc(m.known, func(asked readKey, found client.Object) bool {
		return path == "" || found == nil || strings.Contains(path+"/", "/"+asked.Name+"/")
	})
}

// invalidator is a transport that invalidates cachedReads on each write. Every client of the management cluster uses it.
type invalidator struct{ http.RoundTripper }

func (f invalidator) RoundTrip(outgoing *http.Request) (*http.Response, error) {
	if outgoing.Method != http.MethodGet {
		defer cachedReads.invalidate(outgoing.URL.Path)
	}
	return f.RoundTripper.RoundTrip(outgoing)
}
