package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	rschema "k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
)

const (
	workManagerPrefix = "tenon-work-"
	// created is the value of AnnotationWork. Every Work that has such an object applies it too, and so shows among its managers.
	created = "created"
)

// Applier carries out Orders on one cluster, for the hub and for the agent alike.
type Applier struct {
	Cluster client.Client
	// Home holds the inventories.
	Home string
	// Confined makes Home the namespace of a manifest that names none, in place of "default".
	Confined bool
}

// Carry does all of an order that it can.
func (a Applier) Carry(ctx context.Context, order Order) Result {
	j := &job{Applier: a, Order: order, confidential: sets.New[entry]()}
	if err := j.run(ctx); err != nil {
		j.fail("the Work", err)
	}
	return Result{order.Revision(), j.failures}.bounded()
}

type job struct {
	Applier
	Order
	failures []Failure
	// confidential came from a Secret.
	confidential sets.Set[entry]
}

func (j *job) fail(object string, cause error) {
	j.failures = append(j.failures, Failure{object, cause.Error()})
}

func (j *job) manager() string { return workManagerPrefix + j.ID }

func (j *job) run(ctx context.Context) error {
	held, err := readInventory(ctx, j.Cluster, client.ObjectKey{Namespace: j.Home, Name: j.manager()})
	if err != nil {
		return err
	}
	switch j.Action {
	case ActionApply:
		return j.converge(ctx, held)
	case string(v1alpha1.RemovalDelete):
		return held.store(ctx, j.prune(ctx, held.entries, nil))
	case string(v1alpha1.RemovalOrphan):
		return held.store(ctx, nil)
	}
	return fmt.Errorf("the action %.16q is unknown: upgrade the agent", j.Action)
}

func (j *job) converge(ctx context.Context, held *inventory) error {
	manifests, err := unpack(j.Bundle)
	if err != nil {
		return err
	}
	objects := j.identify(manifests)
	// A manifest that can't be identified may be the very one that an entry stands for.
	mayPrune := len(j.failures) == 0

	var wanted []entry
	for _, object := range objects {
		wanted = append(wanted, entryOf(object))
	}
	// An object is listed before it is made, so that none is ever forgotten.
	if err := held.store(ctx, slices.Concat(held.entries, wanted)); err != nil {
		return err
	}
	var definedUntil time.Time
	for _, object := range objects {
		if err := j.apply(ctx, object, definedUntil); err != nil {
			// So may one whose kind is misspelt.
			mayPrune = mayPrune && !meta.IsNoMatchError(err)
			if j.confidential.Has(entryOf(object)) {
				err = withoutValues(err)
			}
			j.fail(entryOf(object).String(), err)
		} else if object.GetKind() == "CustomResourceDefinition" {
			definedUntil = time.Now().Add(5 * time.Second)
		}
	}
	if !mayPrune {
		return nil
	}
	return held.store(ctx, append(j.prune(ctx, held.entries, wanted), wanted...))
}

// identify returns the objects in the order in which they are applied, and fails the manifests that are none.
func (j *job) identify(manifests []Manifest) (objects []*unstructured.Unstructured) {
	seen := sets.New[entry]()
	add := func(manifest Manifest, object *unstructured.Unstructured) {
		origin := manifest.Origin
		if object.GetNamespace() == "" && j.Confined {
			object.SetNamespace(j.Home)
		}
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
		switch id := entryOf(object); {
		case id.Name == "" || id.Kind == "" || object.GroupVersionKind().Version == "":
			j.fail(origin, errors.New("it needs an apiVersion, a kind and a metadata.name"))
		case seen.Has(id):
			j.fail(origin, fmt.Errorf("%s is in this Work twice", id))
		default:
			if seen.Insert(id); manifest.Confidential {
				j.confidential.Insert(id)
			}
			objects = append(objects, object)
		}
	}
	for _, manifest := range manifests {
		object := &unstructured.Unstructured{}
		switch {
		case manifest.Flaw != "":
			j.fail(manifest.Origin, errors.New(manifest.Flaw))
		case utiljson.Unmarshal(manifest.Object, &object.Object) != nil:
			j.fail(manifest.Origin, errors.New("it is not an object"))
		case object.IsList() && object.GetName() == "":
			err := object.EachListItem(func(item runtime.Object) error {
				add(manifest, item.(*unstructured.Unstructured))
				return nil
			})
			if err != nil {
				j.fail(manifest.Origin, err)
			}
		default:
			add(manifest, object)
		}
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return cmp.Compare(entryOf(a).rank(), entryOf(b).rank()) })
	return objects
}

