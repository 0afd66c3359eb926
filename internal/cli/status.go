package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/diagnosis"
	"tenon.dev/tenon/internal/operations"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/works"
)

type statusOptions struct {
	cluster clusterFlags
	output  string
	watch   bool
	all     bool
}

func newStatusCommand() *cobra.Command {
	o := &statusOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "status TENANT | work/NAME | clusterwork/NAME",
		Short: "Show how a tenant or a Work stands, and what to do if it is stuck",
		Example: `  tenon status demo
  tenon status demo --all
  tenon status demo --watch
  tenon status demo -o json | jq .problems
  tenon status work/shop
  tenon status clusterwork/baseline`,
		Args:              withUsage(cobra.ExactArgs(1)),
		ValidArgsFunction: o.cluster.complete(resources.KindTenant),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, args[0]) },
	}
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "json or yaml")
	cmd.Flags().BoolVar(&o.all, "all", false, "Also show a row for each handler, and every problem")
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Print it again on each change")
	o.cluster.addTo(cmd)
	return cmd
}

func (o *statusOptions) run(cmd *cobra.Command, name string) error {
	if !slices.Contains([]string{"", "json", "yaml"}, o.output) {
		return fmt.Errorf("--output %q: use json or yaml", o.output)
	}
	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	var printedVersion string
	for {
		owner, err := readOwner(ctx, c, name)
		if err == nil && owner.GetResourceVersion() != printedVersion {
			err = o.print(cmd.OutOrStdout(), owner, printedVersion != "")
			printedVersion = owner.GetResourceVersion()
		}
		// A watch continues after a transient error, and an interrupt ends it with success.
		endsWatch := err != nil && !operations.IsTransient(err) && ctx.Err() == nil
		if !o.watch || endsWatch {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(operations.PollInterval):
		}
	}
}

// readOwner reads the tenant with a name, or the Work that KIND/NAME stands for.
func readOwner(ctx context.Context, c *operations.Cluster, argument string) (client.Object, error) {
	kind, name, hasKind := strings.Cut(argument, "/")
	if !hasKind {
		return c.Tenant(ctx, argument)
	}
	hubWork, err := emptyWork(kind)
	if err != nil {
		return nil, err
	}
	return hubWork, c.ReadWork(ctx, name, hubWork)
}

func (o *statusOptions) print(out io.Writer, owner client.Object, isUpdate bool) (err error) {
	if isUpdate && o.output != "json" {
		fmt.Fprintln(out, "---")
	}
	now := time.Now()
	var report v1alpha1.Report
	switch tenant, isTenant := owner.(*v1alpha1.TenantControlPlane); {
	case isTenant && o.output != "":
		return encode(out, o.output, diagnosis.OfTenant(tenant))
	case o.output != "":
		return encode(out, o.output, diagnosis.OfWork(owner.(works.Work)))
	case isTenant:
		report, err = tenant.Status.Report, o.printSummary(out, diagnosis.Summarize(tenant, now))
	default:
		hubWork := owner.(works.Work)
		report, err = *hubWork.Report(), printWork(out, diagnosis.OfWork(hubWork))
	}
	if err != nil || !o.all {
		return err
	}
	return printRows(out, diagnosis.Rows(report, now))
}

func encode[T any](out io.Writer, format string, status T) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(status)
	}
	encoded, err := yaml.Marshal(status)
	fmt.Fprintf(out, "%s", encoded)
	return err
}

// problemsOnOneScreen is how many problems a summary shows without --all.
const problemsOnOneScreen = 3

func (o *statusOptions) printSummary(out io.Writer, summary diagnosis.Summary) error {
	fmt.Fprintln(out, oneLine(summary.Verdict))
	for i, problem := range summary.Problems {
		if i == problemsOnOneScreen && !o.all {
			fmt.Fprintf(out, "\n%d more: --all shows every problem.\n", len(summary.Problems)-i)
			break
		}
		fmt.Fprintf(out, "\n%s (%s): %s\n", problem.Resource, problem.Reason, oneLine(problem.Message))
		if problem.NextStep != "" {
			fmt.Fprintf(out, "  Next: %s\n", problem.NextStep)
		}
	}
	facts := newTable(out)
	for _, fact := range summary.Facts {
		facts.add(fact.Label+":", fact.Value)
	}
	return facts.Flush()
}

func printRows(out io.Writer, handlers []diagnosis.Row) error {
	fmt.Fprintln(out)
	rows := newTable(out, "RESOURCE", "STATE", "DETAIL", "DAYS LEFT", "CHANGED")
	for _, row := range handlers {
		rows.add(row.Handler, row.State, row.Detail, row.DaysLeft, row.Changed)
	}
	return rows.Flush()
}
