package binaries

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"path/filepath"
)

// The releases that are built.
const (
	etcdVersion         = "v3.6.17"
	kineVersion         = "v0.17.6"
	CoreDNSVersion      = "v1.14.6"
	KonnectivityVersion = "v0.36.0"
)

// Etcd returns the path of an etcd server.
func Etcd(ctx context.Context, progress io.Writer) (path string, err error) {
	return program(ctx, "etcd", etcdVersion, progress, build{
		require:  "go.etcd.io/etcd/server/v3@" + etcdVersion,
		packages: []string{"go.etcd.io/etcd/server/v3"},
	})
}

// CoreDNS returns the path of a CoreDNS server. It has the plugins of kubeadm's Corefile, and the hosts, log and template plugins.
// The remaining plugins are left out, because they need three cloud SDKs and take minutes to compile.
func CoreDNS(ctx context.Context, progress io.Writer) (path string, err error) {
	return program(ctx, "coredns", CoreDNSVersion, progress, build{
		require: "github.com/coredns/coredns@" + CoreDNSVersion,
		main: `package main

import (
	"github.com/coredns/coredns/coremain"
	_ "github.com/coredns/coredns/plugin/cache"
	_ "github.com/coredns/coredns/plugin/errors"
	_ "github.com/coredns/coredns/plugin/forward"
	_ "github.com/coredns/coredns/plugin/health"
	_ "github.com/coredns/coredns/plugin/hosts"
	_ "github.com/coredns/coredns/plugin/kubernetes"
	_ "github.com/coredns/coredns/plugin/loadbalance"
	_ "github.com/coredns/coredns/plugin/log"
	_ "github.com/coredns/coredns/plugin/loop"
	_ "github.com/coredns/coredns/plugin/metrics"
	_ "github.com/coredns/coredns/plugin/ready"
	_ "github.com/coredns/coredns/plugin/reload"
	_ "github.com/coredns/coredns/plugin/template"
)

func main() { coremain.Run() }
`,
	})
}

// Kine returns the path of kine, which lets an API server use a SQL database in place of etcd.
func Kine(ctx context.Context, progress io.Writer) (path string, err error) {
	const module = "github.com/k3s-io/kine"
	return program(ctx, "kine", kineVersion, progress, build{require: module + "@" + kineVersion, packages: []string{module}})
}

// KonnectivityServer returns the path of proxy-server.
func KonnectivityServer(ctx context.Context, progress io.Writer) (path string, err error) {
	return konnectivity(ctx, "server", progress)
}

// KonnectivityAgent returns the path of proxy-agent.
func KonnectivityAgent(ctx context.Context, progress io.Writer) (path string, err error) {
	return konnectivity(ctx, "agent", progress)
}

func konnectivity(ctx context.Context, part string, progress io.Writer) (string, error) {
	const module, client = "sigs.k8s.io/apiserver-network-proxy", "sigs.k8s.io/apiserver-network-proxy/konnectivity-client"
	return program(ctx, "proxy-"+part, KonnectivityVersion, progress, build{
		require: module + "@" + KonnectivityVersion,
		// The module's go.mod requires an older client, which its own repository replaces with the current one.
		replace:         []string{client + "=" + client + "@" + KonnectivityVersion},
		packages:        []string{module + "/cmd/" + part},
		reuseOwnModules: true,
	})
}

// Pause returns the path of the program that keeps a pod's namespaces open. Like the upstream program, it leaves no zombie
// processes: it ignores SIGCHLD, which makes Linux reap its children.
func Pause(ctx context.Context, progress io.Writer) (path string, err error) {
	return program(ctx, "pause", "v1", progress, build{
		main: `package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	signal.Ignore(syscall.SIGCHLD)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	<-stop
}
`,
	})
}

//go:embed probe/main.go
var probeSource string

// Probe returns the path of a program that calls the Kubernetes API from a pod, over and over.
func Probe(ctx context.Context, progress io.Writer) (path string, err error) {
	return program(ctx, "probe", "v1", progress, build{main: probeSource})
}

func program(ctx context.Context, name, version string, progress io.Writer, b build) (string, error) {
	entry := name + "-" + version
	if b.main != "" {
		// The version doesn't change with Tenon's own source, so the cache entry's name includes a hash of that source.
		entry += fmt.Sprintf("-%.4x", sha256.Sum256([]byte(b.main)))
	}
	dir, err := cached(ctx, entry, progress, func(out, scratch string) error {
		report(progress, "Building %s %s from source (once)", name, version)
		return b.run(ctx, filepath.Join(out, name), scratch)
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, name), nil
}
