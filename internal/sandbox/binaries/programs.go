package binaries

import (
	"context"
	"io"
	"path/filepath"
)

const (
	etcdVersion    = "v3.6.17"
	coreDNSVersion = "v1.14.6"
)

// Etcd returns the path of an etcd server.
func Etcd(ctx context.Context, progress io.Writer) (path string, err error) {
	return program(ctx, "etcd", etcdVersion, progress, build{
		require:  "go.etcd.io/etcd/server/v3@" + etcdVersion,
		packages: []string{"go.etcd.io/etcd/server/v3"},
	})
}

// CoreDNS returns the path of a CoreDNS with the plugins of kubeadm's Corefile.
// The others bring in three cloud SDKs, and minutes of compiling.
func CoreDNS(ctx context.Context, progress io.Writer) (path string, err error) {
	return program(ctx, "coredns", coreDNSVersion, progress, build{
		require: "github.com/coredns/coredns@" + coreDNSVersion,
		main: `package main

import (
	"github.com/coredns/coredns/coremain"
	_ "github.com/coredns/coredns/plugin/cache"
	_ "github.com/coredns/coredns/plugin/errors"
	_ "github.com/coredns/coredns/plugin/forward"
	_ "github.com/coredns/coredns/plugin/health"
	_ "github.com/coredns/coredns/plugin/kubernetes"
	_ "github.com/coredns/coredns/plugin/loadbalance"
	_ "github.com/coredns/coredns/plugin/loop"
	_ "github.com/coredns/coredns/plugin/metrics"
	_ "github.com/coredns/coredns/plugin/ready"
	_ "github.com/coredns/coredns/plugin/reload"
)

func main() { coremain.Run() }
`,
	})
}

// Pause returns the path of the program that holds a pod's namespaces open. Like
// upstream's it leaves no zombies, which Linux sees to for a parent that ignores SIGCHLD.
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

func program(ctx context.Context, name, version string, progress io.Writer, b build) (string, error) {
	dir, err := cached(ctx, name+"-"+version, progress, func(out, scratch string) error {
		report(progress, "Building %s %s from source (once)", name, version)
		return b.run(ctx, filepath.Join(out, name), scratch)
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, name), nil
}
