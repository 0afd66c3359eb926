package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/operations/tenants"
)

const defaultTenantVersion = "v1.34.3"

type createOptions struct {
	cluster   clusterFlags
	output    *genericclioptions.PrintFlags
	version   string
	replicas  int32
	dataStore string
	selector  string
	dryRun    dryRunFlag
	wait      bool
	timeout   time.Duration
}

func newCreateCommand() *cobra.Command {
	o := &createOptions{
		cluster: newClusterFlags(),
		output:  genericclioptions.NewPrintFlags("created").WithTypeSetter(fleet.Scheme()),
	}
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a tenant control plane, and wait until it is ready",
		Example: `  # A control plane with two replicas, on the default DataStore
  tenon create demo

  # A small one in another namespace
  tenon create dev -n team-a --version v1.33.4 --replicas 1

  # On whichever DataStore with this label has the most room
  tenon create demo --datastore-selector tier=shared

  # Write a manifest to edit or commit; this needs no cluster
  tenon create demo --dry-run -o yaml > demo.yaml`,
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.version, "version", defaultTenantVersion, "The Kubernetes version")
	flags.Int32Var(&o.replicas, "replicas", 2, "The number of pods; at 0 the tenant sleeps")
	flags.StringVar(&o.dataStore, "datastore", v1alpha1.DefaultDataStore, "The DataStore that holds its data")
	flags.StringVar(&o.selector, "datastore-selector", "", "A label selector of DataStores, from which the operator chooses one")
	cmd.MarkFlagsMutuallyExclusive("datastore", "datastore-selector")
	flags.BoolVar(&o.wait, "wait", true, "Wait until it is ready")
	addTimeoutFlag(cmd, &o.timeout)
	o.dryRun.addTo(cmd, "Create nothing")
	o.output.AddFlags(cmd)
	o.cluster.addTo(cmd)
	return cmd
}

func (o *createOptions) run(cmd *cobra.Command, name string) error {
	ctx, stdout, stderr := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	printer, err := o.printer()
	if err != nil {
		return err
	}
	tenant, err := o.manifest(cmd, name)
	if err != nil {
		return err
	}
	if o.dryRun == dryRunClient {
		return printer.PrintObj(tenant, stdout)
	}

	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	var options []client.CreateOption
	if o.dryRun == dryRunServer {
		options = append(options, client.DryRunAll)
	}
	if err := tenants.Create(ctx, c, tenant, options...); err != nil {
		return err
	}
	if err := printer.PrintObj(tenant, stdout); err != nil {
		return err
	}
	if o.dryRun == dryRunServer {
		return nil
	}
	if !o.wait {
		fmt.Fprintf(stderr, "Wait for it with:\n  kubectl wait%s tcp/%s --for=condition=Ready --timeout=5m\n", c.Flags, name)
		return nil
	}
	if err := c.WaitForTenant(ctx, name, newWaiter(o.timeout, stderr), tenants.Ready); err != nil {
		return err
	}
	printNextSteps(stderr, tenant, c.Flags)
	return nil
}

func (o *createOptions) printer() (printers.ResourcePrinter, error) {
	if err := o.dryRun.check(); err != nil {
		return nil, err
	}
	o.output.NamePrintFlags.Operation += o.dryRun.suffix()
	return o.output.ToPrinter()
}

// manifest holds only what the user asked for, and leaves the defaults to the API server.
func (o *createOptions) manifest(cmd *cobra.Command, name string) (*v1alpha1.TenantControlPlane, error) {
	tenant := &v1alpha1.TenantControlPlane{}
	tenant.Name, tenant.Namespace = name, *o.cluster.Namespace
	tenant.Spec.Kubernetes.Version = o.version
	if cmd.Flags().Changed("replicas") {
		tenant.Spec.ControlPlane.Deployment.Replicas = &o.replicas
	}
	if cmd.Flags().Changed("datastore") {
		tenant.Spec.DataStore = o.dataStore
	}
	if cmd.Flags().Changed("datastore-selector") {
		selector, err := parseLabelSelector(o.selector)
		if err != nil {
			return nil, fmt.Errorf("--datastore-selector: %w", err)
		}
		tenant.Spec.DataStoreSelector = selector
	}
	return tenant, nil
}

func printNextSteps(w io.Writer, tenant *v1alpha1.TenantControlPlane, flags string) {
	if tenant.Replicas() == 0 {
		fmt.Fprintf(w, "\nTenant %[1]s is set up, and asleep. Wake it with:\n  kubectl scale%[2]s tcp %[1]s --replicas=2\n",
			tenant.Name, flags)
		return
	}
	fmt.Fprintf(w, `
Tenant %[1]s is ready. From where the cluster's Service addresses can be reached:
  tenon kubeconfig%[2]s %[1]s > %[1]s.kubeconfig
  kubectl --kubeconfig %[1]s.kubeconfig get namespaces

From anywhere else, get the kubeconfig for a forwarded port:
  kubectl port-forward%[2]s service/%[1]s 16443:kube-apiserver &
  tenon kubeconfig%[2]s %[1]s --server https://localhost:16443 > %[1]s.kubeconfig
`, tenant.Name, flags)
}
