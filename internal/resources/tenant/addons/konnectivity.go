package addons

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/tenant/config"
)

const (
	resourceKonnectivity = "konnectivity"

	agentHealthPort     = 8093
	agentTokenDirectory = "/var/run/secrets/konnectivity"
)

// Konnectivity returns the handler that runs the konnectivity agents in the tenant, and grants them and the server their permissions.
// The server itself runs in the control plane's pods.
func Konnectivity(api *pipeline.Handle[API], endpoint *pipeline.Handle[config.Endpoint]) Handler {
	return optionalAddon(resourceKonnectivity, api, func(pass *pass) (desiredState, error) {
		daemonSet, deployment := konnectivityAgents()
		spec := pass.Owner.Spec.Addons.Konnectivity
		if spec == nil {
			// The namespace is left in place. Without konnectivity an aggregated API may be unreachable, which would make
			// the namespace's deletion hang. Konnectivity could then not be turned on again.
			return desiredState{absent: append(konnectivityRBAC(), daemonSet, deployment)}, nil
		}

		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: config.KonnectivityNamespace}}
		prerequisites := append(objects{namespace}, konnectivityRBAC()...)
		// The Service keeps its earlier port if the management cluster refuses a new one.
		served := *spec
		served.Server.Port = cmp.Or(endpoint.Value().KonnectivityPort, spec.Server.Port)
		template, err := agentTemplate(served, endpoint.Value().Direct)
		selector := &metav1.LabelSelector{MatchLabels: template.Labels}
		if spec.Agent.Mode == v1alpha1.AgentModeDeployment {
			replicas := ptr.Deref(spec.Agent.Replicas, 2)
			deployment.Spec = appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}
			return desiredState{present: append(prerequisites, deployment), absent: objects{daemonSet}}, err
		}
		template.Spec.TopologySpreadConstraints = nil
		daemonSet.Spec = appsv1.DaemonSetSpec{Selector: selector, Template: template, UpdateStrategy: agentUpdateStrategy(spec.Agent)}
		return desiredState{present: append(prerequisites, daemonSet), absent: objects{deployment}}, err
	}, endpoint)
}

// konnectivityAgents returns the two workloads that can run the agents, with only their names.
func konnectivityAgents() (*appsv1.DaemonSet, *appsv1.Deployment) {
	metadata := metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: config.KonnectivityAgent}
	return &appsv1.DaemonSet{ObjectMeta: metadata}, &appsv1.Deployment{ObjectMeta: metadata}
}

// agentUpdateStrategy starts a node's new agent before it stops the old one, so that a tenant with one node always has an agent.
// In the node's own network that can't work, because the two agents would need the same ports.
func agentUpdateStrategy(agent v1alpha1.KonnectivityAgentSpec) appsv1.DaemonSetUpdateStrategy {
	surge, unavailable := intstr.FromInt32(1), intstr.FromInt32(0)
	if agent.HostNetwork {
		surge, unavailable = unavailable, surge
	}
	return appsv1.DaemonSetUpdateStrategy{
		Type:          appsv1.RollingUpdateDaemonSetStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxSurge: &surge, MaxUnavailable: &unavailable},
	}
}

// konnectivityRBAC returns the agents' ServiceAccount, and the roles and bindings of the server and the agents.
// The server reviews the agents' tokens and maintains its Lease. The agents read the Leases, to count the servers.
func konnectivityRBAC() objects {
	const serverRole, agentRole = "tenon:konnectivity-server", "tenon:konnectivity-agent"
	server := rbacv1.Subject{Kind: rbacv1.UserKind, APIGroup: rbacv1.GroupName, Name: config.KonnectivityUser}
	agent := rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: metav1.NamespaceSystem, Name: config.KonnectivityAgent}
	serviceAccount := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: agent.Namespace, Name: agent.Name}}
	tokenReviews := objects{
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: serverRole}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"authentication.k8s.io"}, Resources: []string{"tokenreviews"}, Verbs: []string{"create"}},
		}},
		&rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: serverRole},
			RoleRef:    roleRef("ClusterRole", serverRole),
			Subjects:   []rbacv1.Subject{server},
		},
	}
	return slices.Concat(
		objects{serviceAccount},
		tokenReviews,
		leaseRBAC(serverRole, server, "get", "list", "create", "update", "delete"),
		leaseRBAC(agentRole, agent, "list", "watch"),
	)
}

