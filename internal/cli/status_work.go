package cli

import (
	"fmt"
	"io"
	"strings"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/diagnosis"
	"tenon.dev/tenon/internal/resources/hub/works"
)

// emptyWork returns an object of the kind that a user has typed.
func emptyWork(kind string) (works.Work, error) {
	switch strings.TrimSuffix(strings.ToLower(strings.TrimSuffix(kind, "."+v1alpha1.GroupVersion.Group)), "s") {
	case "work":
		return &v1alpha1.Work{}, nil
	case "clusterwork":
		return &v1alpha1.ClusterWork{}, nil
	}
	return nil, fmt.Errorf("the kind %q has no status here: give a tenant's name, work/NAME or clusterwork/NAME", kind)
}

func printWork(out io.Writer, status diagnosis.Work) error {
	fmt.Fprintln(out, status.Verdict)
	if status.Message != "" {
		fmt.Fprintf(out, "\n%s: %s\n", status.Reason, oneLine(status.Message))
	}
	if status.Version != "" {
		fmt.Fprintf(out, "\nCurrent version: %s\n", oneLine(status.Version))
	}
	if len(status.SkippedHooks) > 0 {
		fmt.Fprintf(out, "Hooks that are not run: %s\n", oneLine(strings.Join(status.SkippedHooks, ", ")))
	}
	if len(status.LeftBehind) > 0 {
		fmt.Fprintf(out, "Objects left behind: %d, listed in status.leftBehind\n", len(status.LeftBehind))
	}
	if len(status.Members) == 0 {
		return nil
	}
	fmt.Fprintln(out)
	rows := newTable(out, "MEMBER", "VERSION", "HEALTH", "OBJECT", "MESSAGE")
	for _, member := range status.Members {
		rows.add(member.Name, member.Version, string(member.Health), member.Object, member.Message)
	}
	return rows.Flush()
}
