package sandbox

import (
	"bytes"
	"embed"
	"io/fs"
	"net/netip"
	"os"
	"strings"
	"text/template"

	"tenon.dev/tenon/internal/sandbox/node"
)

// The ranges stay clear of a tenant's defaults, 10.96.0.0/16 and 10.244.0.0/16.
const (
	nodeIP       = "10.200.0.1"
	podCIDR      = "10.201.0.0/16"
	serviceCIDR  = "10.202.0.0/16"
	apiServiceIP = "10.202.0.1"

	apiServiceName = "kubernetes.default.svc.cluster.local"
	apiServerURL   = "https://" + nodeIP + ":6443"
	// etcd's usual ports are left free for whatever the user runs inside.
	etcdClientURL = "http://127.0.0.1:12379"
	etcdPeerURL   = "http://127.0.0.1:12380"

	containerdSocket = "/run/containerd/containerd.sock"
	pauseImage       = "registry.k8s.io/pause:3.10"
)

//go:embed etc
var templates embed.FS

// settings are what the files of the etc folder may refer to.
type settings struct {
	Etc, CNIDir, NodeIP, PodCIDR, PauseImage, ContainerdSocket, Kubeconfig string
	// Masquerade hides the pods' addresses, for which there is no route beyond their cluster.
	Masquerade bool
}

// writeConfiguration renders every file of the etc folder into the sandbox's own.
func (s *Sandbox) writeConfiguration(h host) error {
	values := settings{
		Etc: s.etc(""), CNIDir: h.cniDir(), NodeIP: nodeIP, PodCIDR: podCIDR,
		PauseImage: pauseImage, ContainerdSocket: containerdSocket, Kubeconfig: s.daemonKubeconfig(),
	}
	return fs.WalkDir(templates, "etc", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(s.path(file), 0o755)
		}
		return render(file, values, s.path(file))
	})
}

func render(file string, values settings, target string) error {
	t, err := template.ParseFS(templates, file)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := t.Execute(&content, values); err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if bytes.HasPrefix(content.Bytes(), []byte("#!")) {
		mode = 0o755
	}
	return os.WriteFile(target, content.Bytes(), mode)
}

// daemonKubeconfig is written once the API server is ready. Its clients start on that
// cue, since one that started sooner would sleep out a backoff.
func (s *Sandbox) daemonKubeconfig() string { return s.etc("daemons.kubeconfig") }

func (s *Sandbox) nodeSpec(h host) node.Spec {
	return node.Spec{
		Hostname: s.hostname(),
		Cgroup:   s.hostname(),
		Address:  netip.MustParsePrefix(nodeIP + "/24"),
		Shared:   s.dir,
		Etc: map[string]string{
			"hosts":       "127.0.0.1 localhost\n" + nodeIP + " " + s.hostname() + "\n",
			"resolv.conf": "nameserver " + nodeIP + "\n",
		},
		Env: []string{"PATH=" + strings.Join(h.path, ":")},
		Daemons: []node.Daemon{
			s.etcd(),
			s.apiServer(),
			s.containerd(h),
			s.apiClient("kubelet", "--config="+s.etc("kubelet.yaml"), "--config-dir="+s.etc("kubelet.d"), "--node-ip="+nodeIP, "--housekeeping-interval=30s"),
			s.controllerManager(),
			s.apiClient("kube-scheduler", "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"),
			s.kubeProxy(),
			{Command: []string{s.bin("coredns"), "-conf=" + s.etc("Corefile")}, After: s.daemonKubeconfig()},
		},
	}
}

func (s *Sandbox) apiClient(program string, flags ...string) node.Daemon {
	return node.Daemon{
		Command: append([]string{s.bin(program), "--kubeconfig=" + s.daemonKubeconfig()}, flags...),
		After:   s.daemonKubeconfig(),
	}
}

func (s *Sandbox) containerd(h host) node.Daemon {
	return node.Daemon{Command: []string{h.program("containerd"), "--config=" + s.etc("containerd.toml")}}
}

func (s *Sandbox) etcd() node.Daemon {
	return node.Daemon{Command: []string{
		s.bin("etcd"),
		"--data-dir=/var/lib/etcd",
		"--listen-client-urls=" + etcdClientURL,
		"--advertise-client-urls=" + etcdClientURL,
		"--listen-peer-urls=" + etcdPeerURL,
		"--log-level=warn",
	}}
}

func (s *Sandbox) apiServer() node.Daemon {
	return node.Daemon{Command: []string{
		s.bin("kube-apiserver"),
		"--etcd-servers=" + etcdClientURL,
		"--bind-address=" + nodeIP,
		"--advertise-address=" + nodeIP,
		"--service-cluster-ip-range=" + serviceCIDR,
		"--authorization-mode=Node,RBAC",
		"--allow-privileged",
		"--client-ca-file=" + s.etc("ca.crt"),
		"--tls-cert-file=" + s.etc("server.crt"),
		"--tls-private-key-file=" + s.etc("server.key"),
		"--kubelet-certificate-authority=" + s.etc("ca.crt"),
		"--kubelet-client-certificate=" + s.etc("admin.crt"),
		"--kubelet-client-key=" + s.etc("admin.key"),
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=https://" + apiServiceName,
		"--service-account-key-file=" + s.etc("sa.key"),
		"--service-account-signing-key-file=" + s.etc("sa.key"),
		"--audit-policy-file=" + s.etc("audit-policy.yaml"),
		"--audit-log-path=" + s.auditLog(),
		// In megabytes. A reader counts from an offset, so the file must not rotate under it.
		"--audit-log-maxsize=100000",
	}}
}

func (s *Sandbox) controllerManager() node.Daemon {
	return s.apiClient("kube-controller-manager",
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
		"--root-ca-file="+s.etc("ca.crt"),
		"--service-account-private-key-file="+s.etc("sa.key"),
		// The default is a folder of the host, which it would create.
		"--flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins",
	)
}

func (s *Sandbox) kubeProxy() node.Daemon {
	return s.apiClient("kube-proxy",
		"--proxy-mode=iptables",
		"--iptables-min-sync-period=0s",
		"--cluster-cidr="+podCIDR,
		// Zero leaves these alone; the size of the conntrack table belongs to the host.
		"--conntrack-max-per-core=0",
		"--conntrack-tcp-timeout-established=0",
		"--conntrack-tcp-timeout-close-wait=0",
		"--oom-score-adj=0",
	)
}
