package storageproxy_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/kubernetes"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/api/apitesting"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/apis/example"
	examplev1 "k8s.io/apiserver/pkg/apis/example/v1"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/etcd3"
	etcdfeature "k8s.io/apiserver/pkg/storage/feature"
	storagetesting "k8s.io/apiserver/pkg/storage/testing"
	"k8s.io/apiserver/pkg/storage/value"
	"k8s.io/utils/clock"

	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/storageproxy/limits"
)

// storagePrefix and podsPrefix are those that Kubernetes' tests expect.
const storagePrefix, podsPrefix = "/registry", "/pods/"

var podCodec = func() runtime.Codec {
	scheme := runtime.NewScheme()
	metav1.AddToGroupVersion(scheme, metav1.SchemeGroupVersion)
	utilruntime.Must(example.AddToScheme(scheme))
	utilruntime.Must(examplev1.AddToScheme(scheme))
	return apitesting.TestCodec(serializer.NewCodecFactory(scheme), examplev1.SchemeGroupVersion)
}()

func newPod() runtime.Object     { return &example.Pod{} }
func newPodList() runtime.Object { return &example.PodList{} }

// apiServerStorage is an API server's storage layer for Pods, on a proxy and an etcd of its own.
type apiServerStorage struct {
	storage.Interface
	cached      bool
	client      *kubernetes.Client
	lists       *storagetesting.KubernetesRecorder
	transformer *replaceableTransformer
	compactions int64
}

func newAPIServerStorage(t *testing.T, cached bool, test string) *apiServerStorage {
	g := NewWithT(t)
	offset := int64(1e15)
	if test == "WatchSemantics" {
		offset = 0 // The test watches from the literal revision 1, which is compacted after a move.
	}
	client, err := kubernetes.New(clientv3.Config{Endpoints: []string{startProxyOnNewEtcd(t, offset)}, Logger: zap.NewNop()})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = client.Close() })
	s := &apiServerStorage{cached: cached, client: client, lists: storagetesting.NewKubernetesRecorder(client.Kubernetes)}
	client.Kubernetes, client.KV = s.lists, storagetesting.NewKVRecorder(client.KV, s.lists)
	s.transformer = &replaceableTransformer{original: storagetesting.NewPrefixTransformer([]byte("test!"), false)}

	compactor := etcd3.NewCompactor(client.Client, 0, clock.RealClock{}, nil)
	t.Cleanup(compactor.Stop)
	leases, versioner, pods := etcd3.NewDefaultLeaseManagerConfig(), storage.APIObjectVersioner{}, schema.GroupResource{Resource: "pods"}
	leases.ReuseDurationSeconds = 1
	store, err := etcd3.New(client, compactor, podCodec, newPod, newPodList, storagePrefix, podsPrefix, pods,
		s.transformer, leases, etcd3.NewDefaultDecoder(podCodec, versioner), versioner)
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(store.Close)
	g.Eventually(etcdfeature.DefaultFeatureSupportChecker.Supports).WithArguments(storage.RequestWatchProgress).
		WithTimeout(time.Minute).Should(BeTrue(), "the API server asks for etcd's version through the proxy")
	if s.Interface = store; !cached {
		return s
	}

	keyOf := storage.NamespaceKeyFunc
	if test == "ClusterScopedWatch" {
		keyOf = storage.NoNamespaceKeyFunc
	}
	cache, err := cacher.NewCacherFromConfig(cacher.Config{
		Storage: store, Versioner: versioner, GroupResource: pods, ResourcePrefix: podsPrefix, Codec: podCodec, Clock: clock.RealClock{},
		EventsHistoryWindow: cacher.DefaultEventFreshDuration, NewFunc: newPod, NewListFunc: newPodList, GetAttrsFunc: attributesOfPod,
		KeyFunc: func(pod runtime.Object) (string, error) { return keyOf(podsPrefix, pod) },
	})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(cache.Stop)
	g.Expect(cache.Wait(t.Context())).To(Succeed())
	delegator := cacher.NewCacheDelegator(cache, store)
	t.Cleanup(delegator.Stop)
	s.Interface = delegator
	return s
}

func attributesOfPod(object runtime.Object) (labels.Set, fields.Set, error) {
	pod := object.(*example.Pod)
	return pod.Labels, fields.Set{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace, "spec.nodeName": pod.Spec.NodeName}, nil
}

// startProxyOnNewEtcd returns the URL of the proxy.
func startProxyOnNewEtcd(t *testing.T, offset int64) string {
	g := NewWithT(t)
	// The path of a Unix socket must be short, and that of t.TempDir has the test's name.
	folder, err := os.MkdirTemp("", "storage")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = os.RemoveAll(folder) })
	program, err := binaries.Etcd(t.Context(), io.Discard)
	g.Expect(err).NotTo(HaveOccurred())
	clients, peers := "unix://"+filepath.Join(folder, "clients"), "unix://peers:0"
	etcd := exec.CommandContext(t.Context(), program,
		"--listen-client-urls="+clients, "--advertise-client-urls=unix://clients:0",
		"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers,
		"--unsafe-no-fsync", "--heartbeat-interval=10", "--election-timeout=100", "--watch-progress-notify-interval=1s")
	etcd.Dir = folder
	g.Expect(etcd.Start()).To(Succeed())
	t.Cleanup(func() { _ = etcd.Wait() }) // The test's context kills it.
	g.Eventually(os.Stat).WithArguments(filepath.Join(folder, "clients")).WithTimeout(time.Minute).ShouldNot(BeNil())

	config := storageproxy.Config{Prefix: storagePrefix, LimitsFile: filepath.Join(folder, limits.FileName)}
	config.Datastores = []storageproxy.Datastore{{Socket: filepath.Join(folder, "proxy"), Endpoints: []string{clients}, Offset: offset}}
	generous := limits.Encode([]limits.Limits{{QuotaBytes: 1 << 30, WriteBytesPerSecond: 1 << 20}})
	g.Expect(os.WriteFile(config.LimitsFile, []byte(generous), 0o600)).To(Succeed())
	proxy, err := storageproxy.Start(config, slog.New(slog.DiscardHandler))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(proxy.Stop)
	return "unix://" + config.Datastores[0].Socket
}

// replaceableTransformer lets a test change how a running store encodes its values.
type replaceableTransformer struct {
	original    *storagetesting.PrefixTransformer
	replacement atomic.Pointer[value.Transformer]
}

func (r *replaceableTransformer) current() value.Transformer {
	if replacement := r.replacement.Load(); replacement != nil {
		return *replacement
	}
	return r.original
}

func (r *replaceableTransformer) TransformFromStorage(ctx context.Context, data []byte, in value.Context) ([]byte, bool, error) {
	return r.current().TransformFromStorage(ctx, data, in)
}

func (r *replaceableTransformer) TransformToStorage(ctx context.Context, data []byte, in value.Context) ([]byte, error) {
	return r.current().TransformToStorage(ctx, data, in)
}

// UpdatePrefixTransformer implements storagetesting.InterfaceWithPrefixTransformer.
func (s *apiServerStorage) UpdatePrefixTransformer(modify storagetesting.PrefixTransformerModifier) (undo func()) {
	s.transformer.replacement.Store(new(modify(new(*s.transformer.original))))
	return func() { s.transformer.replacement.Store(nil) }
}
