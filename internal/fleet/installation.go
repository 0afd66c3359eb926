package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// Installation is what a hub keeps on a member. The first object is a ClusterRole that owns the others: one deletion
// removes them all, even by a credential that is among them. The namespace is made if need be, and never removed.
type Installation struct {
	Namespace string
	// Hub marks the objects as this hub's.
	Hub     string
	Objects []client.Object
	// Adopt takes over an object that has no hub's mark.
	Adopt bool
	// SharedNamespace is set if users' workloads are in the namespace too.
	SharedNamespace bool
}

// Step is one write.
type Step struct {
	Description string
	Do          func(context.Context) error
}

// ErrExists is for an object that an Installation may not adopt.
var ErrExists = errors.New("already exists on the member, and this hub did not make it")

// Plan only reads. It returns the writes that would make the member match, in order.
func (in Installation) Plan(ctx context.Context, cluster client.Client) (steps []Step, _ error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: in.Namespace}}
	if err := cluster.Get(ctx, client.ObjectKeyFromObject(namespace), namespace); apierrors.IsNotFound(err) {
		steps = append(steps, Step{"create " + describe(namespace), func(ctx context.Context) error { return client.IgnoreAlreadyExists(cluster.Create(ctx, namespace)) }})
	} else if err != nil {
		return nil, err
	}

	var root client.Object
	for _, desired := range in.Objects {
		current := reflect.New(reflect.TypeOf(desired).Elem()).Interface().(client.Object)
		err := cluster.Get(ctx, client.ObjectKeyFromObject(desired), current)
		if client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if _, anothers := current.GetLabels()[v1alpha1.LabelHub]; err == nil && !in.made(current) && (anothers || !in.Adopt) {
			return nil, fmt.Errorf("%s %w", describe(desired), ErrExists)
		}
		// The root has its UID by the time that a later step is done.
		owner, before := root, current.DeepCopyObject().(client.Object)
		root = cmp.Or(root, current)
		replace := in.mend(current, desired, owner)
		create := func(ctx context.Context) error {
			in.mend(current, desired, owner)
			current.SetResourceVersion("")
			return cluster.Create(ctx, current)
		}
		switch {
		case err != nil:
			steps = append(steps, Step{"create " + describe(desired), create})
		case replace:
			steps = append(steps, Step{"replace " + describe(desired), func(ctx context.Context) error {
				if err := cluster.Delete(ctx, before); err != nil {
					return err
				}
				return create(ctx)
			}})
		case !utilities.Same(before, current):
			steps = append(steps, Step{"update " + describe(desired), func(ctx context.Context) error {
				in.mend(current, desired, owner)
				return cluster.Update(ctx, current)
			}})
		}
	}
	return steps, nil
}

// Taker is Take, or what wraps it.
type Taker func(context.Context, []Step) error

// Take does steps in order.
func Take(ctx context.Context, steps []Step) error {
	for _, step := range steps {
		if err := step.Do(ctx); err != nil {
			return fmt.Errorf("trying to %s: %w", step.Description, err)
		}
	}
	return nil
}

func (in Installation) made(object client.Object) bool {
	return object.GetLabels()[v1alpha1.LabelHub] == in.Hub && utilities.Managed(object.GetLabels())
}

func (in Installation) mark(object client.Object) {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{v1alpha1.LabelManagedBy: v1alpha1.ManagedBy, v1alpha1.LabelHub: in.Hub}))
}

// mend gives current what is ours of desired. It reports whether that changed a field which no update can.
func (in Installation) mend(current, desired, root client.Object) (replace bool) {
	current.SetNamespace(desired.GetNamespace())
	current.SetName(desired.GetName())
	in.mark(current)
	if root != nil {
		current.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole", Name: root.GetName(), UID: root.GetUID()}})
	}
	switch current := current.(type) {
	case *rbacv1.ClusterRole:
		current.Rules, current.AggregationRule = desired.(*rbacv1.ClusterRole).Rules, nil
	case *rbacv1.Role:
		current.Rules = desired.(*rbacv1.Role).Rules
	case *rbacv1.ClusterRoleBinding:
		desired := desired.(*rbacv1.ClusterRoleBinding)
		replace, current.RoleRef, current.Subjects = current.RoleRef != desired.RoleRef, desired.RoleRef, desired.Subjects
	case *rbacv1.RoleBinding:
		desired := desired.(*rbacv1.RoleBinding)
		replace, current.RoleRef, current.Subjects = current.RoleRef != desired.RoleRef, desired.RoleRef, desired.Subjects
	case *corev1.ConfigMap:
		current.Data = desired.(*corev1.ConfigMap).Data
	case *appsv1.Deployment:
		if spec := desired.(*appsv1.Deployment).Spec; !equality.Semantic.DeepDerivative(spec, current.Spec) {
			current.Spec = spec
		}
	}
	return replace
}

// Removal returns the write that removes the installation, if it is there and is this hub's.
func (in Installation) Removal(ctx context.Context, cluster client.Client) ([]Step, error) {
	root := &rbacv1.ClusterRole{}
	if err := cluster.Get(ctx, client.ObjectKeyFromObject(in.Objects[0]), root); err != nil || !in.made(root) {
		return nil, client.IgnoreNotFound(err)
	}
	return []Step{{"delete " + describe(root), func(ctx context.Context) error {
		return client.IgnoreNotFound(cluster.Delete(ctx, root, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	}}}, nil
}

// Manifest is the installation, and further objects, for `kubectl apply`.
// It leaves out a shared namespace, because `kubectl delete` with the same manifest would delete all that is in it.
func (in Installation) Manifest(further ...client.Object) (stream []byte, _ error) {
	for _, object := range in.Objects {
		in.mark(object)
	}
	var namespace []client.Object
	if !in.SharedNamespace {
		namespace = append(namespace, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: in.Namespace}})
	}
	for _, object := range slices.Concat(namespace, in.Objects, further) {
		kind, err := apiutil.GVKForObject(object, Scheme())
		if err != nil {
			return nil, err
		}
		object.GetObjectKind().SetGroupVersionKind(kind)
		document, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		stream = slices.Concat(stream, []byte("---\n"), document)
	}
	return stream, nil
}

func describe(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name() + " " + strings.TrimPrefix(client.ObjectKeyFromObject(object).String(), "/")
}
