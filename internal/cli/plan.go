package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/plan"
)

type planOptions struct {
	cluster           clusterFlags
	file              string
	operatorNamespace string
	diff              bool
}

func newPlanCommand() *cobra.Command {
	o := &planOptions{cluster: newClusterFlags()}
	cmd := &cobra.Command{
		Use:   "plan -f FILE",
		Short: "Show what applying the manifest of a tenant or a Work would do",
		Long: `Show a diff of each object that would change, which keys would be made again and why, and whether pods would roll.
It runs the operator's own pipeline here, with dry runs for writes, and prints no value of a Secret. You need the operator's
rights in the tenant's namespace, and the right to read its DataStore's Secrets. Use the operator's version of tenon.

For a Work or a ClusterWork, show which objects would change on which members, and in which batches. That contacts no member.`,
		Example: `  tenon plan -f demo.yaml`,
		Args:    withUsage(cobra.NoArgs),
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd) },
	}
	cmd.Flags().StringVarP(&o.file, "filename", "f", "",
		"The manifests, or - for stdin. A plan uses their tenants, Works, Namespaces, ConfigMaps and Secrets.")
	cmd.Flags().BoolVar(&o.diff, "diff", true, "Print a unified diff of each object that would change")
	cmd.Flags().StringVar(&o.operatorNamespace, "operator-namespace", v1alpha1.DefaultNamespace, "Where the operator runs")
	utilruntime.Must(cmd.MarkFlagRequired("filename"))
	o.cluster.addTo(cmd)
	return cmd
}

func (o *planOptions) run(cmd *cobra.Command) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	stream, err := o.readFile(cmd)
	if err != nil {
		return err
	}
	file, err := plan.ParseFile(stream, o.origin())
	if err != nil {
		return err
	}
	c, err := o.cluster.open(cmd)
	if err != nil {
		return err
	}
	planner, err := plan.NewPlanner(ctx, c, o.operatorNamespace, parseManagerArgs)
	if err != nil {
		return err
	}
	// This replaces os.Stdout. The plans still reach the user, because out is the original.
	unmute, err := muteKubeadm()
	if err != nil {
		return err
	}
	defer unmute()
	plans, err := planner.Plan(ctx, file)
	for _, result := range plans.Tenants {
		o.print(out, result)
	}
	for _, result := range plans.Works {
		o.printWork(out, result)
	}
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(plans.Tenants, (*plan.Plan).Stalls):
		return errors.New("a tenant would not become Ready, or could not be planned")
	case slices.ContainsFunc(plans.Works, (*plan.WorkPlan).Stalls):
		return errors.New("a Work would not become Ready")
	}
	return nil
}

func (o *planOptions) origin() string {
	if o.file == "-" {
		return "stdin"
	}
	return o.file
}

func (o *planOptions) readFile(cmd *cobra.Command) ([]byte, error) {
	if o.file == "-" {
		return io.ReadAll(cmd.InOrStdin())
	}
	return os.ReadFile(o.file)
}

var podVerdicts = map[plan.PodEffect]string{
	plan.PodsStay:    "No pod would roll.",
	plan.PodsRoll:    "The pods would roll.",
	plan.PodsUnknown: "Whether the pods would roll can't be told yet.",
}

func (o *planOptions) print(out io.Writer, result *plan.Plan) {
	fmt.Fprintf(out, "Tenant %s\n", result.Tenant)
	switch {
	case result.Deleting:
		fmt.Fprintln(out, "It is being deleted, so none of this would happen.")
	case result.Paused:
		fmt.Fprintln(out, "It is paused, so this would happen only once it is resumed.")
	}
	// The diff comes first, so that the verdict doesn't scroll off the screen.
	if o.diff && result.Diff != "" {
		fmt.Fprintln(out, result.Diff)
	}
	for _, note := range result.Notes {
		fmt.Fprintln(out, note)
	}
	switch {
	case len(result.Steps) == 0 && result.Diff != "":
		fmt.Fprintln(out, "The operator would write nothing more.")
		return
	case len(result.Steps) == 0:
		fmt.Fprintln(out, "Nothing would be written.")
		return
	}
	rows := newTable(out, "RESOURCE", "PLAN")
	for _, step := range result.Steps {
		rows.add(step.Handler, describeStep(step))
	}
	if result.Blocked > 0 {
		fmt.Fprintf(rows, "%d more handlers come after that, and can't be planned yet.\n", result.Blocked)
	}
	fmt.Fprintln(rows, podVerdicts[result.Pods])
	_ = rows.Flush() // Write errors are ignored here, as they are for the lines above.
}

func describeStep(step plan.Step) string {
	var effects []string
	for _, write := range step.Writes {
		verb := "writes "
		if write.Deletes {
			verb = "deletes "
		}
		effects = append(effects, verb+write.Object)
	}
	if step.WritesElsewhere {
		effects = append(effects, "writes in the tenant or its datastore")
	}
	if step.NewKeysReason != "" {
		effects = append(effects, "with new keys ("+step.NewKeysReason+")")
	}
	if step.Stalls {
		effects = append(effects, fmt.Sprintf("stalls (%s): %s", step.Reason, step.Message))
	}
	if step.Waits {
		effects = append(effects, "then waits: "+step.Message)
	}
	return strings.Join(effects, ", ")
}
