//go:build e2e

package bench

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/testing/rig"
)

const agentCount = 500

// untilReady watches the MemberClusters in a namespace. The channel receives the time at which count of them have been
// Ready.
func untilReady(ctx context.Context, namespace string, count int) <-chan time.Time {
	GinkgoHelper()
	reached, seen := make(chan time.Time, 1), sets.New[string]()
	watchMembers := func(ctx context.Context, from metav1.ListOptions) (watch.Interface, error) {
		if from.ResourceVersion == "1" {
			from.ResourceVersion = ""
		}
		return cluster.Watch(ctx, &v1alpha1.MemberClusterList{}, client.InNamespace(namespace), &client.ListOptions{Raw: &from})
	}
	events := rig.Must(watchtools.NewRetryWatcherWithContext(ctx, "1", &toolscache.ListWatch{WatchFuncWithContext: watchMembers}))
	go func() {
		defer events.Stop()
		for event := range events.ResultChan() {
			member, ok := event.Object.(*v1alpha1.MemberCluster)
			ready := ok && meta.IsStatusConditionTrue(member.Status.Conditions, v1alpha1.ConditionReady)
			if ready && seen.Insert(member.Name).Len() == count {
				reached <- time.Now()
				return
			}
		}
	}()
	return reached
}

func timeUntilReady(ctx context.Context, namespace string, count int, begin func()) time.Duration {
	GinkgoHelper()
	reached, start := untilReady(ctx, namespace, count), time.Now()
	begin()
	var end time.Time
	Eventually(ctx, reached).WithTimeout(10 * time.Minute).Should(Receive(&end))
	return end.Sub(start)
}

func measureHub(ctx context.Context) {
	home := newNamespace(ctx)
	host := cluster.NewTenant(ctx, home, "member", rig.Replicas(1))
	host.WaitForReady(ctx)
	member, address := host.AsCluster(ctx), host.Config(ctx, v1alpha1.KeyAdminConf)

	timeJoin := func(ctx context.Context) time.Duration {
		namespace := newNamespace(ctx)
		_, bootstrap := cluster.NewJoinToken(ctx, namespace, v1alpha1.JoinTokenSpec{})
		a := rig.NewAgent(ctx, member, address).Start()
		defer a.Stop()
		Eventually(ctx, a.Diagnosis).Should(HaveKey(fleet.BootstrapSecretMissing))
		return timeUntilReady(ctx, namespace, 1, func() { a.SetBootstrap(ctx, bootstrap) })
	}
	recordTime(fmt.Sprintf("A running agent, from its bootstrap Secret until Ready (median of %d)", runs), median(ctx, timeJoin), "1 s")

	timeClaim := func(ctx context.Context) time.Duration {
		cluster.Edit(ctx, host.TenantControlPlane, func() {
			host.Labels, host.Annotations = map[string]string{v1alpha1.LabelPool: ""}, nil
		})
		claim := &v1alpha1.MemberCluster{
			ObjectMeta: metav1.ObjectMeta{Namespace: home, GenerateName: "claim-"},
			Spec:       v1alpha1.MemberClusterSpec{Referenced: &v1alpha1.ReferencedSource{}, DeletionPolicy: v1alpha1.RemovalOrphan},
		}
		start := time.Now()
		timeUntilReady(ctx, home, 1, func() { Expect(cluster.Create(ctx, claim)).To(Succeed()) })
		kubeconfig := cluster.Secret(ctx, home, claim.Name+"-"+v1alpha1.ResourceKubeconfig).Data[v1alpha1.KeyKubeconfig]
		claimed := rig.Must(kubernetes.NewForConfig(rig.Must(clientcmd.RESTConfigFromKubeConfig(kubeconfig))))
		Expect(claimed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})).Error().To(Succeed())
		took := time.Since(start)
		cluster.Remove(ctx, claim)
		cluster.WaitForGone(ctx, claim)
		return took
	}
	recordTime(fmt.Sprintf("A claim, until its kubeconfig works (median of %d)", runs), median(ctx, timeClaim), "1 s")

	namespace := newNamespace(ctx)
	_, bootstrap := cluster.NewJoinToken(ctx, namespace, v1alpha1.JoinTokenSpec{MaxUses: agentCount})
	var agents []*rig.Agent
	for range agentCount {
		a := rig.NewAgent(ctx, member, address).SetBootstrap(ctx, bootstrap)
		// The agents share one cluster, so each puts a Work's objects into its own namespace.
		a.Confined = true
		agents = append(agents, a)
	}
	recordTime(fmt.Sprintf("%d agents, until all are Ready", agentCount), timeUntilReady(ctx, namespace, agentCount, func() {
		for _, a := range agents {
			a.Start()
		}
	}), "120 s")

	requestsUntilQuiet(ctx, rig.StartAudit())
	audit := rig.StartAudit()
	time.Sleep(join.HeartbeatGrace + 10*time.Second)
	requests := audit.Requests()
	for _, request := range requests {
		GinkgoWriter.Println("A request of the idle operator:", request.Verb, request.URI)
	}
	recordCount("The operator's requests in the 100 s after that", float64(len(requests)), "no status write")

	measureWork(ctx, namespace, agents)
}
