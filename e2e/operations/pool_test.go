//go:build e2e

package operations

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

// job is a CI job: a ServiceAccount that has only the role tenon-claimer.
type job struct{ namespace, kubeconfig string }

func newJob(ctx context.Context, namespace, name string) job {
	GinkgoHelper()
	rig.Kubectl(ctx, "-n", namespace, "create", "serviceaccount", name)
	rig.Kubectl(ctx, "-n", namespace, "create", "rolebinding", name, "--clusterrole=tenon-claimer", "--serviceaccount="+namespace+":"+name)
	config := rig.Must(clientcmd.LoadFromFile(os.Getenv("KUBECONFIG")))
	current := config.Contexts[config.CurrentContext]
	current.Namespace = namespace
	config.AuthInfos[current.AuthInfo] = &clientcmdapi.AuthInfo{Token: run(ctx, "kubectl", "-n", namespace, "create", "token", name)}
	j := job{namespace, rig.TempFile(rig.Must(clientcmd.Write(*config)))}
	// The authorizer takes a moment to see a new binding.
	Eventually(ctx, rig.Run).WithArguments("", "kubectl", "--kubeconfig", j.kubeconfig, "auth", "can-i", "create", "tenantclaims").
		Should(Equal("yes"))
	return j
}

func (j job) start(args ...string) *gexec.Session {
	GinkgoHelper()
	cmd := exec.Command("tenon", args...)
	cmd.Env = append(cmd.Environ(), "KUBECONFIG="+j.kubeconfig)
	session := rig.Must(gexec.Start(cmd, nil, GinkgoWriter))
	DeferCleanup(func() { session.Kill() })
	return session
}

// tenantOf waits until `tenon claim` has said which tenant it got.
func (j job) tenantOf(session *gexec.Session) *v1alpha1.TenantControlPlane {
	GinkgoHelper()
	claimed := regexp.MustCompile(`Claimed tenant (ci-\w+)`)
	Eventually(session.Err.Contents).Should(MatchRegexp(claimed.String()))
	name := claimed.FindSubmatch(session.Err.Contents())[1]
	return &v1alpha1.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: j.namespace, Name: string(name)}}
}

func poolSpecs() {
	It("gives each job a cluster of its own, which goes when the job ends, dies or runs out of time", func(ctx context.Context) {
		pool := cluster.NewPool(ctx, cluster.NewNamespace(ctx), 1, 4)
		first, second := newJob(ctx, pool.Namespace, "first"), newJob(ctx, pool.Namespace, "second")
		cluster.WaitForReady(ctx, pool)

		By("starting a job that outlasts several heartbeats")
		long := second.start("claim", "ci", "--", "sh", "-c", "echo running; exec sleep 600")
		Eventually(long.Out).Should(gbytes.Say("running"))

		By("killing a job")
		killed := first.start("claim", "ci", "--", "sh", "-c", `echo running; while kill -0 $PPID; do sleep 0.2; done`)
		Eventually(killed.Out).Should(gbytes.Say("running"))
		Eventually(killed.Kill()).Should(gexec.Exit())

		By("running a command, on a pool that is empty")
		command := first.start("claim", "ci", "--", "sh", "-c", "kubectl run first --image=localhost/none && exit 7")
		Eventually(command).Should(gexec.Exit(7))
		cluster.WaitForGone(ctx, first.tenantOf(command))

		By("keeping a tenant, which only its own job can release")
		kept := first.start("claim", "ci")
		Eventually(kept).Should(gexec.Exit(0))
		Expect(run(ctx, "kubectl", "--kubeconfig", rig.TempFile(kept.Out.Contents()), "get", "pods", "--output=name")).To(BeEmpty())
		refused := second.start("release", first.tenantOf(kept).Name)
		Eventually(refused).Should(gexec.Exit(1))
		Expect(refused.Err).To(gbytes.Say("belongs to another job"))
		Eventually(first.start("release", first.tenantOf(kept).Name)).Should(gexec.Exit(0))
		cluster.WaitForGone(ctx, first.tenantOf(kept))

		By("letting a claim expire")
		brief := second.start("claim", "ci", "--ttl=3s")
		Eventually(brief).Should(gexec.Exit(0))
		cluster.WaitForGone(ctx, second.tenantOf(brief))
		cluster.WaitForGone(ctx, first.tenantOf(killed))

		By("interrupting the first job, whose heartbeats have kept its tenant for longer than the killed job kept its own")
		alive := second.tenantOf(long)
		Expect(cluster.Read(ctx, alive)).To(Succeed())
		Expect(alive.DeletionTimestamp).To(BeNil())
		Eventually(long.Terminate()).Should(gexec.Exit(128 + 15))
		cluster.WaitForGone(ctx, alive)
		Eventually(ctx, rig.Kubectl).WithArguments("-n", pool.Namespace, "get", "tenantclaims", "--output=name").Should(BeEmpty())
		rig.Kubectl(ctx, "-n", pool.Namespace, "scale", "tenantpool", pool.Name, "--replicas=0")
		Eventually(ctx, rig.Kubectl).WithArguments("-n", pool.Namespace, "get", "tcp", "--output=name").Should(BeEmpty())
	})

	It("of five gives fifty jobs fifty clusters, though the operator is killed meanwhile", Label("slow"), func(ctx context.Context) {
		const jobs = 50
		pool := cluster.NewPool(ctx, cluster.NewNamespace(ctx), 5, jobs)
		claimer := newJob(ctx, pool.Namespace, "claimer")
		cluster.WaitForReady(ctx, pool)
		var sessions []*gexec.Session
		for _, claimed := range []int32{2, 10} {
			cluster.KillOperator(ctx, func() {
				for len(sessions) < jobs {
					sessions = append(sessions, claimer.start("claim", "ci", "--timeout=15m"))
				}
			}, func() bool {
				time.Sleep(100 * time.Millisecond)
				return cluster.Read(ctx, pool) == nil && pool.Status.Claimed >= claimed
			})
		}
		clusterIDs := sets.New[string]()
		for i, session := range sessions {
			Eventually(session).WithTimeout(15*time.Minute).Should(gexec.Exit(0), fmt.Sprint("job ", i))
		}
		for _, session := range sessions {
			kubeconfig := rig.TempFile(session.Out.Contents())
			clusterIDs.Insert(run(ctx, "kubectl", "--kubeconfig", kubeconfig, "get", "ns/kube-system", "-o=jsonpath={.metadata.uid}"))
		}
		Expect(clusterIDs).To(HaveLen(jobs))
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: pool.Namespace}}
		cluster.Remove(ctx, namespace)
		cluster.WaitForGone(ctx, namespace)
	})
}
