package storageproxy_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/utils/clock"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/datastore"
)

var _ = It("An API server on a shared etcd compacts only its own view, and writes nothing for that", func(ctx context.Context) {
	const key = "/configmaps/rewritten"
	schema, revisions := newSchema(ctx, v1alpha1.DriverEtcd), datastore.Revisions{Offset: 1 << 50}
	compacting, other := startPod(schema, generous, revisions), startPod(schema, generous, revisions)
	Expect(compacting.write(ctx, key, 1)).To(Succeed())
	old := compacting.revisionOf(ctx, key)
	Expect(compacting.write(ctx, key, 2)).To(Succeed())
	current := compacting.revisionOf(ctx, key)

	compactor := etcd3.NewCompactor(compacting.Client.Client, 20*time.Millisecond, clock.RealClock{}, nil)
	DeferCleanup(compactor.Stop)
	Eventually(compactor.CompactRevision).Should(Equal(current))

	read := func(through pod, revision int64) (*clientv3.GetResponse, error) {
		return through.KV.Get(ctx, schema.Prefix+key, clientv3.WithRev(revision))
	}
	Expect(read(compacting, old)).Error().To(MatchError(rpctypes.ErrCompacted))
	Expect(read(compacting, current)).To(HaveField("Kvs", HaveLen(1)))
	Expect(read(other, old)).To(And(HaveField("Kvs", HaveLen(1)), HaveField("Header.Revision", current)))

	By("letting it read and watch the compaction key")
	Expect(compacting.KV.Get(ctx, "compact_rev_key")).To(HaveField("Kvs", BeEmpty()))
	var created clientv3.WatchResponse
	Eventually(compacting.Watch(ctx, "compact_rev_key", clientv3.WithCreatedNotify())).Should(Receive(&created))
	Expect(created.Err()).NotTo(HaveOccurred())
})
