// Package kamajitest stands in for Kamaji in the tests of `tenon adopt`. It creates the objects that Kamaji has for a tenant,
// with the names, labels, finalizers, owners and flags that a takeover depends on. It reconciles nothing afterwards.
//
// The package is for Ginkgo suites.
package kamajitest

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/testenv"
)

// Kamaji's names.
const (
	Group            = "kamaji.clastix.io"
	AnnotationPaused = Group + "/paused"
	LabelName        = Group + "/name"
	// ErasingFinalizer is the finalizer with which Kamaji erases a deleted tenant's data.
	ErasingFinalizer = "finalizer." + Group
)

var groupVersion = schema.GroupVersion{Group: Group, Version: "v1alpha1"}

// Object returns an empty custom resource of Kamaji's.
func Object(kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(groupVersion.WithKind(kind))
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func toFields[T any](value *T) map[string]any {
	GinkgoHelper()
	return testenv.Must(runtime.DefaultUnstructuredConverter.ToUnstructured(value))
}

// InstallCRDs installs Kamaji's kinds, without their schemas. It returns the CRDs.
func InstallCRDs(ctx context.Context, cluster client.Client) (installed []client.Object) {
	GinkgoHelper()
	for _, kind := range []struct {
		name, plural string
		scope        apiextensionsv1.ResourceScope
	}{
		{"TenantControlPlane", "tenantcontrolplanes", apiextensionsv1.NamespaceScoped},
		{"DataStore", "datastores", apiextensionsv1.ClusterScoped},
	} {
		anything := &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		crd := &unstructured.Unstructured{Object: toFields(&apiextensionsv1.CustomResourceDefinition{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
			ObjectMeta: metav1.ObjectMeta{Name: kind.plural + "." + Group},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: Group, Scope: kind.scope,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.name, Plural: kind.plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: groupVersion.Version, Served: true, Storage: true,
					Schema:       &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anything},
					Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				}},
			},
		})}
		Expect(client.IgnoreAlreadyExists(cluster.Create(ctx, crd))).To(Succeed())
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(groupVersion.WithKind(kind.name))
		Eventually(ctx, func() error { return cluster.List(ctx, list) }).Should(Succeed())
		installed = append(installed, crd)
	}
	return installed
}

// CreateDataStore creates one of Kamaji's DataStores. Its spec has the fields of Tenon's for an external datastore.
func CreateDataStore(ctx context.Context, cluster client.Client, name string, spec v1alpha1.DataStoreSpec) *unstructured.Unstructured {
	GinkgoHelper()
	if spec.Driver == "" {
		spec.Driver = v1alpha1.DriverEtcd
	}
	store := Object("DataStore", "", name)
	store.Object["spec"] = toFields(&spec)
	Expect(cluster.Create(ctx, store)).To(Succeed())
	return store
}

// Release is a Helm release in a namespace.
type Release struct{ Namespace, Name string }

// Meta returns the metadata of an object that one of the release's charts has made.
func (r Release) Meta(chart, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: r.Namespace, Name: name,
		Labels:      map[string]string{"helm.sh/chart": chart + "-1.0.0", "app.kubernetes.io/instance": r.Name},
		Annotations: map[string]string{"meta.helm.sh/release-name": r.Name, "meta.helm.sh/release-namespace": r.Namespace},
	}
}

// Operator returns the Deployment of Kamaji's operator, with no replicas.
func (r Release) Operator() *appsv1.Deployment {
	labels := map[string]string{"app.kubernetes.io/name": "kamaji"}
	return &appsv1.Deployment{ObjectMeta: r.Meta("kamaji", "kamaji"), Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(0)),
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "manager", Image: "localhost/kamaji"}}},
		},
	}}
}

// EtcdService returns the Service of the etcd that Kamaji's chart installs. It leads to a host outside the cluster.
func (r Release) EtcdService(host string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: r.Meta("kamaji-etcd", "kamaji-etcd"),
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: host},
	}
}

// EtcdHost returns the DNS name of EtcdService.
func (r Release) EtcdHost() string { return "kamaji-etcd." + r.Namespace + ".svc.cluster.local" }
