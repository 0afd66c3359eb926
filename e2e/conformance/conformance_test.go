//go:build e2e

// Package conformance runs Kubernetes' own conformance tests against a tenant. `make conformance` runs it.
package conformance

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/testing/rig"
)

var (
	focus   = flag.String("focus", "", "run only the tests whose names match this regular expression")
	skip    = flag.String("skip", "", "leave out the tests whose names match this regular expression")
	driver  = flag.String("driver", string(v1alpha1.DriverEtcd), "the driver of the tenant's DataStore")
	procs   = flag.Int("procs", 1, "how many tests run at a time")
	reports = flag.String("reports", "", "the folder for the tests' log and their JUnit report")
)

// nodeCount is the least number of nodes that the conformance tests accept.
const nodeCount = 2

func TestConformance(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Conformance")
}

var _ = It("passes Kubernetes' conformance tests", func(ctx context.Context) {
	Expect(*reports).NotTo(BeEmpty(), "-reports must name a folder")
	cluster := rig.Connect(ctx)
	DeferCleanup(cluster.ReportFailure)
	tests := upstreamTests{dir: rig.Must(binaries.Conformance(ctx, cluster.Version, GinkgoWriter)), home: GinkgoT().TempDir()}

	By("creating a tenant on " + *driver)
	tenant := cluster.NewTenant(ctx, cluster.NewNamespace(ctx), "conformance",
		rig.On(dataStore(ctx, cluster)), rig.Replicas(1), rig.AllAddons, kubeletsForTheSandbox)
	DeferCleanup(tenant.EnsureDeleted)
	images := buildImages(ctx, cluster, tests)
	tenant.WaitForReady(ctx)

	By("joining its nodes")
	for range nodeCount {
		node := tenant.Join(ctx)
		for _, image := range images {
			node.ImportImage(ctx, image.tag, image.content)
		}
	}

	By("running the tests")
	tests.run(ctx, tenant.KubeconfigFile(ctx))
})

func dataStore(ctx context.Context, cluster *rig.Cluster) *rig.DataStore {
	GinkgoHelper()
	if chosen := v1alpha1.Driver(*driver); chosen != v1alpha1.DriverEtcd {
		return cluster.NewSQLStore(ctx, chosen).DataStore
	}
	return cluster.DefaultDataStore()
}

func kubeletsForTheSandbox(spec *v1alpha1.TenantControlPlaneSpec) {
	add := func(path, value string) v1alpha1.JSONPatch {
		return v1alpha1.JSONPatch{Op: "add", Path: path, Value: &apiextensionsv1.JSON{Raw: []byte(value)}}
	}
	spec.Kubernetes.Kubelet.ConfigurationJSONPatches = []v1alpha1.JSONPatch{
		// Many tests delete pods with no grace period. A kubelet that can resize pods may crash on that: see docs/sandbox.md.
		add("/featureGates", `{"InPlacePodVerticalScaling": false}`),
		// The garbage collector's tests fill half of the nodes' room with pods, and all nodes share one machine.
		add("/maxPods", "50"),
	}
}

// upstreamTests are the end-to-end tests of Kubernetes, of which the conformance tests are a part.
type upstreamTests struct {
	// dir is the folder that binaries.Conformance returns.
	dir  string
	home string
}

func (u upstreamTests) program(name string) string { return filepath.Join(u.dir, name) }

// command prepares to run a program without the caller's environment, whose variables could name another cluster or registry.
func (u upstreamTests) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, u.program(name), args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + u.home, "TMPDIR=" + u.home}
	// An interrupt lets the tests write their report. Ginkgo doesn't pass it on, so it goes to the whole process group.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

func (u upstreamTests) run(ctx context.Context, kubeconfig string) {
	GinkgoHelper()
	log := rig.Must(os.Create(filepath.Join(*reports, "e2e.log")))
	defer log.Close()

	args := []string{
		"--label-filter=Conformance", fmt.Sprint("--procs=", *procs),
		"--fail-on-empty", "--silence-skips", "--no-color", "--timeout=24h",
	}
	if *focus != "" {
		args = append(args, "--focus="+*focus)
	}
	if *skip != "" {
		args = append(args, "--skip="+*skip)
	}
	cmd := u.command(ctx, "ginkgo", append(args, u.program("e2e.test"), "--", "--kubeconfig="+kubeconfig, "--report-dir="+*reports)...)
	cmd.Stdout = io.MultiWriter(os.Stdout, log)
	cmd.Stderr = cmd.Stdout
	Expect(cmd.Run()).To(Succeed(), "the tests' log and their JUnit report are in %s", *reports)
}
