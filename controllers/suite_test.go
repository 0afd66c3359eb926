package controllers_test

import (
	"context"
	"flag"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/fleet/chart"
	"tenon.dev/tenon/internal/testing/testenv"
)

// The specs share one management cluster and the external databases. Each has its own namespace, DataStore and operator.
var (
	clusterConfig *rest.Config
	// cluster is the specs' own client, whose requests are never counted or failed.
	cluster client.Client
	etcd    *testenv.Etcd
)

var patience = flag.Duration("patience", 2*time.Minute, "how long a spec waits; shorten it while working on a failure")

func TestMain(m *testing.M) {
	chart.RenderIfChild()
	m.Run()
}

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(*patience)
	SetDefaultEventuallyPollingInterval(5 * time.Millisecond)
	EnforceDefaultTimeoutsWhenUsingContexts()
	log.SetLogger(GinkgoLogr)
	RunSpecs(t, "Controllers")
}

var _ = BeforeSuite(func(ctx context.Context) {
	clusterConfig = testenv.StartCluster(ctx, append(testenv.ClusterAPICRDs(ctx), "../config/crd", testenv.TLSRouteCRD(ctx))...).Config
	clusterConfig.Wrap(func(next http.RoundTripper) http.RoundTripper { return invalidator{next} })
	cluster = must(client.New(clusterConfig, client.Options{Scheme: controllers.Scheme(), FieldOwner: "somebody"}))
	etcd, otherEtcd = testenv.StartEtcd(ctx, "etcd"), testenv.StartEtcd(ctx, "other")
	for _, driver := range []v1alpha1.Driver{postgreSQL, mySQL} {
		sqlServers[driver] = testenv.StartSQL(ctx, driver, "127.0.0.1")
	}
})

func must[T any](value T, err error) T {
	GinkgoHelper()
	return testenv.Must(value, err)
}

// read refreshes an object from the API server.
// It decodes into a new object, because decoding over the old one would keep fields that the server has dropped.
func read[T client.Object](ctx context.Context, object T) T {
	GinkgoHelper()
	fresh := blank(object)
	Expect(cluster.Get(ctx, client.ObjectKeyFromObject(object), fresh)).To(Succeed())
	overwrite(object, fresh)
	return object
}

func exists(ctx context.Context, object client.Object) bool {
	GinkgoHelper()
	err := cluster.Get(ctx, client.ObjectKeyFromObject(object), blank(object))
	Expect(client.IgnoreNotFound(err)).To(Succeed())
	return err == nil
}

func create[T client.Object](ctx context.Context, object T) T {
	GinkgoHelper()
	Expect(cluster.Create(ctx, object)).To(Succeed())
	return object
}

func remove(ctx context.Context, object client.Object, options ...client.DeleteOption) {
	GinkgoHelper()
	Expect(cluster.Delete(ctx, object, options...)).To(Succeed())
}

// edit changes an object with a merge patch, so it never conflicts with a status write.
func edit[T client.Object](ctx context.Context, object T, change func(T)) {
	GinkgoHelper()
	before := read(ctx, object).DeepCopyObject().(client.Object)
	change(object)
	Expect(cluster.Patch(ctx, object, client.MergeFrom(before))).To(Succeed())
}
