package storageproxy

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

func TestOnlyALargeCountWaitsForTheAPIServer(t *testing.T) {
	const manyRevisions = keysPerPage + 1
	for name, test := range map[string]struct {
		revision int64
		written  int
		waits    time.Duration
	}{
		"few keys":                 {revision: keysPerPage},
		"many keys":                {revision: manyRevisions, written: 1 << 10, waits: apiServerStartTime},
		"writes that need a count": {revision: manyRevisions, written: 600 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, start := NewWithT(t), time.Now()
				m := meter{account: newAccount("/demo"), largeCountAfter: start.Add(apiServerStartTime)}
				m.account.setLimits(limits.Limits{QuotaBytes: 4 << 20, WriteBytesPerSecond: 1 << 20}, start)
				_, refused := m.account.reserve([]put{{[]byte("/demo/configmaps/a"), test.written}}, start)
				g.Expect(refused).To(BeNil())
				g.Expect(m.postponeLargeCount(t.Context(), test.revision, nil)).To(Succeed())
				g.Expect(time.Since(start)).To(Equal(test.waits))
			})
		})
	}
}
