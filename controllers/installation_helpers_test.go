package controllers_test

import (
	"context"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/config"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/testing/testenv"
)

// useOwnCluster starts a separate management cluster, and uses it until the calling Ginkgo node is cleaned up.
// It is for specs that delete Tenon's CRDs.
func useOwnCluster(ctx context.Context) {
	GinkgoHelper()
	sharedConfig, shared := clusterConfig, cluster
	DeferCleanup(func() { clusterConfig, cluster = sharedConfig, shared })
	clusterConfig = testenv.StartCluster(ctx, "../config/crd", testenv.TLSRouteCRD(ctx)).Config
	clusterConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return invalidator{next} })
	cluster = must(client.New(clusterConfig, client.Options{Scheme: controllers.Scheme(), FieldOwner: "somebody"}))
}

// manifests are what `tenon install` prints.
func manifests() (objects []*unstructured.Unstructured) {
	GinkgoHelper()
	for _, manifest := range strings.Split("\n"+string(must(config.Manifests(config.DefaultImage))), "\n---\n")[1:] {
		object := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(manifest), object)).To(Succeed())
		objects = append(objects, object)
	}
	return objects
}

// install creates those of the manifests that are missing.
func install(ctx context.Context) {
	GinkgoHelper()
	for _, object := range manifests() {
		Expect(client.IgnoreAlreadyExists(cluster.Create(ctx, object))).To(Succeed())
	}
}

// asServiceAccount impersonates a ServiceAccount of the management cluster.
func asServiceAccount(namespace, name string) *rest.Config {
	limited := rest.CopyConfig(clusterConfig)
	limited.Impersonate.UserName = serviceaccount.MakeUsername(namespace, name)
	return limited
}

// asInstalledOperator impersonates the operator's ServiceAccount, so it has only the permissions that the manifests grant.
func asInstalledOperator() *rest.Config {
	return asServiceAccount(v1alpha1.DefaultNamespace, "tenon")
}

// runInstalledManager is runManager with the permissions of asInstalledOperator.
func (w *world) runInstalledManager() {
	GinkgoHelper()
	unlimited := clusterConfig
	defer func() { clusterConfig = unlimited }()
	clusterConfig = asInstalledOperator()
	w.runManager(false)
}

// byName returns an object of any kind with only its type, namespace and name set.
func byName(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(apiVersion)
	object.SetKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func crdOf(plural string) *unstructured.Unstructured { return crdNamed(plural + ".tenon.dev") }

func namespaceNamed(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// lookUp returns the error of a Get, such as NotFound. It doesn't change the object.
func lookUp(ctx context.Context, object *unstructured.Unstructured) error {
	return cluster.Get(ctx, client.ObjectKeyFromObject(object), object.DeepCopy())
}
