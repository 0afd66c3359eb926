//go:build e2e

package bench

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet/join"
	"tenon.dev/tenon/internal/testing/rig"
)

// configMaps returns three manifests, of which the last has the value.
func configMaps(value string) (manifests []runtime.RawExtension) {
	for i, value := range []string{"constant", "constant", value} {
		const configMap = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings-%d"}, "data": {"value": %q}}`
		manifests = append(manifests, runtime.RawExtension{Raw: fmt.Appendf(nil, configMap, i, value)})
	}
	return manifests
}

// measureWork delivers a Work to the members of a namespace, whose agents are running.
func measureWork(ctx context.Context, namespace string, agents []*rig.Agent) {
	w := &v1alpha1.Work{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "settings"}}
	timeUntilHealthy := func(change func()) time.Duration {
		requestsUntilQuiet(ctx, rig.StartAudit())
		start := time.Now()
		change()
		Eventually(ctx, func() bool {
			Expect(cluster.Read(ctx, w)).To(Succeed())
			return w.Status.ObservedGeneration == w.Generation && w.Status.Healthy == agentCount
		}).WithTimeout(10 * time.Minute).WithPolling(250 * time.Millisecond).Should(BeTrue())
		return time.Since(start)
	}
	edit := func(change func()) func() { return func() { cluster.Edit(ctx, w, change) } }

	w.Spec.Manifests = configMaps("first")
	recordTime(fmt.Sprintf("A new Work, until it is healthy on those %d", agentCount),
		timeUntilHealthy(func() { Expect(cluster.Create(ctx, w)).To(Succeed()) }), "")
	recordTime("One change to it", timeUntilHealthy(edit(func() { w.Spec.Manifests = configMaps("second") })), "60 s")

	var members v1alpha1.MemberClusterList
	Expect(cluster.List(ctx, &members, client.InNamespace(namespace))).To(Succeed())
	for _, member := range members.Items {
		cluster.Edit(ctx, &member, func() { member.Spec.Values = v1alpha1.Values{"name": member.Name} })
	}
	withValues := edit(func() { w.Spec.Manifests, w.Spec.Values = configMaps("${name}"), v1alpha1.Values{} })
	recordTime("One change, with another value for each member", timeUntilHealthy(withValues), "60 s")

	// The operator and the agents apply every Work again within this time.
	idle := agents[0].Resync * 6 / 5
	requestsUntilQuiet(ctx, rig.StartAudit())
	audit, reports := rig.StartAudit(), reportVersions(ctx)
	time.Sleep(idle)
	writes := slices.DeleteFunc(audit.Requests(), func(request rig.Request) bool { return !request.Writes() })
	AddReportEntry("writes", fmt.Sprint(writes))
	recordCount(fmt.Sprintf("The operator's writes in the %.0f s after that", idle.Seconds()), float64(len(writes)), "0")
	recordCount("The agents' reports that changed in that time", float64(reportVersions(ctx).Difference(reports).Len()), "0")
}

func reportVersions(ctx context.Context) sets.Set[string] {
	var reports corev1.ConfigMapList
	Expect(cluster.List(ctx, &reports, client.MatchingFields{"metadata.name": join.ReportName})).To(Succeed())
	versions := sets.New[string]()
	for _, report := range reports.Items {
		versions.Insert(report.ResourceVersion)
	}
	return versions
}
