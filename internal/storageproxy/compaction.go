package storageproxy

import (
	"sync/atomic"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/protobuf/proto"
)

// compactionKey is the key through which API servers agree on who compacts. It lies outside their prefix.
const compactionKey = "compact_rev_key"

// localCompaction stands in for the compaction of a shared etcd, which a tenant's login isn't allowed to compact.
//
// The API server can't simply be told not to compact. From Kubernetes 1.34, its watch cache serves paged lists from snapshots, and
// drops those only after a compaction of its own. So each API server compacts its own view, and nothing is written to etcd.
// A nil localCompaction leaves all requests alone.
type localCompaction struct {
	// unusedKey is a key that the tenant's login may read, and that nothing writes.
	unusedKey []byte
	// revision is that of the last compaction, as the API server sees it.
	revision atomic.Int64
}

func newLocalCompaction(prefix string) *localCompaction {
	return &localCompaction{unusedKey: []byte(prefix + "/" + compactionKey)}
}

// intercept rewrites a request for the compaction key. It reports whether it has answered the request, which then isn't forwarded.
func (c *localCompaction) intercept(request proto.Message) (answered bool, _ error) {
	if c == nil {
		return false, nil
	}
	switch request := request.(type) {
	case *etcdserverpb.CompactionRequest:
		// An API server has one compactor for each datastore, so compactions don't overlap.
		if request.Revision <= c.revision.Load() {
			return true, rpctypes.ErrGRPCCompacted
		}
		c.revision.Store(request.Revision)
		return true, nil
	case *etcdserverpb.RangeRequest:
		if request.Revision > 0 && request.Revision < c.revision.Load() {
			return true, rpctypes.ErrGRPCCompacted
		}
		c.replaceKey(&request.Key)
	case *etcdserverpb.WatchRequest:
		if create := request.GetCreateRequest(); create != nil {
			c.replaceKey(&create.Key)
		}
	case *etcdserverpb.TxnRequest:
		// The API server needs only to win this transaction, and to learn the current revision. An empty transaction does both.
		if len(request.Compare) == 1 && string(request.Compare[0].Key) == compactionKey {
			request.Reset()
		}
	}
	return false, nil
}

func (c *localCompaction) replaceKey(key *[]byte) {
	if string(*key) == compactionKey {
		*key = c.unusedKey
	}
}
