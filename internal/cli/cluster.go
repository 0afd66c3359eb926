package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/controllers"
	"tenon.dev/tenon/internal/operations"
)

// clusterFlags are kubectl's flags for choosing a cluster, a user and a namespace.
type clusterFlags struct {
	*genericclioptions.ConfigFlags
}

func newClusterFlags() clusterFlags {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil // Nothing is cached.
	return clusterFlags{flags}
}

// addTo must be called after a command has added its own flags, so that those come first in its help.
func (f clusterFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	f.AddFlags(cmd.Flags())
}

// forSuggestions returns the flags that a suggested command needs to reach the same cluster and namespace.
func (f clusterFlags) forSuggestions() string {
	if *f.Namespace == "" {
		return f.forAllNamespaces()
	}
	return f.forAllNamespaces() + " -n " + *f.Namespace
}

// forAllNamespaces is forSuggestions without the namespace.
func (f clusterFlags) forAllNamespaces() string {
	var flags strings.Builder
	for _, flag := range [][2]string{{"--kubeconfig", *f.KubeConfig}, {"--context", *f.Context}} {
		if name, value := flag[0], flag[1]; value != "" {
			fmt.Fprintf(&flags, " %s %s", name, value)
		}
	}
	return flags.String()
}

// open returns a client of the chosen cluster. It sends no request.
func (f clusterFlags) open(cmd *cobra.Command) (*operations.Cluster, error) {
	restConfig, err := f.ToRESTConfig()
	// With no kubeconfig, client-go falls back to the insecure local port, which API servers don't serve.
	if clientcmd.IsEmptyConfig(err) || err == nil && restConfig.Host == clientcmd.ClusterDefaults.Server && f.noneChosen() {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig or --context")
	}
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	namespace, _, err := f.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, fmt.Errorf("loading the kubeconfig: %w", err)
	}
	restConfig.QPS = -1 // Polling has its own interval, so no rate limit is needed.
	restConfig.WarningHandler = rest.NewWarningWriter(cmd.ErrOrStderr(), rest.WarningWriterOptions{Deduplicate: true})

	c, err := client.New(restConfig, client.Options{Scheme: controllers.Scheme()})
	if err != nil {
		return nil, fmt.Errorf("making a client for %s: %w", restConfig.Host, err)
	}
	// Fields that a user sets with a command must not count as owned by the operator's field manager.
	return &operations.Cluster{
		Client:    client.WithFieldOwner(c, "tenon-cli"),
		Config:    restConfig,
		Namespace: namespace,
		Flags:     f.forSuggestions(),
	}, nil
}

// noneChosen reports whether neither a flag nor a kubeconfig names a server.
func (f clusterFlags) noneChosen() bool {
	if f.APIServer != nil && *f.APIServer != "" {
		return false
	}
	raw, err := f.ToRawKubeConfigLoader().RawConfig()
	return err == nil && raw.CurrentContext == "" && *f.Context == "" && *f.ClusterName == ""
}
