package storageproxy

import (
	"context"
	"log/slog"
	"math/rand"
	"net"
	"os"
	"path/filepath"
	"testing/quick"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"

	"tenon.dev/tenon/internal/storageproxy/limits"
)

var _ = Describe("The program", func() {
	It("replaces an old socket, and outlives a signal until the API server has gone", func(ctx context.Context) {
		folder := GinkgoT().TempDir()
		socket := filepath.Join(folder, "socket")
		Expect(os.WriteFile(socket, nil, 0o600)).To(Succeed())
		config := Config{Prefix: "/demo", LimitsFile: filepath.Join(folder, "missing")}
		config.Datastores = []Datastore{{Socket: socket, Endpoints: []string{"unix://" + filepath.Join(folder, "kine")}}}
		stopping, signal := context.WithCancel(ctx)
		defer signal()
		exited := make(chan error, 1)
		go func() { exited <- run(stopping, config.Args()) }()

		Eventually(func() (err error) {
			if probe, err := net.Dial("unix", socket); err == nil {
				return probe.Close()
			}
			return os.ErrNotExist
		}).Should(Succeed())
		apiServer, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
		Expect(err).NotTo(HaveOccurred())
		apiServer.Connect()
		Eventually(apiServer.GetState).Should(Equal(connectivity.Ready))
		signal()
		Consistently(exited).WithTimeout(200 * time.Millisecond).ShouldNot(Receive())
		Expect(apiServer.Close()).To(Succeed())
		Eventually(exited).Should(Receive(BeNil()))
	})

	It("reads back any arguments that the operator writes", func() {
		Expect(quick.Check(func(prefix, endpoint string, files TLSFiles, offset, first int64) bool {
			config := Config{Prefix: "/" + prefix, LimitsFile: "/limits", TLS: files}
			config.Datastores = []Datastore{{Socket: "/a", Endpoints: []string{endpoint}, Offset: offset, First: first}}
			return Expect(ParseArgs(config.Args())).To(Equal(config))
		}, &quick.Config{Rand: rand.New(rand.NewSource(GinkgoRandomSeed()))})).To(Succeed())
	})

	DescribeTable("refuses", func(want string, args ...string) {
		Expect(ParseArgs(args)).Error().To(MatchError(ContainSubstring(want)))
	},
		Entry("no datastore", "usage: ", "--prefix=/a", "--limits-file=a"),
		Entry("a datastore without an endpoint", "needs a socket and an endpoint", `--datastore={"socket": "a"}`),
	)

	DescribeTable("keeps its limits, and says why, if the file", func(content, why string) {
		good := limits.Limits{QuotaBytes: 1, WriteBytesPerSecond: 2}
		file := limitsFile{path: filepath.Join(GinkgoT().TempDir(), "limits"), accounts: []*account{newAccount("/a")}, log: slog.Default()}
		for _, content := range []string{limits.Encode([]limits.Limits{good}), content} {
			Expect(os.WriteFile(file.path, []byte(content), 0o600)).To(Succeed())
			file.read()
		}
		Expect(file.accounts[0].limits).To(Equal(good))
		Expect(file.lastProblem).To(ContainSubstring(why))
	},
		Entry("is cut short", `{"version": 1, "sch`, "corrupt"),
		Entry("has a later version", `{"version": 2}`, "version 2"),
		Entry("has no quota", `{"version": 1, "schemas": [{}]}`, "must be positive"),
		Entry("is for other datastores", `{"version": 1}`, "for 0 datastores"),
	)
})
