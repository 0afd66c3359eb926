package cli

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/adopt"
	"tenon.dev/tenon/internal/operations/tenants"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

func newDataStoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "datastore",
		Short: "Drain a DataStore, or list and erase the data that deleted tenants have retained",
		Example: `  tenon datastore drain old --to new
  tenon datastore list
  tenon datastore erase team-a/demo`,
		Args: withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newDrainCommand(), newRetainedListCommand(), newRetainedEraseCommand())
	return cmd
}

// retainedFlags choose the cluster, and the namespace in which its operator keeps retained keys.
type retainedFlags struct {
	cluster           clusterFlags
	operatorNamespace string
}

func (f *retainedFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "The namespace that Tenon is installed in")
	f.cluster.addTo(cmd)
}

func newRetainedListCommand() *cobra.Command {
	flags := &retainedFlags{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the retained data of every DataStore",
		Args:  withUsage(cobra.NoArgs),
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.cluster.open(cmd)
			if err != nil {
				return err
			}
			retained, err := tenants.ListRetained(cmd.Context(), c, flags.operatorNamespace)
			if err != nil {
				return err
			}
			if len(retained) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "No data is retained.")
				return nil
			}
			return printRetained(cmd.OutOrStdout(), retained)
		},
	}
	flags.addTo(cmd)
	return cmd
}

func printRetained(out io.Writer, retained []tenantdata.Retained) error {
	table := newTable(out, "NAMESPACE", "NAME", "DATASTORE", "SCHEMA", "CONTENT", "KEYS")
	for _, data := range retained {
		keys := "Missing"
		if data.Keys.Secret != nil && data.Keys.HasKeys() {
			keys = "Kept"
		}
		table.add(data.Namespace, data.Name, data.DataStore, data.Schema, cmp.Or(string(data.Content), "Unknown"), keys)
	}
	return table.Flush()
}

type eraseOptions struct {
	retainedFlags
	dataStore string
	yes       bool
	timeout   time.Duration
}

func newRetainedEraseCommand() *cobra.Command {
	o := &eraseOptions{retainedFlags: retainedFlags{cluster: newClusterFlags()}}
	cmd := &cobra.Command{
		Use:   "erase NAMESPACE/NAME|SCHEMA",
		Short: "Erase a deleted tenant's retained data and keys",
		Long: `Erase the data that a deleted tenant has retained, in every DataStore, and then its keys.
The data of a tenant that exists is never erased. If the command is interrupted, run it again.`,
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&o.dataStore, "datastore", "", "Erase only what is in this DataStore")
	cmd.Flags().BoolVar(&o.yes, "yes", false, "Don't ask for confirmation")
	addTimeoutFlag(cmd, &o.timeout)
	o.addTo(cmd)
	return cmd
}

func (o *eraseOptions) run(cmd *cobra.Command, name string) error {
	ctx, progress := cmd.Context(), cmd.ErrOrStderr()
	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	retained, err := tenants.ListRetained(ctx, c, o.operatorNamespace)
	if err != nil {
		return err
	}
	selected, err := tenants.SelectRetained(retained, name, o.dataStore)
	if err != nil {
		return err
	}
	if err := printRetained(progress, selected); err != nil {
		return err
	}
	if err := tenants.CheckOneTenant(selected, name); err != nil {
		return err
	}
	if err := adopt.CheckNotKamajis(ctx, c, client.ObjectKey{Namespace: selected[0].Namespace, Name: selected[0].Name}); err != nil {
		return err
	}
	if !o.yes {
		fmt.Fprint(progress, "Erasing can't be undone. ")
		if err := confirmName(cmd, selected[0].Name, "nothing was erased"); err != nil {
			return err
		}
	}
	for _, data := range selected {
		erased, err := tenants.Erase(ctx, c, data, newWaiter(o.timeout, progress))
		if err != nil {
			return err
		}
		printErased(cmd.OutOrStdout(), data, erased)
	}
	return nil
}

func printErased(out io.Writer, data tenantdata.Retained, erased tenants.Erased) {
	if !erased.OnlyKeys {
		fmt.Fprintf(out, "Erased schema %s of DataStore %s\n", data.Schema, data.DataStore)
		return
	}
	fmt.Fprintf(out, "Erased the keys of %s/%s\n", data.Namespace, data.Name)
	if erased.DataStoreMissing {
		fmt.Fprintf(out, "DataStore %s does not exist, so schema %s stays in its database or its volumes\n", data.DataStore, data.Schema)
	}
}
