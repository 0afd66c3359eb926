package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"tenon.dev/tenon/internal/image"
	"tenon.dev/tenon/internal/sandbox/binaries"
	"tenon.dev/tenon/internal/sandbox/podprograms"
)

// UpOptions say how to bring a sandbox up.
type UpOptions struct {
	// Kubernetes is a release such as v1.34.3. If it is empty, a running sandbox keeps its release and a new one gets the default.
	Kubernetes string
	// AlsoKubernetes lists additional releases that tenants and their workers can use.
	AlsoKubernetes []string
	// Timeout doesn't include the time to fetch or build the programs, which can be much longer.
	Timeout  time.Duration
	Progress io.Writer
}

// Up starts the cluster, installs the running program as its operator, and waits until tenants can be created.
// Every step is safe to repeat, so an interrupted Up can be run again.
func (s *Sandbox) Up(ctx context.Context, options UpOptions) error {
	h := thisHost()
	if err := h.check(); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding this program, which is also the operator: %w", err)
	}
	operator, err := operatorImageName(self)
	if err != nil {
		return err
	}
	unlock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()

	if !s.node.Running() {
		if err := s.boot(ctx, h, self, options); err != nil {
			return err
		}
	}
	version, err := s.kubernetesVersion(options.Kubernetes)
	if err != nil {
		return err
	}
	for _, release := range options.AlsoKubernetes {
		if err := s.gatherRelease(ctx, release, options.Progress); err != nil {
			return err
		}
	}
	podPrograms, err := podprograms.Build(ctx, options.Progress)
	if err != nil {
		return err
	}
	images := s.controlPlaneImages()
	images[operator] = image.Operator(self, runtime.GOARCH).WithPrograms(podPrograms...)
	client, err := s.client()
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	return runSteps(ctx, options.Progress, []step{
		{"Starting Kubernetes " + version, func(ctx context.Context) error { return s.startCluster(ctx, client) }},
		{"Importing images", func(ctx context.Context) error { return s.node.importImages(ctx, images) }},
		{"Creating volumes", func(ctx context.Context) error { return s.createStorage(ctx, client) }},
		{"Waiting for the node, Services and DNS", func(ctx context.Context) error { return s.waitForNode(ctx, client) }},
		{"Installing Tenon as " + operator, func(ctx context.Context) error { return s.install(ctx, client, operator) }},
		{"Waiting for the default DataStore", func(ctx context.Context) error { return s.waitForDataStore(ctx, client) }},
	})
}

// boot starts a new node. It first removes anything that an earlier node left behind after a crash or a reboot.
func (s *Sandbox) boot(ctx context.Context, h host, self string, options UpOptions) error {
	if err := s.wipe(ctx); err != nil {
		return err
	}
	version := cmp.Or(options.Kubernetes, binaries.DefaultKubernetes)
	if err := s.gatherPrograms(ctx, version, options.Progress); err != nil {
		return err
	}
	if err := os.WriteFile(s.path("kubernetes-version"), []byte(version), 0o644); err != nil {
		return err
	}
	if err := s.writeConfiguration(h); err != nil {
		return fmt.Errorf("configuring sandbox %q: %w", s.name, err)
	}
	if err := s.writeCredentials(); err != nil {
		return fmt.Errorf("generating the keys of sandbox %q: %w", s.name, err)
	}
	if err := s.node.Start(s.nodeSpec(h), self, "sandbox", InitCommand); err != nil {
		return fmt.Errorf("starting sandbox %q: %w", s.name, err)
	}
	return nil
}

func (s *Sandbox) kubernetesVersion(wanted string) (string, error) {
	running, err := os.ReadFile(s.path("kubernetes-version"))
	if err != nil {
		return "", err
	}
	if wanted != "" && wanted != string(running) {
		return "", fmt.Errorf("sandbox %q is running Kubernetes %s, not %s: run `tenon sandbox down` first, or set %s to start another",
			s.name, running, wanted, EnvSandbox)
	}
	return string(running), nil
}

func (s *Sandbox) client() (*kubernetes.Clientset, error) {
	return kubernetes.NewForConfig(&rest.Config{
		Host:            apiServerURL,
		TLSClientConfig: rest.TLSClientConfig{CAFile: s.etc("ca.crt"), CertFile: s.etc("admin.crt"), KeyFile: s.etc("admin.key")},
		Dial:            s.node.Dial,
		Proxy:           http.ProxyURL(nil), // The host's HTTP proxies are unreachable from inside the sandbox.
		QPS:             -1,
	})
}

func (s *Sandbox) startCluster(ctx context.Context, client kubernetes.Interface) error {
	err := s.node.waitUntil(ctx, "the API server", func(ctx context.Context) error {
		return client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	// The daemons start as soon as the file exists, so write it under another name and then rename it.
	draft := s.daemonKubeconfig() + ".new"
	if err := clientcmd.WriteToFile(s.adminKubeconfig(), draft); err != nil {
		return err
	}
	return os.Rename(draft, s.daemonKubeconfig())
}

type step struct {
	title string
	run   func(context.Context) error
}

// runSteps runs the steps in order until one fails, and prints the title and duration of each.
func runSteps(ctx context.Context, progress io.Writer, steps []step) error {
	for _, step := range steps {
		_, _ = fmt.Fprintf(progress, "%s ... ", step.title)
		start := time.Now()
		if err := step.run(ctx); err != nil {
			_, _ = fmt.Fprintln(progress, "failed")
			return err
		}
		_, _ = fmt.Fprintf(progress, "%.1fs\n", time.Since(start).Seconds())
	}
	return nil
}