// leaseRBAC returns a Role and a RoleBinding that allow a subject some verbs on the Leases of the konnectivity servers.
func leaseRBAC(roleName string, subject rbacv1.Subject, verbs ...string) objects {
	metadata := metav1.ObjectMeta{Namespace: config.KonnectivityNamespace, Name: roleName}
	rule := rbacv1.PolicyRule{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"}, Verbs: verbs}
	return objects{
		&rbacv1.Role{ObjectMeta: metadata, Rules: []rbacv1.PolicyRule{rule}},
		&rbacv1.RoleBinding{ObjectMeta: metadata, RoleRef: roleRef("Role", roleName), Subjects: []rbacv1.Subject{subject}},
	}
}

func agentTemplate(konnectivity v1alpha1.KonnectivitySpec, apiServer config.Address) (corev1.PodTemplateSpec, error) {
	podLabels := map[string]string{"k8s-app": config.KonnectivityAgent}
	container, err := agentContainer(konnectivity, apiServer)

	spec := pod.Restricted(podLabels)
	spec.Containers = []corev1.Container{container}
	spec.ServiceAccountName = config.KonnectivityAgent
	spec.AutomountServiceAccountToken = new(true)
	spec.PriorityClassName = "system-cluster-critical"
	spec.HostNetwork = konnectivity.Agent.HostNetwork
	// Use the node's resolver, which knows the server's name. The tenant's own DNS may not be running yet.
	spec.DNSPolicy = corev1.DNSDefault
	spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	spec.Tolerations = konnectivity.Agent.Tolerations
	if len(spec.Tolerations) == 0 {
		spec.Tolerations = []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}}
	}
	token := &corev1.ServiceAccountTokenProjection{Path: "token", Audience: config.KonnectivityUser, ExpirationSeconds: new(int64(600))}
	spec.Volumes = []corev1.Volume{{Name: "token", VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}}}
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: podLabels}, Spec: spec}, err
}

// agentContainer returns the agent, which finds the konnectivity server on another port of the API server's host.
func agentContainer(konnectivity v1alpha1.KonnectivitySpec, apiServer config.Address) (_ corev1.Container, err error) {
	agent := konnectivity.Agent
	container := pod.Container(config.KonnectivityAgent, config.KonnectivityImage("proxy-agent", agent.KonnectivityContainer))
	container.Command = []string{"/proxy-agent"}
	rules := pod.FlagRules{
		Field:    "spec.addons.konnectivity.agent.extraArgs",
		Reserved: []string{"service-account-token-path", "lease-namespace", "health-server-port"},
	}
	container.Args, err = rules.Merge([]string{
		"--proxy-server-host=" + apiServer.Host,
		"--proxy-server-port=" + strconv.Itoa(int(konnectivity.Server.Port)),
		"--ca-cert=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
		"--service-account-token-path=" + agentTokenDirectory + "/token",
		"--health-server-port=" + strconv.Itoa(agentHealthPort),
		"--count-server-leases=true",
		"--lease-namespace=" + config.KonnectivityNamespace,
		"--sync-interval-cap=3s",
	}, agent.ExtraArgs)
	// The agent connects to the API server directly. Through the Service "kubernetes", it would depend on kube-proxy or the like.
	container.Env = []corev1.EnvVar{
		{Name: "KUBERNETES_SERVICE_HOST", Value: apiServer.Host},
		{Name: "KUBERNETES_SERVICE_PORT", Value: strconv.Itoa(int(apiServer.Port))},
	}
	container.VolumeMounts = []corev1.VolumeMount{{Name: "token", MountPath: agentTokenDirectory, ReadOnly: true}}
	container.Resources = ptr.Deref(agent.Resources, pod.Requests("10m", "32Mi"))
	container.LivenessProbe = pod.Probe(corev1.URISchemeHTTP, agentHealthPort, "/healthz", 10, 30)
	return container, err
}
