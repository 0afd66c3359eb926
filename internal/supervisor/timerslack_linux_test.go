package supervisor

import (
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/testing/testenv"
)

var _ = Describe("Timer slack", func() {
	const ownSlack = "/proc/self/timerslack_ns"

	It("is inherited by the API server, which is found on the PATH", func() {
		cmd := exec.Command(testenv.Must(os.Executable()), CommandExec, "cat", ownSlack)
		cmd.Env = append(cmd.Environ(), commandVariable+"=1")
		Expect(cmd.Output()).To(BeEquivalentTo("1000000\n"))
	})

	It("is inherited by a supervised program", func() {
		var output strings.Builder
		cmd := exec.Command("cat", ownSlack)
		cmd.Stdout = &output
		Expect(startController(cmd)).To(Succeed())
		Expect(cmd.Wait()).To(Succeed())
		Expect(output.String()).To(Equal("10000000\n"))
	})
})
