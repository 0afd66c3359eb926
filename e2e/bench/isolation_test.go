//go:build e2e

package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/sandbox/podprograms"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/storageproxy/limits"
	"tenon.dev/tenon/internal/testing/rig"
)

const smallObject, largeObject = 1 << 10, 500_000

// configMapsOf returns a client that neither limits its own rate nor opens a connection for each request.
func configMapsOf(config *rest.Config) typedcorev1.ConfigMapInterface {
	config.QPS = -1
	return rig.Must(kubernetes.NewForConfig(config)).CoreV1().ConfigMaps(metav1.NamespaceDefault)
}

func configMap(name string, size int) *corev1.ConfigMap {
	// An update that changes nothing isn't written, so each value starts with the time.
	value := fmt.Sprint(time.Now().UnixNano()) + strings.Repeat("x", size)
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"data": value}}
}

// timedWriter creates small ConfigMaps one after another. Each write must succeed.
type timedWriter struct {
	configMaps typedcorev1.ConfigMapInterface
	written    int
}

func (w *timedWriter) write(ctx context.Context) time.Duration {
	object := configMap(fmt.Sprint("timed-", w.written), smallObject)
	w.written++
	start := time.Now()
	rig.Must(w.configMaps.Create(ctx, object, metav1.CreateOptions{}))
	return time.Since(start)
}

func (w *timedWriter) writeFor(ctx context.Context, duration time.Duration) (times []time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
		times = append(times, w.write(ctx))
	}
	return times
}

// percentile returns milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	return slices.Sorted(slices.Values(times))[len(times)*percent/100].Seconds() * 1000
}

// measureProxy compares two plain API servers on the default DataStore's etcd. One of them goes through the storage proxy.
func measureProxy(ctx context.Context) {
	store := cluster.DefaultDataStore()
	secret := func(name string) map[string][]byte {
		return cluster.Secret(ctx, v1alpha1.DefaultNamespace, "etcd-"+store.Name+"-"+name).Data
	}
	admin := secret("admin-certificate")
	login := storageproxy.TLSFiles{
		CA:          rig.TempFile(secret("ca")["bundle.crt"]),
		Certificate: rig.TempFile(admin[corev1.TLSCertKey]),
		Key:         rig.TempFile(admin[corev1.TLSPrivateKeyKey]),
	}
	etcd := store.Admin(ctx)
	DeferCleanup(func(ctx context.Context) { rig.Must(etcd.Delete(ctx, "/bench-", clientv3.WithPrefix())) })
	// Both use the same member, because a write through a follower takes longer than one through the leader.
	member := store.Member(0)
	endpoint := fmt.Sprintf("%s.etcd-%s-peers.%s.svc:2379", member.Name, store.Name, member.Namespace)

	socket := filepath.Join(GinkgoT().TempDir(), "socket")
	rig.Start(rig.Must(podprograms.Build(ctx, GinkgoWriter))[1], storageproxy.Config{
		Prefix: "/bench-proxied", TLS: login,
		LimitsFile: rig.TempFile([]byte(limits.Encode([]limits.Limits{{QuotaBytes: 400 << 20, WriteBytesPerSecond: 700 << 10}}))),
		Datastores: []storageproxy.Datastore{{Socket: socket, Endpoints: []string{endpoint}, Offset: time.Now().UnixMicro()}},
	}.Args()...)
	writerOn := func(etcdFlags ...string) *timedWriter {
		flags, config := bareAPIServer(append(etcdFlags, "--etcd-compaction-interval=0")...)
		rig.Start("kube-apiserver", flags...)
		waitForAnswer(ctx, config, "/api/v1/namespaces/default")
		return &timedWriter{configMaps: configMapsOf(config)}
	}
	proxied := writerOn("--etcd-prefix=/bench-proxied", "--etcd-servers=unix://"+socket)
	direct := writerOn("--etcd-prefix=/bench-direct", "--etcd-servers=https://"+endpoint,
		"--etcd-cafile="+login.CA, "--etcd-certfile="+login.Certificate, "--etcd-keyfile="+login.Key)

	// The two take turns, so that both meet the same disk. A turn is long, so that each meets the watch events of its own writes.
	times := map[*timedWriter][]time.Duration{}
	for range 40 {
		for _, writer := range []*timedWriter{direct, proxied} {
			for range 100 {
				times[writer] = append(times[writer], writer.write(ctx))
			}
		}
	}
	without, with := percentile(times[direct], 50), percentile(times[proxied], 50)
	recordCount("A write without the storage proxy, median in ms", without, "")
	recordCount("A write through the storage proxy, median in ms", with, "")
	recordCount("What the storage proxy adds, in percent", 100*(with/without-1), "10")
}

