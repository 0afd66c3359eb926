package sandbox

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/image"
	"tenon.dev/tenon/internal/sandbox/binaries"
)

// WorkloadImage is on every worker, for tests and trials. It has busybox's commands, and runs /probe unless told otherwise.
const WorkloadImage = "localhost/workload:sandbox"

const konnectivityImages = "registry.k8s.io/kas-network-proxy/"

// kubeProxyWrapper adds to the configuration, as kube-proxy ignores flags once it has one.
// Zero leaves each setting alone: the size of the conntrack table belongs to the host.
const kubeProxyWrapper = `#!/bin/sh
set -e
cat /var/lib/kube-proxy/config.conf - >/config.conf <<END

conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
oomScoreAdj: 0
END
exec "$0.real" "$@" --config=/config.conf
`

// Images go by the upstream names and keep the upstream paths, so that the operator's
// output is exactly what it is in production.
func around(program, folder string) image.Spec {
	return image.Spec{Program: program, Entrypoint: filepath.Join(folder, filepath.Base(program)), Arch: runtime.GOARCH}
}

func (s *Sandbox) pause() image.Spec {
	pause := around(s.bin("pause"), "/usr/local/bin")
	pause.User = "65535:65535"
	return pause
}

// controlPlaneImages are those of the management cluster's node.
func (s *Sandbox) controlPlaneImages() map[string]image.Spec {
	images := map[string]image.Spec{
		pauseImage:                s.pause(),
		v1alpha1.DefaultKineImage: around(s.bin("kine"), "/bin"),
		v1alpha1.DefaultEtcdImage: around(s.bin("etcd"), "/usr/local/bin"),

		konnectivityImages + "proxy-server:" + binaries.KonnectivityVersion: around(s.bin("proxy-server"), "/"),
	}
	for _, version := range s.releases() {
		for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			spec := around(s.release(version, program), "/usr/local/bin")
			// Without upstream's capability, a pod that can't start in production would start here.
			spec.NetBindService = program == "kube-apiserver"
			images["registry.k8s.io/"+program+":"+version] = spec
		}
	}
	return images
}

// workerImages has a kube-proxy of every release, as a tenant may be upgraded under its nodes.
func (s *Sandbox) workerImages(h host) (map[string]image.Spec, error) {
	shell, err := busybox(h)
	if err != nil {
		return nil, err
	}
	coreDNS := around(s.bin("coredns"), "/")
	coreDNS.User, coreDNS.NetBindService = "65532:65532", true
	workload := around(s.bin("probe"), "/")
	workload.Tools = []image.Tool{shell}

	images := map[string]image.Spec{
		pauseImage:    s.pause(),
		WorkloadImage: workload,

		"registry.k8s.io/coredns/coredns:" + binaries.CoreDNSVersion:       coreDNS,
		konnectivityImages + "proxy-agent:" + binaries.KonnectivityVersion: around(s.bin("proxy-agent"), "/"),
	}
	// An agent has the operator's image.
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	agent, err := operatorImageName(self)
	if err != nil {
		return nil, err
	}
	images[agent] = image.Operator(self, runtime.GOARCH)
	for _, version := range s.releases() {
		proxy := around(s.release(version, "kube-proxy"), "/usr/local/bin")
		proxy.Tools, proxy.Wrapper = []image.Tool{iptables(h), shell}, kubeProxyWrapper
		images["registry.k8s.io/kube-proxy:"+version] = proxy
	}
	return images, nil
}

func busybox(h host) (image.Tool, error) {
	program := h.program("busybox")
	commands, err := exec.Command(program, "--list").Output()
	if err != nil {
		return image.Tool{}, fmt.Errorf("listing the commands of busybox: %w", err)
	}
	return image.Tool{Program: program, Aliases: strings.Fields(string(commands))}, nil
}

// iptables is the host's, so that kube-proxy writes to the same tables as the CNI plugins. It is one program under many names.
func iptables(h host) image.Tool {
	tool := image.Tool{
		Program: h.program("iptables"),
		Aliases: []string{"iptables-save", "iptables-restore", "ip6tables", "ip6tables-save", "ip6tables-restore"},
	}
	for _, pattern := range []string{"/usr/lib*/xtables/*.so", "/usr/lib/*/xtables/*.so"} {
		plugins, _ := filepath.Glob(pattern) // Only a malformed pattern fails.
		tool.Plugins = append(tool.Plugins, plugins...)
	}
	return tool
}

// operatorImageName is tagged by content, so that the operator rolls when, and only
// when, the program is a new one.
func operatorImageName(program string) (string, error) {
	file, err := os.Open(program)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()

	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", fmt.Errorf("reading %s: %w", program, err)
	}
	return fmt.Sprintf("localhost/tenon:%x", hash.Sum(nil)[:6]), nil
}
