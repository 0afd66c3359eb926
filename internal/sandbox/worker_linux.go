package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"

	"tenon.dev/tenon/internal/sandbox/node"
)

// A Worker is a node for a tenant. It is started from inside the sandbox, and so ends with it.
type Worker struct {
	Name    string
	address netip.Addr
	node    machine
}

// The workers' addresses follow the management node's, to the end of its /24.
const maxWorkers = 253

func (s *Sandbox) worker(number int) Worker {
	name := fmt.Sprintf("worker-%d", number)
	address := netip.MustParseAddr(nodeIP).As4()
	address[3] += byte(number)
	return Worker{name, netip.AddrFrom4(address), machine{node.Node{Dir: s.path("workers", name)}, name}}
}

// workers includes those that have left.
func (s *Sandbox) workers() (workers []Worker) {
	for number := 1; number <= maxWorkers; number++ {
		w := s.worker(number)
		if _, err := os.Stat(w.node.Dir); err == nil {
			workers = append(workers, w)
		}
	}
	return workers
}

// newWorker claims a name by making its folder. None is used twice, as a tenant may still have a Node of that name.
func (s *Sandbox) newWorker() (Worker, error) {
	if err := os.MkdirAll(s.path("workers"), 0o755); err != nil {
		return Worker{}, err
	}
	for number := 1; number <= maxWorkers; number++ {
		w := s.worker(number)
		if err := os.Mkdir(w.node.Dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return w, err
		}
	}
	return Worker{}, fmt.Errorf("sandbox %q has used all of its %d workers' addresses: take it down, and up again", s.name, maxWorkers)
}

// Worker finds a running one by the name of its Node.
func (s *Sandbox) Worker(name string) (Worker, error) {
	var running []string
	for _, w := range s.workers() {
		if !w.node.Running() {
			continue
		}
		if w.Name == name {
			return w, nil
		}
		running = append(running, w.Name)
	}
	if len(running) == 0 {
		return Worker{}, fmt.Errorf("sandbox %q has no worker: start one with `tenon sandbox join TENANT`", s.name)
	}
	return Worker{}, fmt.Errorf("sandbox %q has no worker %q, only %s", s.name, name, strings.Join(running, ", "))
}

func (s *Sandbox) startWorker(h host, w Worker, version string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	path := slices.Concat([]string{s.etc("worker/bin"), s.release(version, "")}, h.path)
	err = w.node.Start(node.Spec{
		Hostname: w.Name,
		Cgroup:   s.hostname() + "." + w.Name,
		Address:  netip.PrefixFrom(w.address, 24),
		Gateway:  netip.MustParseAddr(nodeIP),
		Shared:   s.dir,
		// kube-proxy's pod mounts /lib/modules, which containerd would create on a host that has none.
		Blank: []string{"/etc/kubernetes", s.etc("cni"), "/lib/modules"},
		Etc: map[string]string{
			"hosts":         fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", w.address, w.Name),
			"resolv.conf":   "nameserver " + nodeIP + "\n",
			"nsswitch.conf": "hosts: files dns\n",
		},
		Env: []string{"PATH=" + strings.Join(path, ":")},
		Daemons: []node.Daemon{
			s.containerd(h),
			{Command: []string{s.etc("worker/kubelet")}, After: "/run/kubelet.wanted"},
		},
	}, self, "sandbox", InitCommand)
	if err != nil {
		return err
	}
	return w.node.Plug(h.program("ip"), w.Name)
}

// Exec runs a command on the worker as root, with this process's standard streams. It returns an ExitError if the command fails.
func (w Worker) Exec(command []string) error {
	return attend(onNode(context.Background(), command), w.node.Login)
}

// run shows a command's output only if it fails.
func (w Worker) run(ctx context.Context, command ...string) error {
	var output bytes.Buffer
	cmd := onNode(ctx, command)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := w.node.Login(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return fmt.Errorf("running %s on %s: %w\n%s", command[0], w.Name, err, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

// onNode leaves it to env to find the program, on the node's PATH rather than ours.
func onNode(ctx context.Context, command []string) *exec.Cmd {
	return exec.CommandContext(ctx, "/usr/bin/env", command...)
}

// Leave switches the worker off for good. Its logs stay, and so does its Node in the tenant.
func (w Worker) Leave(ctx context.Context) error {
	if err := w.node.Stop(ctx); err != nil {
		return fmt.Errorf("stopping %s: %w", w.Name, err)
	}
	return os.RemoveAll(w.node.Path("/var/lib"))
}