// measureNoisyNeighbour times a tenant's writes while the other tenant of a small DataStore writes as fast as it can.
func measureNoisyNeighbour(ctx context.Context) {
	store := cluster.NewDataStore(ctx, v1alpha1.DataStoreSpec{Managed: &v1alpha1.ManagedEtcd{Size: new(resource.MustParse("1Gi"))}})
	namespace := newNamespace(ctx)
	noisyTenant := cluster.NewTenant(ctx, namespace, "noisy", rig.On(store), rig.Replicas(1))
	quietTenant := cluster.NewTenant(ctx, namespace, "quiet", rig.On(store), rig.Replicas(1))
	noisyTenant.WaitForReady(ctx)
	quietTenant.WaitForReady(ctx)
	noisy := configMapsOf(noisyTenant.Config(ctx, v1alpha1.KeyAdminConf))
	neighbour := &timedWriter{configMaps: configMapsOf(quietTenant.Config(ctx, v1alpha1.KeyAdminConf))}

	neighbour.writeFor(ctx, 15*time.Second) // The tenants' controllers are still starting.
	before := percentile(neighbour.writeFor(ctx, time.Minute), 99)
	noise := startNoise(ctx, noisy)
	during := percentile(neighbour.writeFor(ctx, 5*time.Minute), 99)
	noise.stop()

	stored := rig.Must(neighbour.configMaps.List(ctx, metav1.ListOptions{})).Items
	Expect(stored).To(HaveLen(neighbour.written+1), "every write, and kube-root-ca.crt")
	Expect(noise.refusedAsFull.Load()).To(BeNumerically(">", 0))
	Expect(noise.refusedAsTooFast.Load()).To(BeNumerically(">", 0))
	recordCount("A neighbour's write while the DataStore is quiet, p99 in ms", before, "")
	recordCount("The same beside a noisy tenant, p99 in ms", during, fmt.Sprintf("%.4g", 3*before))
	recordCount("The neighbour's writes, of which none failed", float64(neighbour.written), "")
	recordCount("The noisy tenant's writes that were stored", float64(noise.stored.Load()), "")
	recordCount("The noisy tenant's writes that were refused", float64(noise.refusedAsFull.Load()+noise.refusedAsTooFast.Load()), "")
	recordCount("etcd's database afterwards, in MiB", float64(rig.Must(store.Admin(ctx).Status(ctx, store.Endpoint())).DbSize>>20), "")

	By("deleting, the noisy tenant recovers")
	Expect(noisy.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).To(Succeed())
	rig.Must(noisy.Create(ctx, configMap("recovered", largeObject), metav1.CreateOptions{}))
}

// noise is a set of clients that each send their next write as soon as the last has been answered.
type noise struct {
	stored, refusedAsFull, refusedAsTooFast atomic.Int64
	stop                                    func()
}

// startNoise starts four clients that rewrite a large object, four that create large objects, and one that creates small ones.
func startNoise(ctx context.Context, configMaps typedcorev1.ConfigMapInterface) *noise {
	var clients sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	n := &noise{stop: func() { cancel(); clients.Wait() }}
	DeferCleanup(n.stop)
	repeat := func(write func(attempt int) (*corev1.ConfigMap, error)) {
		clients.Go(func() {
			defer GinkgoRecover()
			for attempt := 0; ctx.Err() == nil; attempt++ {
				switch _, err := write(attempt); {
				case err == nil:
					n.stored.Add(1)
				case strings.Contains(err.Error(), "this cluster's storage is full"):
					n.refusedAsFull.Add(1)
				case ctx.Err() == nil:
					Expect(err).To(MatchError(ContainSubstring("this cluster writes faster than its limit")))
					n.refusedAsTooFast.Add(1)
				}
			}
		})
	}
	for i := range 4 {
		rig.Must(configMaps.Create(ctx, configMap(fmt.Sprint("rewritten-", i), largeObject), metav1.CreateOptions{}))
	}
	for i := range 4 {
		repeat(func(int) (*corev1.ConfigMap, error) {
			return configMaps.Update(ctx, configMap(fmt.Sprint("rewritten-", i), largeObject), metav1.UpdateOptions{})
		})
		repeat(func(attempt int) (*corev1.ConfigMap, error) {
			return configMaps.Create(ctx, configMap(fmt.Sprint("large-", i, "-", attempt), largeObject), metav1.CreateOptions{})
		})
	}
	repeat(func(attempt int) (*corev1.ConfigMap, error) {
		return configMaps.Create(ctx, configMap(fmt.Sprint("small-", attempt), smallObject), metav1.CreateOptions{})
	})
	return n
}
