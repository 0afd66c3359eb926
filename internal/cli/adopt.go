package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/adopt"
	"tenon.dev/tenon/internal/plan"
)

type adoptOptions struct {
	cluster              clusterFlags
	dryRun, undo, finish bool
	operatorNamespace    string
	timeout              time.Duration
}

func newAdoptCommand() *cobra.Command {
	o := &adoptOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "adopt NAME",
		Short: "Take a running tenant over from Kamaji",
		Long: `Take a running tenant over from Kamaji, with the same address, CA, data and nodes. The tenant serves throughout.
--undo gives it back to Kamaji, until --finish has removed what Kamaji left. If the command is interrupted, run it again.
You need the rights of a cluster administrator. Use the operator's version of tenon.`,
		Example: `  # See what would differ, and take the tenant over
  tenon adopt -n team demo --dry-run
  tenon adopt -n team demo

  # Then either of these
  tenon adopt -n team demo --finish
  tenon adopt -n team demo --undo`,
		Args: withUsage(cobra.ExactArgs(1)),
		RunE: func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.dryRun, "dry-run", false, "Only list what would differ or is refused, and print the tenant's manifest")
	flags.BoolVar(&o.undo, "undo", false, "Give the tenant back to Kamaji")
	flags.BoolVar(&o.finish, "finish", false, "Remove what Kamaji left, and encrypt the tenant's Secrets. This can't be undone.")
	flags.StringVar(&o.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "Where the operator runs")
	addTimeoutFlag(cmd, &o.timeout)
	cmd.MarkFlagsMutuallyExclusive("dry-run", "undo", "finish")
	o.cluster.addTo(cmd)
	return cmd
}

func (o *adoptOptions) run(cmd *cobra.Command, name string) error {
	ctx, stdout, stderr := cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	// The inspection runs the operator's handlers, as `tenon plan` does.
	unmute, err := muteKubeadm()
	if err != nil {
		return err
	}
	defer unmute()
	takeover := &adopt.Takeover{
		Cluster:  c,
		Name:     name,
		Waiter:   newWaiter(o.timeout, stderr),
		Announce: func(step string) { fmt.Fprintln(stderr, step) },
		Planner: func(ctx context.Context) (*plan.Planner, error) {
			return plan.NewPlanner(ctx, c, o.operatorNamespace, parseManagerArgs)
		},
	}

	var outcome string
	switch {
	case o.dryRun:
		return printInspection(ctx, takeover, stdout)
	case o.undo:
		outcome, err = "is Kamaji's again", takeover.Undo(ctx)
	case o.finish:
		outcome, err = "is Tenon's, and depends on nothing of Kamaji's", takeover.Finish(ctx)
	default:
		err = takeover.Start(ctx, func(inspection *adopt.Inspection) { printFindings(stderr, inspection) })
		outcome = fmt.Sprintf("is served by Tenon. When you are satisfied, run `%s`. Until then, `%s` goes back to Kamaji",
			takeover.Command(" --finish"), takeover.Command(" --undo"))
	}
	if err == nil {
		fmt.Fprintf(stdout, "Tenant %s %s.\n", c.Key(name), outcome)
	}
	return err
}

// printInspection prints the findings, and then the manifest of a tenant that can be taken over.
func printInspection(ctx context.Context, takeover *adopt.Takeover, out io.Writer) error {
	if underWay, err := takeover.UnderWay(ctx); underWay || err != nil {
		return cmp.Or(err, fmt.Errorf("the takeover has already begun: run `%s` to go on, or add --finish or --undo", takeover.Command("")))
	}
	inspection, err := takeover.Inspect(ctx)
	if err != nil {
		return err
	}
	printFindings(out, inspection)
	if err := inspection.Err(); err != nil {
		return err
	}
	manifest, err := yaml.Marshal(inspection.Tenant)
	if err != nil {
		return err
	}
	origin := "which already exists"
	if inspection.DataStore.ResourceVersion == "" {
		origin = "which would be created from Kamaji's"
	}
	fmt.Fprintf(out, "The tenant would run on DataStore %s, %s. Its manifest would be:\n", inspection.DataStore.Name, origin)
	fmt.Fprintf(out, "---\n%s", manifest)
	return nil
}

func printFindings(out io.Writer, inspection *adopt.Inspection) {
	section := func(heading string, findings []adopt.Finding) {
		if len(findings) == 0 {
			return
		}
		fmt.Fprintln(out, heading)
		for _, finding := range findings {
			fmt.Fprintf(out, "  %s\n      %s\n", oneLine(finding.Subject), oneLine(finding.Text))
		}
		fmt.Fprintln(out)
	}
	section("What behaves differently in Tenon:", inspection.Differences)
	section("What rules the takeover out:", inspection.Refusals)
}
