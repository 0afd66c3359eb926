package controlplane

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pki"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/resources/schema"
)

const (
	apiServerName         = "kube-apiserver"
	controllerManagerName = "kube-controller-manager"
	schedulerName         = "kube-scheduler"

	controllerManagerPort = 10257
	schedulerPort         = 10259
)

// component is a container, and the keys that it reads.
type component struct {
	corev1.Container
	files *pod.Files
}

func newComponent(name string, tenant tenant) component {
	c := component{pod.Container(name, "registry.k8s.io/"+name+":"+tenant.Spec.Kubernetes.Tag()), pod.NewFiles(name+"-keys", "/etc/kubernetes/pki")}
	c.Command = []string{name}
	c.VolumeMounts = []corev1.VolumeMount{c.files.Mount()}
	return c
}

// file mounts a key of a Secret under its own name.
func (c component) file(from secret, key string) string { return c.files.Add(from.Value(), key, key) }

func (in Inputs) trusted(c component) string {
	return c.files.Add(in.CA.Value().Secret, pki.KeyBundle, "bundle.crt")
}

// requestHeaderFlags say who may speak for a user.
func (in Inputs) requestHeaderFlags(c component) []string {
	return []string{
		"--requestheader-client-ca-file=" + c.files.Add(in.FrontProxyCA.Value().Secret, pki.KeyBundle, "front-proxy-bundle.crt"),
		"--requestheader-allowed-names=front-proxy-client",
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}
}

func (in Inputs) apiServer(tenant tenant) component {
	c, config, login := newComponent(apiServerName, tenant), in.Config.Value(), in.Login.Value()
	c.Args = append([]string{
		"--secure-port=" + strconv.Itoa(resources.APIServerPort),
		"--advertise-address=" + in.Endpoint.Value().ClusterIP,
		"--service-cluster-ip-range=" + config.ServiceCIDR,
		"--allow-privileged=true",
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--enable-bootstrap-token-auth=true",
		"--profiling=false",

		"--etcd-servers=" + strings.Join(login.Servers, ","),
		"--etcd-prefix=" + login.Prefix,
		"--etcd-cafile=" + c.files.Add(login.Secret, schema.KeyCA, "datastore-ca.crt"),
		"--etcd-certfile=" + c.files.Add(login.Secret, pki.TLSFiles.Certificate, "datastore.crt"),
		"--etcd-keyfile=" + c.files.Add(login.Secret, pki.TLSFiles.Key, "datastore.key"),
		// A confined login can't compact.
		"--etcd-compaction-interval=0",
		"--encryption-provider-config=" + c.file(in.EncryptionKey, resources.KeyEncryption),

		"--client-ca-file=" + in.trusted(c),
		"--tls-cert-file=" + c.file(in.Serving, resources.APIServerFiles.Certificate),
		"--tls-private-key-file=" + c.file(in.Serving, resources.APIServerFiles.Key),
		"--kubelet-client-certificate=" + c.file(in.KubeletClient, resources.KubeletClientFiles.Certificate),
		"--kubelet-client-key=" + c.file(in.KubeletClient, resources.KubeletClientFiles.Key),
		"--kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname",
		"--proxy-client-cert-file=" + c.file(in.FrontProxyClient, resources.FrontProxyClientFiles.Certificate),
		"--proxy-client-key-file=" + c.file(in.FrontProxyClient, resources.FrontProxyClientFiles.Key),
		"--service-account-issuer=https://kubernetes.default.svc." + config.ClusterDomain,
		"--service-account-key-file=" + c.file(in.ServiceAccountKey, resources.KeyVerifying),
		"--service-account-signing-key-file=" + c.file(in.ServiceAccountKey, resources.KeySigning),

		// Replicas share one address, which a stopping one would erase from the Service "kubernetes".
		"--endpoint-reconciler-type=none",
		// A stopping server goes on serving until no proxy sends it new connections, and then sheds the rest politely.
		"--shutdown-delay-duration=5s",
		"--shutdown-watch-termination-grace-period=2s",
		"--shutdown-send-retry-after=true",
		"--goaway-chance=0.001",
	}, in.requestHeaderFlags(c)...)

	c.Ports = []corev1.ContainerPort{pod.Port(resources.APIServerPortName, resources.APIServerPort)}
	c.Resources = ptr.Deref(tenant.Spec.ControlPlane.Deployment.Resources.APIServer, pod.Requests("50m", "256Mi"))
	// The upstream program has this file capability, and can't be run without it.
	c.SecurityContext.Capabilities.Add = []corev1.Capability{"NET_BIND_SERVICE"}
	// The kubelet starts the next container only after this. Started at once, the other two would find
	// no API, and sleep out a leader-election retry of up to 4.4 s.
	c.Lifecycle = &corev1.Lifecycle{PostStart: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 3}}}
	// Restarting an API server does nothing for a datastore that is down.
	const alive = "/livez?exclude=etcd"
	c.StartupProbe = pod.Probe(corev1.URISchemeHTTPS, resources.APIServerPort, alive, 1, 300)
	c.LivenessProbe = pod.Probe(corev1.URISchemeHTTPS, resources.APIServerPort, alive, 10, 8)
	c.ReadinessProbe = pod.Probe(corev1.URISchemeHTTPS, resources.APIServerPort, "/readyz", 1, 3)
	return c
}

