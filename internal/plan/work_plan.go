package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/fleet/work"
	"tenon.dev/tenon/internal/resources/hub/works"
	"tenon.dev/tenon/internal/utilities"
)

// A WorkPlan is what a Work or a ClusterWork would do on its members. It holds the content of no Secret.
type WorkPlan struct {
	// Work is a kind and a name.
	Work   string
	Paused bool
	// Problem says why the Work would stall before it changes any member. The remaining fields are then empty.
	Reason, Problem string

	Version      string
	SkippedHooks []string
	Members      []MemberPlan
	// Diffs has an entry for each set of members that would change in the same way.
	Diffs []MemberDiff
	// hasFailures is set if a manifest would fail.
	hasFailures bool
}

// A MemberPlan is what a Work would do on one member.
type MemberPlan struct {
	Name string
	// Batch is zero if the member waits for no batch.
	Batch  int
	Effect string
}

// A MemberDiff is a unified diff between the manifests that some members have, and those that they would get.
type MemberDiff struct{ Members, Text string }

// Stalls reports whether the Work would stall.
func (p *WorkPlan) Stalls() bool { return p.Problem != "" || p.hasFailures }

func (p *WorkPlan) describe(preview *works.Preview) error {
	p.Version, p.SkippedHooks = preview.Version, preview.SkippedHooks
	var texts []string
	membersWith := map[string][]string{}
	for _, member := range preview.Members {
		p.Members = append(p.Members, MemberPlan{Name: member.Name, Batch: member.Batch, Effect: effectOn(member)})
		p.hasFailures = p.hasFailures || len(member.Failures) > 0
		text, err := diffOf(member.Changes)
		if err != nil {
			return err
		}
		if text != "" && membersWith[text] == nil {
			texts = append(texts, text)
		}
		membersWith[text] = append(membersWith[text], member.Name)
	}
	for _, text := range texts {
		p.Diffs = append(p.Diffs, MemberDiff{Members: utilities.SummarizeNames(membersWith[text]), Text: text})
	}
	return nil
}

func effectOn(member works.MemberPreview) string {
	verbs := []string{"adds", "changes", "deletes", "leaves behind"}
	objects := map[string][]string{}
	for _, change := range member.Changes {
		verb := "changes"
		switch {
		case change.Before == nil:
			verb = "adds"
		case change.After == nil && (change.Protected || len(member.Failures) > 0):
			verb = "leaves behind"
		case change.After == nil:
			verb = "deletes"
		}
		objects[verb] = append(objects[verb], change.Object)
	}
	var effects []string
	for _, failure := range member.Failures {
		effects = append(effects, fmt.Sprintf("fails at %s (%s)", failure.Object, failure.Message))
	}
	for _, verb := range verbs {
		if len(objects[verb]) > 0 {
			effects = append(effects, verb+" "+utilities.SummarizeNames(objects[verb]))
		}
	}
	effects = slices.DeleteFunc(append(effects, member.Note), func(effect string) bool { return effect == "" })
	return cmp.Or(strings.Join(effects, "; "), "no change")
}

func diffOf(changes []work.Change) (string, error) {
	var text strings.Builder
	for _, change := range changes {
		before, err := manifestText(change.Before, change.Confidential, "before")
		if err != nil {
			return "", err
		}
		after, err := manifestText(change.After, change.Confidential, "after")
		if err != nil {
			return "", err
		}
		name := strings.Replace(change.Object, " ", "/", 1)
		text.Write(diff.Diff("delivered/"+name, before, "planned/"+name, after))
	}
	return text.String(), nil
}

func manifestText(manifest *unstructured.Unstructured, confidential bool, version string) ([]byte, error) {
	switch {
	case manifest == nil:
		return nil, nil
	case confidential:
		return []byte("(hidden, " + version + ")\n"), nil
	}
	return yaml.Marshal(manifest.Object)
}
