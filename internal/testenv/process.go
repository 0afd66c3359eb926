package testenv

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// hastyEtcd spares a lone member its wait for the disk and for an election.
var hastyEtcd = []string{"ETCD_UNSAFE_NO_FSYNC=true", "ETCD_HEARTBEAT_INTERVAL=10", "ETCD_ELECTION_TIMEOUT=100"}

type process struct {
	command *exec.Cmd
	exited  chan struct{}
}

// start returns once the program answers at the URL ready.
func start(ctx context.Context, path string, args, env []string, ready string) *process {
	GinkgoHelper()
	log := Must(os.Create(filepath.Join(GinkgoT().TempDir(), "log")))
	defer log.Close()
	p := &process{exec.Command(path, args...), make(chan struct{})}
	p.command.Env, p.command.Stdout, p.command.Stderr = append([]string{}, env...), log, log
	Expect(p.command.Start()).To(Succeed())
	go func() {
		_ = p.command.Wait() // It is only ever killed.
		close(p.exited)
	}()
	DeferCleanup(p.stop)

	output := func() string { return string(Must(os.ReadFile(log.Name()))) }
	Eventually(ctx, func() error {
		select {
		case <-p.exited:
			return StopTrying(filepath.Base(path) + " has exited:\n" + output())
		default:
			return probe(ready)
		}
	}).WithTimeout(patience).WithPolling(20*time.Millisecond).Should(Succeed(), output)
	return p
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) stop() {
	_ = p.command.Process.Kill() // It fails only for one that has already exited.
	<-p.exited
}

// prober, like a kubelet, verifies no certificate.
var prober = &http.Client{
	Timeout:   5 * time.Second,
	Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}},
}

func probe(url string) error {
	answer, err := prober.Get(url)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%s says %s", url, answer.Status)
	}
	return nil
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(count int) (ports []string) {
	GinkgoHelper()
	for range count {
		listener := Must(net.Listen("tcp", loopback("0")))
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func loopback(port string) string { return net.JoinHostPort("127.0.0.1", port) }

// writeFile replaces a file in one step, as a kubelet does, and returns its path.
func writeFile(folder, name string, content []byte) string {
	GinkgoHelper()
	path := filepath.Join(folder, name)
	Expect(os.MkdirAll(filepath.Dir(path), 0o700)).To(Succeed())
	Expect(os.WriteFile(path+".new", content, 0o600)).To(Succeed())
	Expect(os.Rename(path+".new", path)).To(Succeed())
	return path
}
