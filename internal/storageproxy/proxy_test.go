package storageproxy_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/kubernetes"
	"go.uber.org/zap"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/storageproxy/limits"
	"tenon.dev/tenon/internal/testing/testenv"
)

func TestStorageProxy(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Storage proxy")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	return testenv.Must(value, err)
}

// newSchema starts a datastore with one tenant. It returns the configuration of a proxy that uses the tenant's login.
func newSchema(ctx context.Context, driver v1alpha1.Driver) storageproxy.Config {
	folder, record := GinkgoT().TempDir(), &datastore.Record{Schema: "demo", Username: "demo"}
	login := datastore.NewLogin(driver, record.Username)
	grant := func(settings datastore.Settings, credential datastore.Credential) {
		store := must(drivers.Open(settings, new(testenv.Network).Dial))
		defer store.Close()
		Expect(store.Confine(ctx)).To(Succeed())
		Expect(store.SaveRecord(ctx, record)).To(Succeed())
		Expect(store.Grant(ctx, record, login, credential)).To(Succeed())
	}
	config := storageproxy.Config{Prefix: datastore.EtcdPrefix(driver, record.Schema)}
	if driver.SQL() {
		server := testenv.StartSQL(ctx, driver, "127.0.0.1")
		credential := server.Credential(login, datastore.NewPassword())
		grant(server.Settings, credential)
		kine, _ := testenv.StartKine(ctx, server.WithLogin(credential), record.Schema)
		config.Datastores = []storageproxy.Datastore{{Endpoints: []string{strings.TrimPrefix(kine.Endpoints()[0], "http://")}}}
		return config
	}
	write := func(name string, content []byte) string {
		Expect(os.WriteFile(filepath.Join(folder, name), content, 0o600)).To(Succeed())
		return filepath.Join(folder, name)
	}
	etcd := testenv.StartEtcd(ctx, "etcd")
	grant(etcd.Settings, datastore.Credential{})
	pair := etcd.Login(login)
	config.TLS = storageproxy.TLSFiles{
		CA: write("ca", etcd.CA.Certificate), Certificate: write("crt", pair.Certificate), Key: write("key", pair.Key),
	}
	config.Datastores = []storageproxy.Datastore{{Endpoints: []string{etcd.Endpoint}}}
	return config
}

// pod is a running proxy, and a client that uses it as an API server does.
type pod struct {
	*kubernetes.Client
	config storageproxy.Config
}

func startPod(config storageproxy.Config, initial limits.Limits, revisions datastore.Revisions) pod {
	folder := GinkgoT().TempDir()
	config.LimitsFile = filepath.Join(folder, limits.FileName)
	config.Datastores = []storageproxy.Datastore{{
		Socket: filepath.Join(folder, "socket"), Endpoints: config.Datastores[0].Endpoints,
		Offset: revisions.Offset, First: revisions.First,
	}}
	p := pod{config: config}
	p.setLimits(initial)
	testenv.StartStorageProxy(config)
	p.Client = must(kubernetes.New(clientv3.Config{Endpoints: []string{"unix://" + config.Datastores[0].Socket}, Logger: zap.NewNop()}))
	DeferCleanup(func() { _ = p.Close() }) // It reports only that the client is now closed.
	return p
}

func (p pod) setLimits(to limits.Limits) {
	Expect(os.WriteFile(p.config.LimitsFile, []byte(limits.Encode([]limits.Limits{to})), 0o600)).To(Succeed())
}

func (p pod) revisionOf(ctx context.Context, key string) int64 {
	return must(p.Kubernetes.Get(ctx, p.config.Prefix+key, kubernetes.GetOptions{})).KV.GetModRevision()
}

func (p pod) write(ctx context.Context, key string, size int) error {
	revision := p.revisionOf(ctx, key)
	_, err := p.OptimisticPut(ctx, p.config.Prefix+key, make([]byte, size), revision, kubernetes.PutOptions{GetOnFailure: revision > 0})
	return err
}

func (p pod) remove(ctx context.Context, key string) {
	GinkgoHelper()
	Expect(p.OptimisticDelete(ctx, p.config.Prefix+key, p.revisionOf(ctx, key), kubernetes.DeleteOptions{GetOnFailure: true})).
		To(HaveField("Succeeded", true))
}

var (
	generous = limits.Limits{QuotaBytes: 1 << 30, WriteBytesPerSecond: 1 << 30}
	beFull   = MatchError(ContainSubstring("this cluster's storage is full"))
)

