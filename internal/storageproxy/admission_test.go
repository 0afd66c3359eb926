package storageproxy

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

func TestAWaitingWriteIsRefusedBeforeItsDeadline(t *testing.T) {
	for name, test := range map[string]struct{ timeout, waits time.Duration }{
		"the API server's timeout":       {timeout: 34 * time.Second, waits: ratePatience},
		"what is left for a second try":  {timeout: 14 * time.Second, waits: 13 * time.Second},
		"too little time to wait at all": {timeout: time.Second / 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, start, a := NewWithT(t), time.Now(), newAccount("/demo")
				a.setLimits(limits.Limits{QuotaBytes: 4 << 20, WriteBytesPerSecond: 1}, start)
				a.finishCount(start)
				ctx, cancel := context.WithTimeout(t.Context(), test.timeout)
				defer cancel()
				_, err := a.admit(ctx, []put{{[]byte("/demo/configmaps/large"), 1 << 20}})
				g.Expect(err).To(MatchError(ContainSubstring("writes faster than its limit")))
				g.Expect(time.Since(start)).To(Equal(test.waits))
			})
		})
	}
}
