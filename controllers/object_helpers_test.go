package controllers_test

import (
	"context"
	"maps"
	"reflect"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/utilities"
)

// childKinds are the kinds that handlers write. A spec fails if the operator writes any other kind.
func childKinds() []client.ObjectList {
	return []client.ObjectList{
		&corev1.SecretList{}, &corev1.ConfigMapList{}, &corev1.ServiceList{},
		&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}, &policyv1.PodDisruptionBudgetList{},
		&networkingv1.IngressList{}, &gatewayv1.TLSRouteList{},
	}
}

// backupKinds are the kinds that a backup schedule adds.
// They are listed only for a tenant that has a schedule, because the extra requests would slow every spec.
func backupKinds() []client.ObjectList {
	return []client.ObjectList{&batchv1.CronJobList{}, &corev1.ServiceAccountList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{}}
}

// dataStoreKinds are the kinds that only a DataStore has.
func dataStoreKinds() []client.ObjectList {
	return []client.ObjectList{&networkingv1.NetworkPolicyList{}}
}

func listAll(ctx context.Context, reader client.Reader, kinds []client.ObjectList, options ...client.ListOption) (objects []client.Object) {
	GinkgoHelper()
	for _, list := range kinds {
		Expect(reader.List(ctx, list, options...)).To(Succeed())
		for _, item := range must(meta.ExtractList(list)) {
			objects = append(objects, item.(client.Object))
		}
	}
	return objects
}

func (o *owner) selection() []client.ListOption {
	return []client.ListOption{
		client.InNamespace(o.namespace),
		client.MatchingLabels(utilities.OwnerLabels(kindOf(o.object), o.object.GetName())),
	}
}

func (o *owner) children(ctx context.Context) []client.Object {
	GinkgoHelper()
	kinds := childKinds()
	if t, isTenant := o.object.(tenant); isTenant && t.Spec.Backup != nil {
		kinds = append(kinds, backupKinds()...)
	}
	if _, isDataStore := o.object.(dataStore); isDataStore {
		kinds = append(kinds, dataStoreKinds()...)
	}
	return listAll(ctx, cluster, kinds, o.selection()...)
}

// secrets returns the owner's Secrets of the given classes, or all of them if no class is given.
func (o *owner) secrets(ctx context.Context, classes ...string) (secrets []*corev1.Secret) {
	GinkgoHelper()
	for _, object := range listAll(ctx, cluster, []client.ObjectList{&corev1.SecretList{}}, o.selection()...) {
		if len(classes) == 0 || slices.Contains(classes, object.GetLabels()[v1alpha1.LabelSecret]) {
			secrets = append(secrets, object.(*corev1.Secret))
		}
	}
	return secrets
}

func (o *owner) secret(ctx context.Context, handler string) *corev1.Secret {
	GinkgoHelper()
	secrets := o.secrets(ctx)
	i := slices.IndexFunc(secrets, func(secret *corev1.Secret) bool { return handlerOf(secret) == handler })
	Expect(i).NotTo(Equal(-1), "%s has no Secret", handler)
	return secrets[i]
}

// keys returns a checksum of the data of each of the owner's Secrets, by handler name.
func (o *owner) keys(ctx context.Context, classes ...string) map[string]string {
	GinkgoHelper()
	keys := map[string]string{}
	for _, secret := range o.secrets(ctx, classes...) {
		keys[handlerOf(secret)] = utilities.DataChecksum(secret.Data, sortedKeys(secret.Data)...)
	}
	return keys
}

// workload returns the owner's Deployment or StatefulSet, and its pod template.
func (o *owner) workload(ctx context.Context) (client.Object, corev1.PodTemplateSpec) {
	GinkgoHelper()
	found := listAll(ctx, cluster, []client.ObjectList{&appsv1.DeploymentList{}, &appsv1.StatefulSetList{}}, o.selection()...)
	Expect(found).To(HaveLen(1))
	if deployment, ok := found[0].(*appsv1.Deployment); ok {
		return deployment, deployment.Spec.Template
	}
	return found[0], found[0].(*appsv1.StatefulSet).Spec.Template
}

func (o *owner) template(ctx context.Context) corev1.PodTemplateSpec {
	GinkgoHelper()
	_, template := o.workload(ctx)
	return template
}

func versionsOf(objects []client.Object) map[string]string {
	versions := map[string]string{}
	for _, object := range objects {
		versions[describe(object)] = object.GetResourceVersion()
	}
	return versions
}

func annotate(ctx context.Context, object client.Object, key, value string) {
	GinkgoHelper()
	edit(ctx, object, func(object client.Object) {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
	})
}

// restored returns a copy of an object as a backup tool would restore it.
// The copy has no resource version, UID, owner references, managed fields or finalizers.
func restored[T client.Object](object T) T {
	object = object.DeepCopyObject().(T)
	object.SetResourceVersion("")
	object.SetUID("")
	object.SetOwnerReferences(nil)
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	return object
}

// forceDelete removes an owner's finalizers and deletes it, so the operator cleans nothing up.
func forceDelete(ctx context.Context, object client.Object) {
	GinkgoHelper()
	if exists(ctx, object) {
		edit(ctx, object, func(object client.Object) { object.SetFinalizers(nil) })
		Expect(client.IgnoreNotFound(cluster.Delete(ctx, object))).To(Succeed())
	}
}

func handlerOf(object client.Object) string { return object.GetLabels()[v1alpha1.LabelResource] }

func kindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

func describe(object client.Object) string { return kindOf(object) + " " + object.GetName() }

func blank[T client.Object](like T) T {
	return reflect.New(reflect.TypeOf(like).Elem()).Interface().(T)
}

func overwrite(object, with client.Object) {
	reflect.ValueOf(object).Elem().Set(reflect.ValueOf(with.DeepCopyObject()).Elem())
}

func sortedKeys[V any](values map[string]V) []string { return slices.Sorted(maps.Keys(values)) }
