package cli

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"tenon.dev/tenon/internal/plan"
)

func (o *planOptions) printWork(out io.Writer, result *plan.WorkPlan) {
	fmt.Fprintln(out, result.Work)
	if result.Paused {
		fmt.Fprintln(out, "It is paused, so this would happen only once it is resumed.")
	}
	if result.Problem != "" {
		fmt.Fprintf(out, "It would stall, and change nothing on any member (%s): %s\n", result.Reason, oneLine(result.Problem))
		return
	}
	for _, diff := range result.Diffs {
		if o.diff {
			fmt.Fprintf(out, "\nOn %s:\n%s", diff.Members, diff.Text)
		}
	}
	fmt.Fprintf(out, "\nVersion: %s\n", result.Version)
	if len(result.SkippedHooks) > 0 {
		fmt.Fprintf(out, "Hooks that would not run: %s\n", oneLine(strings.Join(result.SkippedHooks, ", ")))
	}
	if len(result.Members) == 0 {
		fmt.Fprintln(out, "It selects no member.")
		return
	}
	rows := newTable(out, "MEMBER", "BATCH", "PLAN")
	for _, member := range result.Members {
		var batch string
		if member.Batch > 0 {
			batch = strconv.Itoa(member.Batch)
		}
		rows.add(member.Name, batch, member.Effect)
	}
	_ = rows.Flush() // Write errors are ignored here, as they are for the lines above.
}
