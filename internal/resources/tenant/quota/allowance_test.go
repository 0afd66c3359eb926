package quota

import (
	"math/rand/v2"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"

	"tenon.dev/tenon/internal/datastore"
	"tenon.dev/tenon/internal/datastore/meter"
)

// A moment is what the operator sees some minutes after the previous one, and what it must decide. Sizes are in MiB.
type moment struct {
	minutes, explicit, size int64
	oldPods                 bool

	quota    int64
	readOnly bool
}

func TestAllowanceOverTime(t *testing.T) {
	const capacity = 800 * mebibyte
	for name, history := range map[string]struct {
		isNew   bool
		moments []moment
	}{
		"a new tenant gets no floor, and is read-only above twice its quota": {true, []moment{
			{size: 99, quota: 100}, {size: 200, quota: 100}, {size: 201, quota: 100, readOnly: true}, {size: 99, quota: 100},
		}},
		"an old tenant has no quota until its pods have the proxy, and then a floor that stays": {false, []moment{
			{size: 300, oldPods: true}, {minutes: 60, size: 400, oldPods: true}, {size: 400, quota: 500},
			{minutes: 60, size: 500, quota: 500}, {size: 10, quota: 500}, {size: 1001, quota: 500, readOnly: true},
		}},
		"a small old tenant gets the default": {false, []moment{{size: 80, quota: 100}, {size: 150, quota: 100}}},
		"a quota that a user sets overrides the floor while it is set": {false, []moment{
			{size: 400, explicit: 50, oldPods: true, quota: 50}, {size: 400, explicit: 50, quota: 50},
			{minutes: 60, size: 400, explicit: 50, quota: 50}, {size: 400, quota: 500},
		}},
		"a lower quota makes nothing read-only, even if the pods learn of it late": {true, []moment{
			{size: 20, quota: 100}, {size: 20, explicit: 4, quota: 4}, {minutes: 2, size: 100, explicit: 4, quota: 4},
			{minutes: 60, size: 100, explicit: 4, quota: 4}, {size: 201, explicit: 4, quota: 4, readOnly: true},
		}},
		"the ceiling follows a tenant that has shrunk to its lower quota": {true, []moment{
			{size: 90, explicit: 20, quota: 20}, {minutes: 60, size: 90, explicit: 20, quota: 20},
			{size: 19, explicit: 20, quota: 20}, {size: 41, explicit: 20, quota: 20, readOnly: true},
		}},
		"any higher quota is the way back, and a lower one is not": {true, []moment{
			{size: 300, quota: 100, readOnly: true}, {size: 300, explicit: 90, quota: 90, readOnly: true},
			{size: 300, explicit: 91, quota: 91}, {minutes: 60, size: 300, explicit: 91, quota: 91},
		}},
		"a higher quota raises the ceiling at once": {true, []moment{
			{size: 600, explicit: 300, quota: 300}, {size: 601, explicit: 300, quota: 300, readOnly: true},
		}},
		"one pod without the proxy keeps a tenant writable": {true, []moment{{size: 700, oldPods: true, quota: 100}}},
	} {
		t.Run(name, func(t *testing.T) {
			var allowance datastore.Allowance
			if history.isNew {
				allowance = Share{capacity: capacity}.allowanceForNewData()
			}
			now := time.Now()
			for i, m := range history.moments {
				now = now.Add(time.Duration(m.minutes) * time.Minute)
				share := Share{
					capacity: capacity, explicit: m.explicit * mebibyte, hasProxy: !m.oldPods,
					reading: meter.Reading{Known: true, Size: m.size * mebibyte},
				}
				allowance = share.nextAllowance(allowance, now)
				g := NewWithT(t)
				g.Expect(share.within(allowance).quota).To(Equal(m.quota*mebibyte), "moment %d", i)
				g.Expect(allowance.ReadOnly).To(Equal(m.readOnly), "moment %d", i)
				g.Expect(share.nextAllowance(allowance, now)).To(Equal(allowance), "moment %d is decided twice", i)

				share.reading = meter.Reading{}
				g.Expect(share.nextAllowance(allowance, now)).To(Equal(allowance), "moment %d is undone by a restart", i)
			}
		})
	}
}

func TestReportedSizeIsCloseAndOnTheSameSideOfTheQuota(t *testing.T) {
	g, random := NewWithT(t), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		share := Share{quota: smallestQuota + random.Int64N(200*mebibyte)}
		var reported *resource.Quantity
		for range 5 {
			size := share.quota - mebibyte + random.Int64N(2*mebibyte)
			share.reading = meter.Reading{Known: true, Size: size}
			reported = share.reportedSize(reported)
			g.Expect(reported.Value() >= share.quota).To(Equal(size >= share.quota))
			g.Expect(reported.Value()).To(BeNumerically("~", size, size/40))
			g.Expect(share.reportedSize(reported).Value()).To(Equal(reported.Value()))
		}
	}
}