func (in Inputs) controllerManager(tenant tenant) component {
	c, config, ca := newComponent(controllerManagerName, tenant), in.Config.Value(), in.CA.Value().Secret
	in.asClient(&c, c.file(in.ControllerManager, resources.KeyControllerManager), controllerManagerPort)
	c.Args = append(c.Args,
		"--controllers=*,bootstrapsigner,tokencleaner",
		"--use-service-account-credentials=true",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
		"--cluster-name="+config.ClusterName,
		"--allocate-node-cidrs=true",
		"--cluster-cidr="+config.PodCIDR,
		"--service-cluster-ip-range="+config.ServiceCIDR,
		"--root-ca-file="+in.trusted(c),
		"--cluster-signing-cert-file="+c.files.Add(ca, pki.CAFiles.Certificate, "ca.crt"),
		"--cluster-signing-key-file="+c.files.Add(ca, pki.CAFiles.Key, "ca.key"),
		"--service-account-private-key-file="+c.file(in.ServiceAccountKey, resources.KeySigning),
	)
	c.Resources = ptr.Deref(tenant.Spec.ControlPlane.Deployment.Resources.ControllerManager, pod.Requests("20m", "64Mi"))
	return c
}

func (in Inputs) scheduler(tenant tenant) component {
	c := newComponent(schedulerName, tenant)
	in.asClient(&c, c.file(in.Scheduler, resources.KeyScheduler), schedulerPort)
	c.Resources = ptr.Deref(tenant.Spec.ControlPlane.Deployment.Resources.Scheduler, pod.Requests("10m", "32Mi"))
	return c
}

// asClient sets what the API server's two clients share. Neither has a startup or readiness probe, which would gate the pod.
func (in Inputs) asClient(c *component, kubeconfig string, port int32) {
	c.Args = append([]string{
		"--kubeconfig=" + kubeconfig,
		"--leader-elect=true",
		"--profiling=false",
		"--authentication-kubeconfig=" + kubeconfig,
		"--authorization-kubeconfig=" + kubeconfig,
		// The lookup would end the process while the API server is still starting.
		"--authentication-skip-lookup=true",
		"--client-ca-file=" + in.trusted(*c),
	}, in.requestHeaderFlags(*c)...)
	c.LivenessProbe = pod.Probe(corev1.URISchemeHTTPS, port, "/healthz", 10, 8)
	c.LivenessProbe.InitialDelaySeconds = 10
}
