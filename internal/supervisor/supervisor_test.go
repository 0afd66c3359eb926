package supervisor

import (
	"net/http"
	"os"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"tenon.dev/tenon/internal/supervisor/exitreport"
	"tenon.dev/tenon/internal/testing/testenv"
)

var _ = Describe("A program that fails", func() {
	DescribeTable("is reported and started again", func(script, status, lastError string) {
		c := newContainer(script, apiServerWithoutLease(), "--wrong").start()
		for failures := 1; failures <= 3; failures++ {
			want := exitreport.Report{Program: "kube-scheduler", Failures: failures, Status: status, LastError: lastError}
			Eventually(c.text).Should(ContainSubstring(want.String() + "\n"))
		}
		Expect(c.report().Failures).To(BeNumerically(">=", 3))
	},
		Entry("after a bad flag", `echo "Error: unknown flag: $2" >&2; exit 1`, "exit status 1", "unknown flag: --wrong"),
		Entry("after a long trace", `echo "panic: boom" >&2; seq 20000 >&2; exit 2`, "exit status 2", "panic: boom"),
		Entry("after half a line", `printf half >&2; exit 1`, "exit status 1", "half"),
		Entry("after it was killed", `kill -KILL $$`, "signal: killed", ""),
		Entry("after it has ended without an error", `exit 0`, "exit status 0", ""),
	)

	It("is reported if its image doesn't have it", func() {
		c := newContainer("", apiServerWithoutLease())
		Expect(os.Remove(c.Command[0])).To(Succeed())
		Eventually(c.start().report).Should(HaveField("LastError", ContainSubstring("no such file")))
	})

	It("waits twice as long after each failure, up to half a minute", func() {
		for failures, want := range map[int]time.Duration{1: 1, 2: 2, 3: 4, 5: 16, 6: 30, 100000: 30} {
			Expect(defaultTiming.restartDelay(failures)).To(Equal(want * time.Second))
		}
	})

	It("doesn't delay a shutdown while it waits", func() {
		c := newContainer("exit 1", apiServerWithoutLease())
		c.timing.firstDelay, c.timing.longestDelay = time.Hour, time.Hour
		Eventually(c.start().report).Should(HaveField("Failures", 1))
		c.stop()
		Expect(c.report().Failures).To(Equal(1))
	})

	It("has its failures forgotten only once it is healthy", func() {
		health := newServer(http.StatusInternalServerError)
		c := newContainer(`echo >>runs; [ $(wc -l <runs) -gt 2 ] || exit 1; `+serve, apiServerWithoutLease())
		c.HealthPort, c.timing.recovery, c.timing.patience = health.port(), 0, time.Hour
		Eventually(c.start().output).Should(gbytes.Say("serving"))
		probed := health.requests.Load()
		Eventually(health.requests.Load).Should(BeNumerically(">", probed))
		Expect(c.report().Failures).To(Equal(2))

		health.status.Store(http.StatusOK)
		Eventually(c.report).Should(BeZero())
		c.stop()
		Expect(c.failures).To(BeZero())
	})
})

var _ = Describe("A program's start", func() {
	It("waits for as long as the API server doesn't listen", func() {
		c := newContainer(serve, newServer(http.StatusNotFound).kubeconfigFlag("https://"+testenv.LoopbackAddress()))
		c.timing.patience = 0
		Eventually(c.start().output).Should(gbytes.Say("waiting for the pod's API server"))
		Consistently(c.output, 5*apiServerPoll(0)).ShouldNot(gbytes.Say("serving"))
	})

	It("waits until the API server lets it read its Lease", func() {
		api := newServer(http.StatusForbidden)
		c := newContainer(serve, api.kubeconfigFlag(api.URL))
		c.timing.patience = time.Hour
		c.start()
		Eventually(api.requests.Load).Should(BeNumerically(">=", 3))
		Expect(c.text()).NotTo(ContainSubstring("serving"))
		api.status.Store(http.StatusNotFound)
		Eventually(c.output).Should(gbytes.Say("serving"))
	})

	It("goes ahead if the API server keeps refusing", func() {
		api := newServer(http.StatusForbidden)
		c := newContainer(serve, api.kubeconfigFlag(api.URL))
		c.timing.patience = 2 * apiServerPoll(0)
		Eventually(c.start().output).Should(gbytes.Say("may not get its Lease: 403 Forbidden\nserving"))
	})
})

var _ = Describe("A shutdown", func() {
	It("gives the program time to end, and is no failure", func() {
		script := `trap 'sleep 0.2; echo done >&2; exit 1' TERM; echo serving >&2; while :; do sleep 0.05; done`
		c := newContainer(script, apiServerWithoutLease()).start()
		Eventually(c.output).Should(gbytes.Say("serving"))
		c.stop()
		Expect(c.text()).To(HaveSuffix("serving\ndone\n"))
	})

	It("kills a program that ignores SIGTERM", func() {
		c := newContainer(`trap '' TERM; `+serve, apiServerWithoutLease())
		c.timing.stop = 100 * time.Millisecond
		Eventually(c.start().output).Should(gbytes.Say("serving"))
		c.stop()
		Expect(c.report()).To(BeZero())
	})
})

var _ = Describe("A health check", func() {
	const failure = "/healthz answered 500 Internal Server Error, leaderElection failed"
	var (
		health *server
		c      *container
	)
	everySecond := func(failures int32) *Check {
		return &Check{TimeoutSeconds: 20, PeriodSeconds: 1, SuccessThreshold: 1, FailureThreshold: failures}
	}
	BeforeEach(func() {
		health, c = newServer(http.StatusInternalServerError), newContainer(serve, apiServerWithoutLease())
		c.HealthPort = health.port()
	})

	It("of liveness restarts the program after as many failures as its threshold", func() {
		c.Liveness, c.timing.firstDelay = everySecond(2), time.Hour
		Eventually(c.start().report).Should(And(HaveField("Status", "a failed liveness check"), HaveField("LastError", failure)))
		Expect(health.requests.Load()).To(BeEquivalentTo(2))
	})

	It("waits for its initial delay", func() {
		c.Liveness = everySecond(1)
		c.Liveness.InitialDelaySeconds = 1
		before := time.Now()
		Eventually(c.start().report).ShouldNot(BeZero())
		Expect(time.Since(before)).To(BeNumerically(">=", time.Second))
	})

	It("of startup restarts a program that never becomes healthy", func() {
		c.Startup, c.Liveness = everySecond(2), everySecond(1)
		Eventually(c.start().report).Should(HaveField("Status", "a failed startup check"))
		Expect(c.text()).NotTo(ContainSubstring("liveness"))
	})

	It("of startup hands over to liveness once it has passed", func() {
		health.status.Store(http.StatusOK)
		c.Startup, c.Liveness, c.timing.firstDelay = everySecond(1), everySecond(1), time.Hour
		c.start()
		Eventually(health.requests.Load).Should(BeNumerically(">=", 2))
		health.status.Store(http.StatusInternalServerError)
		Eventually(c.report).Should(HaveField("Status", "a failed liveness check"))
	})

	It("of readiness logs each change, and never restarts the program", func() {
		c.Readiness = everySecond(1)
		c.start()
		Eventually(health.requests.Load).Should(BeNumerically(">=", 2))
		health.status.Store(http.StatusOK)
		Eventually(c.text).Should(ContainSubstring("kube-scheduler is ready"))
		Expect(strings.Count(c.text(), "kube-scheduler is not ready: "+failure)).To(Equal(1))
		Expect(strings.Count(c.text(), "serving")).To(Equal(1))
	})
})
