package cli

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations/tenants"
	"tenon.dev/tenon/internal/resources"
)

// drainPollInterval is longer than the usual interval, because each poll of a drain lists all the tenants.
const drainPollInterval = time.Second

type drainOptions struct {
	cluster clusterFlags
	target  string
	dryRun  dryRunFlag
	wait    bool
	timeout time.Duration
}

func newDrainCommand() *cobra.Command {
	o := &drainOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "drain DATASTORE",
		Short: "Close a DataStore, and migrate its tenants to other DataStores",
		Long: `Close a DataStore, and migrate its tenants in all namespaces to other DataStores.
The operator chooses for each tenant that has a selector. The other tenants go to the DataStore in --to.
No data is erased. If the command is interrupted, the migrations go on, and you can run it again.`,
		Example: `  tenon datastore drain old --to new --dry-run
  tenon datastore drain old --to new

  # Accept tenants again
  kubectl patch datastore old --type merge -p '{"spec": {"draining": false}}'`,
		Args:              withUsage(cobra.ExactArgs(1)),
		ValidArgsFunction: o.cluster.complete(resources.KindDataStore),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.target, "to", "", "The DataStore for the tenants that have no selector")
	o.dryRun.addTo(cmd, "Change nothing")
	flags.BoolVar(&o.wait, "wait", true, "Wait until the tenants have left")
	flags.DurationVar(&o.timeout, "timeout", 0, "How long to wait; 0 for no limit")
	o.cluster.addTo(cmd)
	return cmd
}

func (o *drainOptions) run(cmd *cobra.Command, name string) error {
	ctx, stdout, stderr := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if err := o.dryRun.check(); err != nil {
		return err
	}
	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	drain, err := tenants.PlanDrain(ctx, c, name, o.target)
	if err != nil {
		return err
	}
	if err := o.start(ctx, c, drain, name, stdout); err != nil {
		return err
	}
	if len(drain.Named) > 0 {
		fmt.Fprintf(stderr, "Set dataStore: %s in those tenants' manifests too, or applying them may undo the change.\n", o.target)
	}
	if o.dryRun != dryRunNone {
		for _, tenant := range drain.Others {
			fmt.Fprintf(stdout, "tenant %s is not edited, and would be %s%s\n", tenant.Key, tenant.State, o.dryRun.suffix())
		}
		return nil
	}
	flags := o.cluster.forAllNamespaces()
	if !o.wait {
		fmt.Fprintf(stderr, "Wait for it with:\n  kubectl wait%s datastore/%s --for=condition=%s --timeout=1h\n",
			flags, name, v1alpha1.ConditionDrained)
		return nil
	}

	waiter := newWaiter(o.timeout, stderr)
	waiter.Interval = drainPollInterval
	stuck, oldCopies, err := drain.Wait(ctx, waiter)
	if err != nil {
		return err
	}
	if len(oldCopies) > 0 {
		fmt.Fprintf(stderr, "DataStore %s keeps an old copy of each tenant's data. Once you no longer need those, erase them with:\n", name)
	}
	for _, tenant := range oldCopies {
		fmt.Fprintf(stderr, "  kubectl annotate%s -n %s tcp %s %s=%s\n",
			flags, tenant.Key.Namespace, tenant.Key.Name, v1alpha1.AnnotationReleaseSource, name)
	}
	if len(stuck) > 0 {
		var lines strings.Builder
		for _, tenant := range stuck {
			lines.WriteString("\n  " + oneLine(tenant.String()))
		}
		return fmt.Errorf("DataStore %s is still draining, because these tenants can't leave it by themselves:%s", name, lines.String())
	}
	fmt.Fprintf(stdout, "DataStore %s is drained\n", name)
	return nil
}

// start marks the DataStore first, so that no tenant arrives while the others are edited.
func (o *drainOptions) start(ctx context.Context, c client.Client, drain *tenants.Drain, name string, out io.Writer) error {
	sends := o.dryRun != dryRunClient
	if o.dryRun == dryRunServer {
		c = client.NewDryRunClient(c)
	}
	if sends {
		if err := drain.Start(ctx, c); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "DataStore %s is draining%s\n", name, o.dryRun.suffix())
	for _, key := range drain.Named {
		if sends {
			edited, err := drain.Redirect(ctx, c, key)
			if err != nil {
				return err
			}
			if !edited {
				continue
			}
		}
		fmt.Fprintf(out, "tenant %s now names DataStore %s%s\n", key, o.target, o.dryRun.suffix())
	}
	return nil
}
