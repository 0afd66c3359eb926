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

// A Worker is a node of a tenant's cluster. It is started from inside the sandbox, so it stops when the sandbox does.
type Worker struct {
	Name    string
	address netip.Addr
	node    machine
}

// maxWorkers is the number of addresses that follow the management node's address in its /24.
const maxWorkers = 253

func (s *Sandbox) worker(number int) Worker {
	name := fmt.Sprintf("worker-%d", number)
	address := netip.MustParseAddr(nodeIP).As4()
	address[3] += byte(number)
	return Worker{name, netip.AddrFrom4(address), machine{node.Node{Dir: s.path("workers", name)}, name}}
}

// workers returns every worker that has been created, including those that have been stopped.
func (s *Sandbox) workers() (workers []Worker) {
	for number := 1; number <= maxWorkers; number++ {
		w := s.worker(number)
		if _, err := os.Stat(w.node.Dir); err == nil {
			workers = append(workers, w)
		}
	}
	return workers
}

// newWorker reserves the next name by creating its folder.
// Names are never reused, because a tenant may still have a Node with the name of a stopped worker.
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
	return Worker{}, fmt.Errorf("sandbox %q has used all %d worker addresses: run `tenon sandbox down` and then `tenon sandbox up`",
		s.name, maxWorkers)
}

// Worker returns the running worker whose Node has the given name.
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
	return Worker{}, fmt.Errorf("sandbox %q has no worker %q: its running workers are %s", s.name, name, strings.Join(running, ", "))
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
		EmptyDirs: []string{"/etc/kubernetes", s.etc("cni"), "/lib/modules"},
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
	return w.node.ConnectToBridge(h.program("ip"), w.Name)
}

// Exec runs a command on the worker as root, with this process's standard streams. It returns a foreground.ExitError if the command fails.
func (w Worker) Exec(command []string) error {
	return runInForeground(onNode(context.Background(), command), w.node.SpawnOnNode)
}

// run runs a command on the worker. If the command fails, the error includes its output.
func (w Worker) run(ctx context.Context, command ...string) error {
	var output bytes.Buffer
	cmd := onNode(ctx, command)
	cmd.Stdout, cmd.Stderr = &output, &output
	err := w.node.SpawnOnNode(cmd)
	if err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return fmt.Errorf("running %s on %s: %w\n%s", command[0], w.Name, err, bytes.TrimSpace(output.Bytes()))
	}
	return nil
}

// onNode runs the command through env, so that the program is looked up on the node's PATH instead of this process's.
func onNode(ctx context.Context, command []string) *exec.Cmd {
	return exec.CommandContext(ctx, "/usr/bin/env", command...)
}

// Leave stops the worker permanently. Its logs are kept, and its Node stays in the tenant's cluster.
func (w Worker) Leave(ctx context.Context) error {
	if err := w.node.Stop(ctx); err != nil {
		return fmt.Errorf("stopping %s: %w", w.Name, err)
	}
	return os.RemoveAll(w.node.Path("/var/lib"))
}
