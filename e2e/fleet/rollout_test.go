//go:build e2e

package fleet_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/testing/rig"
)

// web returns a Deployment that runs a command, in the namespace that each member names in its values.
func web(command string) runtime.RawExtension {
	return manifest(`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: "${home}", name: web, labels: {rollout: %q}},
		spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {terminationGracePeriodSeconds: 1,
		containers: [{name: main, image: %q, command: %s}]}}}}`, namespace, rig.WorkloadImage, command)
}

func rolloutSpecs() {
	It("stops a version whose pods crash at two of ten members, and heals them with the old version", func(ctx context.Context) {
		const good, crashing = `[sleep, "86400"]`, `["false"]`
		bootstrap := newBootstrap(ctx, v1alpha1.JoinTokenSpec{MaxUses: 10})
		for range 10 {
			a := edge.agent(ctx).SetBootstrap(ctx, bootstrap).Start()
			m := a.WaitForMember(ctx, hub, namespace)
			hub.Edit(ctx, m, func() { m.Spec.Values = v1alpha1.Values{"home": a.Namespace} })
		}
		w := workOf("web", web(good))
		w.Spec.Values = v1alpha1.Values{}
		healthyMembers := func() int32 { return ready(ctx, w).Status.Healthy }
		create(ctx, hub, w)
		Eventually(ctx, healthyMembers).Should(BeEquivalentTo(10))
		goodVersion := w.Status.Version
		reached := func() (count int) {
			var deployments appsv1.DeploymentList
			Expect(edge.List(ctx, &deployments, client.MatchingLabels{"rollout": namespace})).To(Succeed())
			for _, deployment := range deployments.Items {
				if deployment.Spec.Template.Spec.Containers[0].Command[0] == "false" {
					count++
				}
			}
			return count
		}

		By("planning the change")
		changed := workOf("web", web(crashing))
		changed.APIVersion, changed.Kind = v1alpha1.GroupVersion.String(), "Work"
		changed.Spec.Values, changed.Spec.Rollout = v1alpha1.Values{}, &v1alpha1.WorkRollout{BatchSize: 2}
		Expect(rig.Run(ctx, string(rig.Must(yaml.Marshal(changed))), "tenon", "plan", "-f", "-")).To(And(
			ContainSubstring(`+        - "false"`),
			MatchRegexp(`(?m)^\S+ +5 +changes Deployment agent-\w+/web$`),
		))

		hub.Edit(ctx, w, func() { w.Spec = changed.Spec })
		Eventually(ctx, reached).Should(Equal(2))
		// A batch needs ten healthy seconds. By now its pods have also been started a second time.
		Consistently(ctx, reached).WithTimeout(20 * time.Second).WithPolling(time.Second).Should(Equal(2))
		first := members(ctx)[0]
		failing := fmt.Sprintf("Deployment %s/web", first.Spec.Values["home"])
		Eventually(ctx, rig.Run).WithArguments("", "tenon", "status", "work/web", "-n", namespace).Should(And(
			ContainSubstring("Members with the current version: 2 of 10. Healthy with it: 0."),
			ContainSubstring("%s is not healthy on member %s", failing, first.Name),
			MatchRegexp(`(?m)^%s +\w+ +Unhealthy +%s `, first.Name, failing),
			MatchRegexp(`(?m)^\S+ +%s +Healthy +- +waiting for its batch$`, goodVersion),
		))

		By("putting the old version back")
		hub.Edit(ctx, w, func() { w.Spec.Manifests = []runtime.RawExtension{web(good)} })
		Eventually(ctx, reached).Should(BeZero())
		Eventually(ctx, func() int32 {
			Expect(hub.Read(ctx, w)).To(Succeed())
			return w.Status.Healthy
		}).Should(BeEquivalentTo(10))
		Expect(w.Status.Version).To(Equal(goodVersion))

		hub.Remove(ctx, w)
		hub.WaitForGone(ctx, w)
		Eventually(ctx, func() []corev1.Pod { return edge.Pods(ctx, "", client.MatchingLabels{"app": "web"}) }).Should(BeEmpty())
	})
}
