package cli

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/guard"
)

type managerOptions struct {
	operator          controllers.Options
	manager           manager.Options
	logging           zap.Options
	hubURL, hubCAFile string
}

func newManagerCommand() *cobra.Command {
	var o managerOptions
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Run the operator",
		Long:  "Run the operator. It dials Services' cluster IPs, so it belongs in a pod: see `tenon install`.",
		Args:  withUsage(cobra.NoArgs),
		RunE:  func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	o.addFlags(flags)

	libraryFlags := flag.NewFlagSet("", flag.ContinueOnError)
	o.logging.BindFlags(libraryFlags)
	config.RegisterFlags(libraryFlags)
	flags.AddGoFlagSet(libraryFlags)
	return cmd
}

func (o *managerOptions) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.operator.Namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), v1alpha1.DefaultNamespace),
		"The operator's namespace, where managed etcd runs")
	flags.DurationVar(&o.operator.Resync, "tenant-resync", 5*time.Minute,
		"How often drift inside each tenant is repaired, and its datastore login tested")
	flags.IntVar(&o.operator.Workers, "workers", 32, "How many tenants are reconciled at once")
	flags.BoolVar(&o.operator.DefaultDataStore, "default-datastore", true, `Create the managed DataStore "default" if it is missing`)
	flags.BoolVar(&o.operator.AllowExternalIPs, "allow-external-ips", false,
		"Let tenants set allowAddressAsExternalIP, with which they can capture traffic to any address")
	flags.StringVar(&o.hubURL, "hub-url", "", "Where agents reach this cluster's API server; by default, where the operator does")
	flags.StringVar(&o.hubCAFile, "hub-ca-file", "",
		`The CA of that address, or "system" for the agent's own roots; by default, the one that the operator trusts`)
	flags.StringVar(&o.operator.Hub.AgentImage, "agent-image", "",
		"The image of the agents that Tenon installs; by default, the operator's")
	flags.StringVar(&o.operator.Hub.AgentPullSecret.Name, "agent-pull-secret", "",
		"An image pull Secret in the operator's namespace, to copy to every tenant and member where the operator installs an agent")
	flags.BoolVar(&o.operator.AllowInsecureMembers, "allow-insecure-members", false, "Let imported members set insecureSkipTLSVerify")
	flags.BoolVar(&o.manager.LeaderElection, "leader-elect", true, "Work only while holding the lease")
	flags.StringVar(&o.manager.Metrics.BindAddress, "metrics-bind-address", ":8443", "Where to serve /metrics; 0 for nowhere")
	flags.BoolVar(&o.manager.Metrics.SecureServing, "metrics-secure", true,
		"Serve them over HTTPS, to the ClusterRole tenon-metrics-reader only")
	flags.StringVar(&o.manager.Metrics.CertDir, "metrics-cert-dir", "",
		"A folder with tls.crt and tls.key for that; by default, the certificate is self-signed")
	flags.StringVar((*string)(&o.operator.Mirror), "image-mirror", "",
		"A registry, with an optional path, that has every image of the command images")
	flags.StringVar(&o.manager.HealthProbeBindAddress, "health-probe-bind-address", ":8081",
		"Where to serve /healthz and /readyz; 0 for nowhere")
	flags.StringVar(&o.manager.PprofBindAddress, "pprof-bind-address", "", "Where to serve /debug/pprof, such as 127.0.0.1:6060")
}

// parseManagerArgs returns the settings of an operator that was started with these arguments. It ignores flags that it doesn't know.
func parseManagerArgs(args []string) (controllers.Options, error) {
	var o managerOptions
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	o.addFlags(flags)
	err := flags.Parse(args)
	return o.operator, err
}

func (o *managerOptions) run(ctx context.Context) error {
	if o.operator.Resync < time.Second || o.operator.Workers < 1 {
		return errors.New("--tenant-resync must be at least 1s, and --workers at least 1")
	}
	if err := checkMirror(string(o.operator.Mirror)); err != nil {
		return err
	}
	if o.manager.Metrics.SecureServing {
		o.manager.Metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	logger := zap.New(zap.UseFlagOptions(&o.logging))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	restConfig, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	if _, err := muteKubeadm(); err != nil {
		return err
	}

	o.operator.Clock, o.operator.Dial, o.operator.Registry = clock.RealClock{}, (&net.Dialer{}).DialContext, metrics.Registry
	o.operator.Resolve = net.DefaultResolver.LookupNetIP
	o.manager.LeaderElectionID, o.manager.LeaderElectionNamespace = "tenon", o.operator.Namespace
	// Releasing the Lease early is safe, because the process exits as soon as the manager stops.
	o.manager.LeaderElectionReleaseOnCancel = true
	// A standby replica looks at the Lease after up to 2.2 times this period.
	o.manager.RetryPeriod = new(time.Second)

	if err := o.defaultHubSettings(restConfig); err != nil {
		return err
	}
	if err := o.defaultImages(ctx, restConfig); err != nil {
		return err
	}
	operator := controllers.New(o.operator)
	defer operator.Close()
	mgr, err := operator.Manager(ctx, restConfig, o.manager)
	if err != nil {
		return err
	}
	if err := guard.CheckNamespace(ctx, mgr.GetAPIReader(), o.operator.Namespace); err != nil {
		return err
	}
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("cache", cacheSynced(mgr))); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func cacheSynced(mgr manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), time.Second)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("still listing the cluster's objects")
		}
		return nil
	}
}

// muteKubeadm discards all that is written to os.Stdout. kubeadm's phases print progress there, even when they only render objects.
func muteKubeadm() (unmute func(), _ error) {
	stdout := os.Stdout
	devNull, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	os.Stdout = devNull
	return func() {
		os.Stdout = stdout
		_ = devNull.Close() // No output can be lost.
	}, nil
}
