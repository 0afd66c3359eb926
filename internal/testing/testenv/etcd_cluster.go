package testenv

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"tenon.dev/tenon/internal/kubeadm"
)

// StartEtcdMembers runs an etcd cluster of three members with these further flags, and without authentication.
// Each result has only its Endpoint and its CA, and a Client that is connected to that member.
func StartEtcdMembers(ctx context.Context, flags ...string) []*Etcd {
	GinkgoHelper()
	ca := NewAuthority("etcd")
	profile := kubeadm.Server(kubeadm.DefaultValidity, "etcd")
	profile.AltNames.IPs = []net.IP{net.IPv4(127, 0, 0, 1)}
	serving := ca.Issue(profile)

	members, peers, initialCluster := make([]*Etcd, 3), make([]string, 3), make([]string, 3)
	for i := range members {
		members[i], peers[i] = &Etcd{Endpoint: LoopbackAddress(), CA: ca}, "http://"+LoopbackAddress()
		initialCluster[i] = fmt.Sprint(i, "=", peers[i])
	}
	for i, member := range members {
		folder := GinkgoT().TempDir()
		command := exec.Command(program(ctx, "etcd"), append([]string{
			fmt.Sprint("--name=", i),
			"--data-dir=" + filepath.Join(folder, "data"),
			"--listen-client-urls=https://" + member.Endpoint,
			"--advertise-client-urls=https://" + member.Endpoint,
			"--listen-client-http-urls=http://" + LoopbackAddress(),
			"--listen-peer-urls=" + peers[i],
			"--initial-advertise-peer-urls=" + peers[i],
			"--initial-cluster=" + strings.Join(initialCluster, ","),
			"--enable-grpc-gateway=false",
			"--cert-file=" + writeFile(folder, "tls.crt", serving.Certificate),
			"--key-file=" + writeFile(folder, "tls.key", serving.Key),
			"--unsafe-no-fsync",
			// An election would fail writes, so a busy machine must not cause one.
			"--election-timeout=3000",
		}, flags...)...)
		// No member is ready until a second one runs.
		DeferCleanup(launch(ctx, command, folder, func() error { return accepts(member.Endpoint) }).stop)
		member.Client = member.Connect(member.Login("root"))
	}
	for _, member := range members {
		Eventually(ctx, func() error {
			_, err := member.Get(ctx, "ready")
			return err
		}).WithTimeout(startTimeout).Should(Succeed())
	}
	return members
}

// StartService plays a Service with several pods. It passes each connection to the address that choose returns.
func StartService(choose func() string) (address string) {
	GinkgoHelper()
	listener := Must(net.Listen("tcp", LoopbackAddress()))
	DeferCleanup(listener.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go pipe(client, choose())
		}
	}()
	return listener.Addr().String()
}

// pipe copies between a client and a server until either of them hangs up.
func pipe(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var directions sync.WaitGroup
	for to, from := range map[net.Conn]net.Conn{client: server, server: client} {
		directions.Go(func() {
			_, _ = io.Copy(to, from) // The client sees any failure as a closed connection.
			_ = to.Close()
		})
	}
	directions.Wait()
}