// apply marks only an object that it creates: one that was there before is changed, but never deleted.
// Until definedUntil, an unknown kind may be one whose CRD was just applied.
func (j *job) apply(ctx context.Context, desired *unstructured.Unstructured, definedUntil time.Time) error {
	current, err := j.find(ctx, desired.GroupVersionKind(), client.ObjectKeyFromObject(desired))
	for meta.IsNoMatchError(err) && time.Now().Before(definedUntil) {
		time.Sleep(100 * time.Millisecond)
		current, err = j.find(ctx, desired.GroupVersionKind(), client.ObjectKeyFromObject(desired))
	}
	if err != nil {
		return err
	}
	desired = desired.DeepCopy()
	// An export from another cluster has these.
	for _, field := range []string{"resourceVersion", "uid", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(desired.Object, "metadata", field)
	}
	if current == nil || current.Annotations[v1alpha1.AnnotationWork] == created {
		if annotations, _, _ := unstructured.NestedFieldNoCopy(desired.Object, "metadata", "annotations"); annotations == nil {
			desired.SetAnnotations(map[string]string{})
		}
		if err := unstructured.SetNestedField(desired.Object, created, "metadata", "annotations", v1alpha1.AnnotationWork); err != nil {
			return err
		}
	}
	return j.Cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(desired), client.FieldOwner(j.manager()), client.ForceOwnership)
}

var fieldPath = regexp.MustCompile(`(?:^|\s)(\.[-.\w]+): `)

// withoutValues keeps of a refusal only the fields that it names, since the rest may quote them.
func withoutValues(err error) error {
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	if !refused || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") {
		return err
	}
	var named []string
	if details := refusal.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			named = append(named, cause.Field)
		}
	}
	if path := fieldPath.FindStringSubmatch(err.Error()); path != nil {
		named = append(named, path[1])
	}
	return fmt.Errorf("refused (%d) at %q; as it comes from a Secret, apply it by hand to see why", refusal.ErrStatus.Code, named)
}

// find returns nil for an object that is absent.
func (j *job) find(ctx context.Context, kind rschema.GroupVersionKind, key client.ObjectKey) (*metav1.PartialObjectMetadata, error) {
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(kind)
	if err := j.Cluster.Get(ctx, key, found); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	found.SetGroupVersionKind(kind)
	return found, nil
}

// prune deletes what is held and not wanted, and returns what it could not.
func (j *job) prune(ctx context.Context, held, wanted []entry) (left []entry) {
	kept := sets.New[entry]()
	for _, e := range wanted {
		kept.Insert(j.scoped(e))
	}
	for _, e := range slices.Backward(held) {
		if kept.Has(j.scoped(e)) {
			continue
		}
		if err := j.remove(ctx, e); err != nil && !meta.IsNoMatchError(err) {
			j.fail(e.String(), err)
			left = append(left, e)
		}
	}
	return left
}

// scoped drops the namespace where the kind has none, so that an edit of that field prunes nothing.
func (j *job) scoped(e entry) entry {
	if mapping, err := j.mapping(e); err == nil && mapping.Scope.Name() == meta.RESTScopeNameRoot {
		e.Namespace = ""
	}
	return e
}

func (j *job) mapping(e entry) (*meta.RESTMapping, error) {
	return j.Cluster.RESTMapper().RESTMapping(rschema.GroupKind{Group: e.Group, Kind: e.Kind})
}

// remove spares an object that no Work created, or that another also has.
func (j *job) remove(ctx context.Context, e entry) error {
	mapping, err := j.mapping(e)
	if err != nil {
		return err
	}
	current, err := j.find(ctx, mapping.GroupVersionKind, client.ObjectKey{Namespace: e.Namespace, Name: e.Name})
	if current == nil || current.Annotations[v1alpha1.AnnotationWork] != created {
		return err
	}
	if slices.ContainsFunc(current.ManagedFields, func(f metav1.ManagedFieldsEntry) bool {
		return strings.HasPrefix(f.Manager, workManagerPrefix) && f.Manager != j.manager()
	}) {
		// With our fields given up, the last Work that has it deletes it. If they can't be, it stays for good.
		empty := &unstructured.Unstructured{}
		empty.SetGroupVersionKind(mapping.GroupVersionKind)
		empty.SetNamespace(current.Namespace)
		empty.SetName(current.Name)
		if err := j.Cluster.Apply(ctx, client.ApplyConfigurationFromUnstructured(empty), client.FieldOwner(j.manager())); !apierrors.IsInvalid(err) {
			return err
		}
		return nil
	}
	return client.IgnoreNotFound(j.Cluster.Delete(ctx, current, client.Preconditions{UID: &current.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}
