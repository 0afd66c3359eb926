package controllers_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"tenon.dev/tenon/internal/supervisor"
)

var _ = Describe("Konnectivity", func() {
	const gateName = "konnectivity-gate"

	It("has a gate between the API server and its server, which can't make the pod unready", func(ctx context.Context) {
		o := newWorld(ctx).tenant(ctx, "demo", replicas(0), set("addons.konnectivity.server.securityContext", "{runAsUser: 400}"))
		s := view{ctx, o.resting(reconciled).settles(ctx)}
		gate, server := s.container(gateName), s.container(konnectivityServer)
		config, err := supervisor.ParseGateArgs(gate.Args)
		Expect(err).NotTo(HaveOccurred())

		Expect(mountedFile("egress-selector.yaml")(s)).To(ContainSubstring("udsName: " + config.Socket + "\n"))
		Expect(server.Args).To(ContainElements(
			"--uds-name="+config.ServerSocket, "--kubeconfig="+config.Kubeconfig, "--lease-namespace="+config.LeaseNamespace))
		Expect(gate.VolumeMounts).To(Equal(server.VolumeMounts))
		Expect(gate.SecurityContext).To(Equal(server.SecurityContext))
		Expect(gate.Resources.Limits).To(BeEmpty())
		Expect(gate).To(And(HaveField("StartupProbe", BeNil()), HaveField("ReadinessProbe", BeNil()), HaveField("LivenessProbe", BeNil())))

		By("waiting longer for agents behind a slow load balancer")
		for delay, patience := range map[string]time.Duration{"5s": 20 * time.Second, "1m": time.Minute, "10m": 130 * time.Second} {
			o.editTenant(ctx, set(inDeployment+"shutdownDelay", delay))
			o.settles(ctx)
			Expect(supervisor.ParseGateArgs(s.container(gateName).Args)).To(HaveField("Patience", patience), delay)
		}
	})

	It("keeps its agents connected through edits of the agents and of the Service", func(ctx context.Context) {
		o := newWorld(ctx).runPods().tenant(ctx, "demo", replicas(1), set("addons.konnectivity", "{}"))
		surge := func() int {
			agents := fetch[appsv1.DaemonSet](ctx, o.settles(ctx).admin(ctx), system, "konnectivity-agent")
			return agents.Spec.UpdateStrategy.RollingUpdate.MaxSurge.IntValue()
		}
		By("starting a node's new agent before it stops the old one, unless both need the node's ports")
		Expect(surge()).To(Equal(1))
		o.editTenant(ctx, set("addons.konnectivity.agent.hostNetwork", "true"))
		Expect(surge()).To(BeZero())
		o.editTenant(ctx, set("addons.konnectivity.agent.hostNetwork", "false"))
		Expect(surge()).To(Equal(1))

		By("keeping the port that the Service has, while a new one is refused")
		o.editTenant(ctx, func(t tenant) {
			set("controlPlane.service.serviceType", "NodePort")(t)
			set("networkProfile", "{address: 192.0.2.9, port: 30005}")(t)
			set("addons.konnectivity.server.port", "8133")(t)
		})
		o.goesOnStalled(ctx, "NodePortInvalid")
		agents := fetch[appsv1.DaemonSet](ctx, o.admin(ctx), system, "konnectivity-agent")
		Expect(agents.Spec.Template.Spec.Containers[0].Args).To(ContainElement("--proxy-server-port=8132"))
	})
})
