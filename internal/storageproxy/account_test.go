package storageproxy

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

var _ = Describe("An account", func() {
	// These are the default limits on a managed etcd of 1 GiB, whose own quota is 40% of that.
	const capacity = (1 << 30) * 4 / 10
	defaults := limits.Limits{QuotaBytes: capacity / 8, WriteBytesPerSecond: capacity / 8 / 600}

	var (
		a        *account
		now      time.Time
		revision int64
	)
	BeforeEach(func() {
		a, now = newAccount("/demo"), time.Now()
		a.setLimits(defaults, now)
		a.finishCount(now)
	})
	report := func(kind mvccpb.Event_EventType, key string, size int) {
		revision++
		stored := &mvccpb.KeyValue{Key: []byte("/demo" + key), Value: make([]byte, size), ModRevision: revision}
		a.applyEvents([]*mvccpb.Event{{Type: kind, Kv: stored}}, now)
	}
	// writeUnreported returns the message of a refusal, or nothing.
	writeUnreported := func(key string, size int) string {
		reserved, refused := a.reserve([]put{{[]byte("/demo" + key), size}}, now)
		if refused != nil {
			return refused.message
		}
		a.settle(reserved, revision+1, now)
		return ""
	}
	write := func(key string, size int) string {
		refused := writeUnreported(key, size)
		if refused == "" {
			report(mvccpb.PUT, key, size)
		}
		return refused
	}
	fill := func() {
		for i := 0; write(fmt.Sprint("/configmaps/", i), 500<<10) == ""; i++ {
			continue
		}
	}

	It("lets 772 rewrites of a 500 KB object fill only a small part of the history", func() {
		var written int
		for range 772 {
			if now = now.Add(100 * time.Millisecond); write("/configmaps/large", 500e3) == "" {
				written += 500e3
			}
		}
		Expect(written).To(BeNumerically("<", capacity/16))
		Expect(write("/configmaps/large", 500e3)).To(ContainSubstring("writes faster than its limit of 87 KiB a second"))
		now = now.Add(6 * time.Second)
		Expect(write("/configmaps/large", 500e3)).To(BeEmpty())
	})

	It("can't fill the datastore between two compactions with every kind of write at once", func() {
		var written int
		try := func(key string, size int) (admitted bool) {
			if admitted = write(key, size) == ""; admitted {
				written += size
			}
			return admitted
		}
		for range 600 {
			now = now.Add(time.Second)
			for try("/configmaps/rewritten", 50e3) || try("/leases/busy", 1500) || try("/configmaps/short-lived", 50e3) {
				report(mvccpb.DELETE, "/configmaps/short-lived", 0)
			}
		}
		Expect(defaults.QuotaBytes + int64(written)).To(BeNumerically("<", capacity*7/10))
	})

	It("counts the writes of other pods against the rate", func() {
		for range 30 {
			report(mvccpb.PUT, "/configmaps/large", 500e3)
		}
		Expect(write("/configmaps/large", 500e3)).To(ContainSubstring("writes faster"))
	})

	It("counts writes that the meter has yet to report, but not forever", func() {
		a.setLimits(limits.Limits{QuotaBytes: 1 << 20, WriteBytesPerSecond: defaults.WriteBytesPerSecond}, now)
		Expect(writeUnreported("/configmaps/a", 1<<20)).To(BeEmpty())
		Expect(write("/configmaps/b", 1)).To(ContainSubstring("it stores 1.0 MiB, and its quota is 1.0 MiB"))
		now = now.Add(reservationLifetime + time.Second)
		Expect(write("/configmaps/b", 1)).To(BeEmpty())
	})

	It("limits small growth at the quota, and still lets a deletion start", func() {
		a.setLimits(limits.Limits{QuotaBytes: 4 << 20, WriteBytesPerSecond: 1 << 30}, now)
		now = now.Add(time.Minute)
		Expect(write("/leases/node", 500)).To(BeEmpty())
		fill()
		full := a.total
		size := 500 << 10
		for write("/configmaps/0", size+1) == "" {
			size += 1 << 10
			write("/configmaps/0", size)
		}
		Expect(a.total - full).To(BeNumerically("~", 4<<20/reserveShare, 1<<10))
		Expect(write("/leases/node", 600)).To(BeEmpty())
		now = now.Add(time.Minute)
		Expect(write("/configmaps/1", 500<<10+100)).To(BeEmpty())
	})

	It("keeps the reserve when the quota is lowered far below the size", func() {
		for i := range 20 {
			Expect(write(fmt.Sprint("/configmaps/", i), 500<<10)).To(BeEmpty())
		}
		a.setLimits(limits.Limits{QuotaBytes: 1 << 20, WriteBytesPerSecond: defaults.WriteBytesPerSecond}, now)
		Expect(write("/configmaps/new", 1)).To(ContainSubstring("storage is full"))
		Expect(write("/configmaps/0", 501<<10)).To(BeEmpty())
		Expect(write("/leases/new", 600)).To(BeEmpty())
		Expect(write("/leases/disguised", 100<<10)).To(ContainSubstring("storage is full"))
	})

	It("ends the reserve well below the size at which the operator revokes writes", func() {
		a.setLimits(limits.Limits{QuotaBytes: 4 << 20, WriteBytesPerSecond: 1 << 30, CeilingBytes: 8 << 20}, now)
		now = now.Add(time.Minute)
		fill()
		now = now.Add(365 * 24 * time.Hour)
		for i := 0; write(fmt.Sprint("/leases/", i), 1000) == ""; i++ {
			continue
		}
		Expect(a.total).To(BeNumerically("~", 6<<20, 2<<10))
	})

	It("lets a new pod add little until it has counted, and hurries the count", func() {
		a.startCount()
		Expect(a.countIsUrgent()).To(BeFalse())
		fill()
		Expect(a.total).To(BeNumerically("<", 2<<20))
		Expect(a.countIsUrgent()).To(BeTrue())
		Expect(write("/configmaps/new", 1)).To(ContainSubstring("still measuring"))
		Expect(write("/configmaps/0", 500<<10)).To(BeEmpty())
		Expect(write("/leases/node", 500)).To(BeEmpty())
		a.finishCount(now)
		Expect(write("/configmaps/new", 1)).To(BeEmpty())
	})

	It("refuses at once when too many writes wait", func(ctx context.Context) {
		for write("/configmaps/large", 1<<20) == "" {
			continue
		}
		a.waitingBytes = maxWaitingBytes
		Expect(a.admit(ctx, []put{{[]byte("/demo/configmaps/large"), 1 << 20}})).Error().To(MatchError(ContainSubstring("writes faster")))
		Expect(a.waitingBytes).To(BeEquivalentTo(maxWaitingBytes))
	})
})
