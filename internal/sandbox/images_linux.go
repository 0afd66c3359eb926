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

// WorkloadImage is available on every worker, for tests and experiments. It has busybox's commands, and runs /probe by default.
const WorkloadImage = "localhost/workload:sandbox"

const konnectivityImages = "registry.k8s.io/kas-network-proxy/"

// kubeProxyWrapper appends settings to kube-proxy's configuration file, because kube-proxy ignores flags when it has such a file.
// Zero tells kube-proxy not to change a setting. The size of the conntrack table is shared with the host.
const kubeProxyWrapper = `#!/bin/sh
set -e
cat /var/lib/kube-proxy/config.conf - >/config.conf <<END

conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
oomScoreAdj: 0
END
exec "$0.real" "$@" --config=/config.conf
`

// imageOf describes an image that has a program in the given folder. The sandbox's images use the upstream names and paths,
// so that the operator renders exactly the same pods as in production.
func imageOf(program, folder string) image.Spec {
	return image.Spec{Program: program, Entrypoint: filepath.Join(folder, filepath.Base(program)), Arch: runtime.GOARCH}
}

func (s *Sandbox) pause() image.Spec {
	pause := imageOf(s.bin("pause"), "/usr/local/bin")
	pause.User = "65535:65535"
	return pause
}

// controlPlaneImages returns the images for the management cluster's node, by name.
func (s *Sandbox) controlPlaneImages() map[string]image.Spec {
	images := map[string]image.Spec{
		pauseImage:                s.pause(),
		v1alpha1.DefaultKineImage: imageOf(s.bin("kine"), "/bin"),
		v1alpha1.DefaultEtcdImage: imageOf(s.bin("etcd"), "/usr/local/bin"),

		konnectivityImages + "proxy-server:" + binaries.KonnectivityVersion: imageOf(s.bin("proxy-server"), "/"),
	}
	for _, version := range s.releases() {
		for _, program := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
			spec := imageOf(s.release(version, program), "/usr/local/bin")
			// The upstream image has this file capability. Without it, a pod that can't start in production would start here.
			spec.NetBindService = program == "kube-apiserver"
			images["registry.k8s.io/"+program+":"+version] = spec
		}
	}
	return images
}

// workerImages returns the images for a worker, by name. They include kube-proxy of every available release,
// because a tenant may be upgraded after its workers have joined.
func (s *Sandbox) workerImages(h host) (map[string]image.Spec, error) {
	shell, err := busybox(h)
	if err != nil {
		return nil, err
	}
	coreDNS := imageOf(s.bin("coredns"), "/")
	coreDNS.User, coreDNS.NetBindService = "65532:65532", true
	workload := imageOf(s.bin("probe"), "/")
	workload.Tools = []image.Tool{shell}

	images := map[string]image.Spec{
		pauseImage:    s.pause(),
		WorkloadImage: workload,

		"registry.k8s.io/coredns/coredns:" + binaries.CoreDNSVersion:       coreDNS,
		konnectivityImages + "proxy-agent:" + binaries.KonnectivityVersion: imageOf(s.bin("proxy-agent"), "/"),
	}
	// The agent runs from the operator's image. A worker runs no control plane, so its copy of that image needs no other program.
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
		proxy := imageOf(s.release(version, "kube-proxy"), "/usr/local/bin")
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

// iptables returns the host's iptables, so that kube-proxy writes to the same tables as the CNI plugins.
// It is a single program whose behaviour depends on the name that it is run under.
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

// operatorImageName tags the image with a hash of the program, so the operator's pods roll exactly when the program changes.
// The hash covers the supervisor and the storage proxy too, because the program embeds their source.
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
