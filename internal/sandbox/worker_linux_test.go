package sandbox

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func TestWorkersNeverShareANameOrAnAddress(t *testing.T) {
	g := NewWithT(t)
	s := temporary(t)
	taken := map[string]bool{nodeIP: true, "10.200.0.255": true}
	for range maxWorkers {
		w, err := s.newWorker()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(taken[w.Name] || taken[w.address.String()]).To(BeFalse(), w.Name)
		taken[w.Name], taken[w.address.String()] = true, true
		g.Expect(w.Leave(t.Context())).To(Succeed())
	}
	g.Expect(s.newWorker()).Error().To(MatchError(ContainSubstring("has used all")))
}

func TestMissingWorkerComesWithItsCommand(t *testing.T) {
	NewWithT(t).Expect(temporary(t).Worker("../node")).Error().To(MatchError(ContainSubstring("tenon sandbox join")))
}

func TestMissingReleaseComesWithItsCommand(t *testing.T) {
	g := NewWithT(t)
	s := temporary(t)
	g.Expect(os.MkdirAll(s.release("v1.34.3", ""), 0o755)).To(Succeed())
	g.Expect(s.Join(t.Context(), JoinOptions{Kubernetes: "v1.33.4"})).Error().To(MatchError(ContainSubstring("--also-kubernetes v1.33.4")))
	g.Expect(s.workers()).To(BeEmpty())
}
