package operations

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestPauseGrowsOnlyUpToMaxInterval(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Waiter{}.pauseAfter(time.Hour)).To(Equal(PollInterval))

	patient := Waiter{MaxInterval: 3 * time.Second}
	g.Expect(patient.pauseAfter(time.Second)).To(Equal(PollInterval))
	g.Expect(patient.pauseAfter(10 * time.Second)).To(Equal(time.Second))
	g.Expect(patient.pauseAfter(time.Hour)).To(Equal(3 * time.Second))
}
