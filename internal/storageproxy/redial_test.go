package storageproxy_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"tenon.dev/tenon/internal/storageproxy"
	"tenon.dev/tenon/internal/testing/testenv"
)

// startDefragmenting starts a defragmentation that can't end until finish is called.
// It has to wait for a snapshot, which is too large for gRPC's buffers and which nobody reads.
func startDefragmenting(ctx context.Context, member *testenv.Etcd) (finish func()) {
	GinkgoHelper()
	snapshotCtx, dropSnapshot := context.WithCancel(ctx)
	snapshot := must(etcdserverpb.NewMaintenanceClient(member.ActiveConnection()).Snapshot(snapshotCtx, &etcdserverpb.SnapshotRequest{}))
	must(snapshot.Recv())
	done := make(chan error, 1)
	go func() {
		_, err := member.Defragment(ctx, "https://"+member.Endpoint)
		done <- err
	}()
	return func() {
		GinkgoHelper()
		Expect(done).NotTo(Receive(), "the defragmentation should still be running")
		dropSnapshot()
		Eventually(ctx, done).Should(Receive(BeNil()))
	}
}

var _ = It("Reads, writes and watches go on while each of three members is defragmented, the leader too", func(ctx context.Context) {
	members := testenv.StartEtcdMembers(ctx, "--feature-gates=StopGRPCServiceOnDefrag=true")
	for i := range 20 {
		must(members[0].Put(ctx, fmt.Sprint("/neighbour/", i), strings.Repeat("x", 1<<20)))
	}
	// The Service gives every other connection to the member that the proxy is trying to leave.
	var connections atomic.Int32
	service := testenv.StartService(func() string { return members[(connections.Add(1)-1)/2%3].Endpoint })

	folder, login := GinkgoT().TempDir(), members[0].Login("demo")
	write := func(name string, content []byte) string {
		Expect(os.WriteFile(filepath.Join(folder, name), content, 0o600)).To(Succeed())
		return filepath.Join(folder, name)
	}
	config := storageproxy.Config{Prefix: "/demo", LimitsFile: filepath.Join(folder, "none")}
	config.TLS.CA = write("ca", members[0].CA.Certificate)
	config.TLS.Certificate, config.TLS.Key = write("crt", login.Certificate), write("key", login.Key)
	config.Datastores = []storageproxy.Datastore{{Socket: filepath.Join(folder, "socket"), Endpoints: []string{service}}}
	defer must(storageproxy.Start(config, slog.New(slog.DiscardHandler))).Stop()
	api := must(clientv3.New(clientv3.Config{Endpoints: []string{"unix://" + config.Datastores[0].Socket}, Logger: zap.NewNop()}))
	defer api.Close()

	events := api.Watch(ctx, "/demo/key", clientv3.WithRev(must(api.Put(ctx, "/demo/key", "first")).Header.Revision+1))
	var (
		reader      errgroup.Group
		stopReading atomic.Bool
		reads       atomic.Int64
	)
	// Unlike etcd's client, this one doesn't retry.
	reader.Go(func() (err error) {
		for kv := etcdserverpb.NewKVClient(api.ActiveConnection()); err == nil && !stopReading.Load(); reads.Add(1) {
			_, err = kv.Range(ctx, &etcdserverpb.RangeRequest{Key: []byte("/demo/key")})
		}
		return err
	})

	for i, member := range members {
		// The member must have applied every write, and the proxy's reads must be going to it.
		Expect(must(api.Get(ctx, "/demo/key")).Header.MemberId).To(Equal(must(member.Get(ctx, "/demo/key")).Header.MemberId))
		finish := startDefragmenting(ctx, member)
		Eventually(ctx, connections.Load).Should(BeEquivalentTo(2*i + 3))
		for range 10 {
			revision := must(api.Put(ctx, "/demo/key", "next")).Header.Revision
			Eventually(ctx, events).Should(Receive(HaveField("Events", ConsistOf(HaveField("Kv.ModRevision", revision)))))
		}
		Eventually(ctx, reads.Load).Should(BeNumerically(">", reads.Load()))
		finish()
	}
	stopReading.Store(true)
	Expect(reader.Wait()).To(Succeed())
})
