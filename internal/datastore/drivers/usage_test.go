package drivers_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/types"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/drivers"
	"tenon.dev/tenon/internal/datastore/meter"
	"tenon.dev/tenon/internal/testing/testenv"
)

const (
	storedBytes  = "tenon_tenant_storage_bytes"
	writtenBytes = "tenon_tenant_storage_written_bytes_total"
)

// metering is a running Meter, which has a network of its own.
type metering struct {
	*meter.Meter
	network  *testenv.Network
	registry *prometheus.Registry
}

func (d database) startMeter() metering {
	m := metering{network: &testenv.Network{}, registry: prometheus.NewRegistry()}
	store := must(drivers.Open(d.settings, m.network.Dial))
	m.Meter = meter.New(func(string) datastore.Store { return store })
	m.Tick = time.Millisecond
	m.registry.MustRegister(m.Meter)
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx, func(types.NamespacedName) {}) })
	DeferCleanup(func() {
		stop()
		running.Wait()
		store.Close()
	})
	return m
}

func (m metering) track(t *tenant) meter.Reading {
	schema := meter.Schema{DataStore: "store", Name: t.record.Schema, Login: t.login}
	return m.Track(types.NamespacedName{Name: schema.Name}, []meter.Schema{schema})[0]
}

// metric returns a function that reads one of a tenant's metrics. That gives -1 while the metric is absent.
func (m metering) metric(name string, t *tenant) func() int {
	return func() int {
		for _, family := range must(m.registry.Gather()) {
			for _, series := range family.GetMetric() {
				for _, label := range series.GetLabel() {
					if family.GetName() == name && label.GetValue() == t.record.Schema {
						return int(series.GetGauge().GetValue() + series.GetCounter().GetValue())
					}
				}
			}
		}
		return -1
	}
}

// size adds up what a client sees, as the storage proxy does.
func (a api) size(ctx context.Context) (size int) {
	GinkgoHelper()
	for _, stored := range must(a.Get(ctx, a.root, clientv3.WithPrefix())).Kvs {
		size += len(strings.TrimPrefix(string(stored.Key), strings.TrimSuffix(a.root, "/"))) + len(stored.Value)
	}
	return size
}

var _ = Describe("The meter", onEachPlatform(func(on *platform) {
	var (
		t *tenant
		m metering
	)
	BeforeEach(func(ctx context.Context) {
		t = open(ctx, on).tenant(ctx, unique())
		m = t.startMeter()
	})

	It("agrees with what a client sees after random writes, and counts the bytes written", func(ctx context.Context) {
		client, random, exists := t.api(ctx), rand.New(rand.NewPCG(1, 2)), map[string]bool{}
		neighbour := t.tenant(ctx, t.record.Schema+"0")
		Expect(neighbour.data().Replace(ctx, datastore.EntriesOf(entry("a", "bc")))).To(Succeed())
		m.track(neighbour)
		for i := range 60 {
			if i == 20 {
				m.track(t) // The first measurement runs beside the other writes.
			}
			key := fmt.Sprint("configmaps/", random.IntN(8))
			if exists[key] = !exists[key] || random.IntN(3) > 0; exists[key] {
				client.write(ctx, key, strings.Repeat("x", 1+random.IntN(5000)))
			} else {
				client.write(ctx, key, "")
			}
		}
		Eventually(m.metric(storedBytes, t)).Should(Equal(client.size(ctx)))
		Eventually(m.metric(storedBytes, neighbour)).Should(Equal(len("/a" + "bc")))

		client.write(ctx, "last", "1")
		Eventually(m.metric(storedBytes, t)).Should(Equal(client.size(ctx)))
		before := m.metric(writtenBytes, t)()
		client.write(ctx, "last", "12345")
		client.write(ctx, "last", "")
		Eventually(m.metric(writtenBytes, t)).Should(Equal(before + len("/last"+"12345")))

		m.Forget(types.NamespacedName{Name: t.record.Schema})
		Expect(m.metric(storedBytes, t)()).To(Equal(-1))
	})

	if on == postgreSQL || on == mySQL {
		It("uses the tenant's own login, and says so when that fails", func(ctx context.Context) {
			Expect(t.Revoke(ctx, t.record)).To(Succeed())
			Eventually(m.track).WithArguments(t).Should(And(HaveField("Known", false), HaveField("Failure", ContainSubstring(t.name))))
			t.newLogin(ctx)
			Eventually(m.track).WithArguments(t).Should(Equal(meter.Reading{Known: true}))
		})
	}
	if on.driver.SQL() {
		return
	}

	It("scans more keys than one page has, and more bytes than one answer may have", func(ctx context.Context) {
		var entries []datastore.Entry
		for i := range 5100 {
			entries = append(entries, entry(fmt.Sprintf("%04d", i), "v"))
		}
		for i := range 18 {
			entries = append(entries, entry(fmt.Sprintf("x%03d", i), strings.Repeat("v", 1e6)))
		}
		Expect(t.data().Replace(ctx, datastore.EntriesOf(entries...))).To(Succeed())
		m.track(t)
		Eventually(m.metric(storedBytes, t)).Should(Equal(5118*len("/0000") + 5100 + 18e6))

		// One revision deletes them all, so etcd reports it in fragments.
		Expect(t.data().Replace(ctx, datastore.EntriesOf())).To(Succeed())
		Eventually(m.metric(storedBytes, t)).Should(BeZero())
	})

	DescribeTable("catches up after an outage", func(ctx context.Context, compacted int64) {
		client := t.api(ctx)
		m.track(t)
		client.write(ctx, "a", "first")
		Eventually(m.metric(storedBytes, t)).Should(Equal(client.size(ctx)))
		client.write(ctx, "b", "followed")
		Eventually(m.metric(storedBytes, t)).Should(Equal(client.size(ctx)))

		mend := m.network.Cut()
		missed := client.write(ctx, "a", "the second value")
		client.write(ctx, "c", "new")
		if compacted > 0 {
			must(etcdServer.Compact(ctx, missed+compacted-1, clientv3.WithCompactPhysical()))
		}
		mend()
		Eventually(m.metric(storedBytes, t)).Should(Equal(client.size(ctx)))
	},
		Entry("from etcd's history", int64(0)),
		Entry("when a previous value has been compacted", int64(1)),
		Entry("when a change has been compacted", int64(2)),
	)
}))
