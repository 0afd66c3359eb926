package supervisor

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"tenon.dev/tenon/internal/testing/testenv"
)

var _ = Describe("The program", func() {
	start := func(program string, args ...string) *gexec.Session {
		cmd := exec.Command(program, args...)
		cmd.Env = append(cmd.Environ(), commandVariable+"=1")
		process := testenv.Must(gexec.Start(cmd, GinkgoWriter, GinkgoWriter))
		DeferCleanup(func() { process.Terminate().Wait() })
		return process
	}

	It("installs a copy that supervises, can be installed again while it runs, and ends at SIGTERM", func() {
		self, folder := testenv.Must(os.Executable()), GinkgoT().TempDir()
		installer := start(self, CommandInstall, folder, "/bin/sh", "-c", "echo next; exec sleep 600")
		installed := filepath.Join(folder, Name)
		Eventually(installed).Should(BeARegularFile(), "the copy must not depend on the kubelet running a hook")
		Eventually(installer.Out).Should(gbytes.Say("next"))

		config := Config{HealthPort: 1, Command: []string{writeScript(`echo "$2"; ` + serve), apiServerWithoutLease(), "--v=2"}}
		running := start(installed, append([]string{CommandRun}, config.Args()...)...)
		Eventually(running.Out).Should(gbytes.Say("--v=2"))
		Eventually(running.Err).Should(gbytes.Say("serving"))

		Expect(install(folder)).To(Succeed())
		Expect(installer).NotTo(gexec.Exit())
		Eventually(running.Terminate()).Should(gexec.Exit(0))
	})

	It("awaits the copy", func() {
		self, folder := testenv.Must(os.Executable()), GinkgoT().TempDir()
		hook := start(self, CommandAwait, folder)
		Consistently(hook).WithTimeout(200 * time.Millisecond).ShouldNot(gexec.Exit())
		Expect(install(folder)).To(Succeed())
		Eventually(hook).Should(gexec.Exit(0))
		Expect(filepath.Join(folder, Name)).To(BeARegularFile())
	})

	DescribeTable("refuses", func(ctx SpecContext, want string, args ...string) {
		Expect(runCommand(ctx, args)).To(MatchError(ContainSubstring(want)))
	},
		Entry("no command", "usage: "),
		Entry("a run without a program", "needs --health-port and a program", CommandRun, "--health-port=1"),
		Entry("a malformed timing", "give a timing", CommandRun, "--liveness=10s"),
		Entry("a period of zero", "give a timing", CommandRun, "--liveness=delay=0s,timeout=1s,period=0s,success=1,failure=1"),
	)

	It("reads back the arguments that the operator writes", func() {
		config := Config{
			Command: []string{"kube-scheduler", "--liveness=own"}, HealthPort: 10259,
			Startup: &Check{1, 2, 3, 4, 5}, Readiness: &Check{0, 7, 8, 9, 10},
		}
		Expect(ParseArgs(config.Args())).To(Equal(config))
	})
})
