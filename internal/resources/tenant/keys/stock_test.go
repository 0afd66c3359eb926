package keys

import (
	"crypto/rsa"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/kubeadm"
)

func TestStockHandsOutEachKeyOnceAndRefillsOnlyWhenQuiet(t *testing.T) {
	g, stock := NewWithT(t), NewStock()
	stock.addKeyIfQuiet(t.Context(), time.Now())
	g.Expect(stock.Len()).To(Equal(1))

	// The second key is made on the spot.
	taken := map[string]bool{}
	for range 2 {
		encoded, err := stock.Take()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(kubeadm.ParseKey(encoded)).To(WithTransform((*rsa.PrivateKey).Size, Equal(2048/8)))
		g.Expect(stock.Len()).To(BeZero())
		taken[string(encoded)] = true
	}
	g.Expect(taken).To(HaveLen(2))

	lastTake := time.Unix(0, stock.lastBusy.Load())
	stock.addKeyIfQuiet(t.Context(), lastTake.Add(quietPeriod/2))
	g.Expect(stock.Len()).To(BeZero())
	stock.addKeyIfQuiet(t.Context(), lastTake.Add(quietPeriod))
	g.Expect(stock.Len()).To(Equal(1))
}
