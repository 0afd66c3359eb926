package storageproxy

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

func TestOnlyALargeCountWaitsForTheAPIServer(t *testing.T) {
	const manyRevisions = keysPerPage + 1
	for name, test := range map[string]struct {
		revision int64
		written  int
		waits    time.Duration
	}{
		"few revisions":            {revision: keysPerPage},
		"many revisions":           {revision: manyRevisions, written: 1 << 10, waits: apiServerStartTime},
		"writes that need a count": {revision: manyRevisions, written: 600 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, start := NewWithT(t), time.Now()
				m := meter{account: newAccount("/demo"), largeCountAfter: start.Add(apiServerStartTime)}
				m.account.setLimits(limits.Limits{QuotaBytes: 4 << 20, WriteBytesPerSecond: 1 << 20}, start)
				_, refused := m.account.reserve([]put{{[]byte("/demo/configmaps/a"), test.written}}, start)
				g.Expect(refused).To(BeNil())
				events := make(chan []*mvccpb.Event, 1)
				events <- nil
				g.Expect(m.postponeLargeCount(t.Context(), test.revision, events)).To(Succeed())
				g.Expect(time.Since(start)).To(Equal(test.waits))
				if test.waits > 0 {
					g.Expect(events).To(BeEmpty(), "the meter takes events while it waits")
				}
			})
		})
	}
}