var _ = DescribeTableSubtree("The proxy", func(driver v1alpha1.Driver) {
	Context("with one tenant", Ordered, ContinueOnFailure, func() {
		var schema storageproxy.Config
		BeforeAll(func(ctx context.Context) { schema = newSchema(ctx, driver) })

		It("holds all of the tenant's pods to one quota", func(ctx context.Context) {
			const objectSize, objects = 10 << 10, 100
			quota := limits.Limits{QuotaBytes: objectSize * objects, WriteBytesPerSecond: generous.WriteBytesPerSecond}
			first := startPod(schema, quota, datastore.Revisions{})
			Expect(first.write(ctx, "/leases/node", 500)).To(Succeed())
			for i := range objects {
				Expect(first.write(ctx, fmt.Sprint("/configmaps/", i), objectSize)).To(Succeed())
			}

			By("refusing more data, also in a pod that starts later")
			second := startPod(schema, quota, datastore.Revisions{})
			for _, pod := range []pod{first, second} {
				// A write with a stale revision is judged like any other, but stores nothing if the pod is still counting.
				Eventually(func() error {
					_, err := pod.OptimisticPut(ctx, schema.Prefix+"/configmaps/new", []byte("a"), 1,
						kubernetes.PutOptions{GetOnFailure: true})
					return err
				}).Should(beFull)
			}
			Expect(second.write(ctx, "/configmaps/0", 2*objectSize)).To(beFull)

			By("allowing what leases and deletions need")
			Expect(second.write(ctx, "/leases/node", 520)).To(Succeed())
			Expect(second.write(ctx, "/leases/new-leader", 500)).To(Succeed())
			Expect(second.write(ctx, "/configmaps/0", objectSize+60)).To(Succeed(), "a deletion timestamp")
			Expect(second.write(ctx, "/configmaps/0", objectSize+30)).To(Succeed(), "one finalizer less")
			second.remove(ctx, "/configmaps/0")

			By("noticing the other pod's deletion")
			Eventually(first.write).WithArguments(ctx, "/configmaps/new", 2*objectSize).Should(Succeed())

			By("following a raised quota")
			first.setLimits(generous)
			Eventually(first.write).WithArguments(ctx, "/configmaps/large", 1<<20).Should(Succeed())
		})

		It("slows a tenant that rewrites a large object, and not its leases or small writes", func(ctx context.Context) {
			slow := startPod(schema, limits.Limits{QuotaBytes: generous.QuotaBytes, WriteBytesPerSecond: 64 << 10}, datastore.Revisions{})
			Expect(slow.write(ctx, "/configmaps/rewritten", 500<<10)).To(Succeed())
			var rewrites int
			Eventually(func() error {
				rewrites++
				impatient, cancel := context.WithTimeout(ctx, 2*time.Second)
				defer cancel()
				return slow.write(impatient, "/configmaps/rewritten", 500<<10)
			}).Should(MatchError(ContainSubstring("writes faster than its limit")), "the reason comes before the client's deadline")
			Expect(rewrites).To(BeNumerically("<", 100))
			Expect(slow.write(ctx, "/leases/node", 500)).To(Succeed())
			Expect(slow.write(ctx, "/configmaps/1", 100)).To(Succeed())
		})

		It("raises revisions, and answers those from before a move as compacted", func(ctx context.Context) {
			const offset, key = 1 << 50, "/secrets/moved"
			plain := startPod(schema, generous, datastore.Revisions{})
			Expect(plain.write(ctx, key, 1)).To(Succeed())
			Expect(plain.write(ctx, key, 2)).To(Succeed())
			stored := plain.revisionOf(ctx, key)
			moved, path := startPod(schema, generous, datastore.Revisions{Offset: offset, First: offset + stored}), schema.Prefix+key
			Expect(moved.revisionOf(ctx, key)).To(Equal(offset + stored))
			current := moved.Watch(ctx, path, clientv3.WithRev(offset+stored+1))

			for _, earlier := range []int64{stored, offset, offset + stored - 1} {
				Expect(moved.Kubernetes.Get(ctx, path, kubernetes.GetOptions{Revision: earlier})).
					Error().To(MatchError(rpctypes.ErrCompacted))
				var answer clientv3.WatchResponse
				Eventually(moved.Watch(ctx, path, clientv3.WithRev(earlier))).Should(Receive(&answer))
				Expect(answer.Err()).To(MatchError(rpctypes.ErrCompacted))
				Expect(moved.OptimisticPut(ctx, path, []byte("stale"), earlier, kubernetes.PutOptions{GetOnFailure: true})).
					To(And(HaveField("Succeeded", false), HaveField("KV.ModRevision", offset+stored)))
			}

			By("leaving the other watches of the stream alone")
			Expect(moved.write(ctx, key, 3)).To(Succeed())
			written := offset + plain.revisionOf(ctx, key)
			Eventually(current).Should(Receive(HaveField("Events", ConsistOf(HaveField("Kv.ModRevision", written)))))
		})
	})
},
	Entry("on etcd", v1alpha1.DriverEtcd),
	Entry("on PostgreSQL", v1alpha1.DriverPostgreSQL),
	Entry("on MySQL", v1alpha1.DriverMySQL),
)
