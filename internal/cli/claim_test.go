package cli

import (
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("Claiming and releasing names the cause when given", func(want string, args ...string) {
	withCluster := append([]string{args[0], "--kubeconfig", kubeconfigPath, "-n", testNamespace}, args[1:]...)
	Expect(invoke(withCluster...).fails()).To(ContainSubstring(want))
},
	Entry("no pool", "takes the name of one pool", "claim"),
	Entry("only a command", "takes the name of one pool", "claim", "--", "true"),
	Entry("a command without --", "must follow --", "claim", "ci", "true"),
	Entry("nothing after --", "needs a command", "claim", "ci", "--"),
	Entry("a mistyped command", "nothing was claimed", "claim", "ci", "--", "no-such-program"),
	Entry("a time of zero", "from 1s to 168h", "claim", "ci", "--ttl=0"),
	Entry("a time past the limit", "from 1s to 168h", "claim", "ci", "--ttl=169h"),
	Entry("a mistyped pool", "there is no pool", "claim", "typo"),
	Entry("an empty name to release", "give the name", "release", ""),
	Entry("a tenant that nobody has claimed", "no job has claimed", "release", "demo"),
)

var _ = It("claims nothing for a command if there is no folder for the kubeconfig", func() {
	GinkgoT().Setenv("TMPDIR", filepath.Join(GinkgoT().TempDir(), "missing"))
	failure := invoke("claim", "--kubeconfig", kubeconfigPath, "-n", testNamespace, "ci", "--", "true").fails()
	Expect(failure).To(And(ContainSubstring("nothing was claimed"), ContainSubstring("TMPDIR")))
})
