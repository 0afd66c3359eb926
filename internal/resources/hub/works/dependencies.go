package works

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/kube"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
)

// Dependencies are the Works that a Work's spec.dependsOn names.
type Dependencies []dependency

type dependency struct {
	hubWork     Work
	assignments *Assignments
}

// FindDependencies returns the handler that reads the Works on which a Work depends. It stalls if one is missing, or on a cycle.
func FindDependencies[W Work](env Environment) pipeline.Resource[W, Dependencies] {
	return &pipeline.Lookup[W, Dependencies]{
		Base: pipeline.Named("dependencies"),
		Read: func(ctx context.Context, pass *pipeline.Pass[W]) (Dependencies, error) {
			return env.readDependencies(ctx, pass, pass.Owner)
		},
	}
}

func (env Environment) readDependencies(ctx context.Context, reader client.Reader, hubWork Work) (dependencies Dependencies, _ error) {
	if err := checkForCycle(ctx, reader, []Work{hubWork}, sets.New[string]()); err != nil {
		return nil, err
	}
	for _, other := range DependenciesOf(hubWork) {
		description := kube.Describe(other)
		found, err := kube.Find(ctx, reader, client.ObjectKeyFromObject(other), other)
		if err != nil {
			return nil, err
		}
		if !found {
			return nil, pipeline.Stall("DependencyMissing",
				"spec.dependsOn names %s, which does not exist: create it, or remove it from the list", description)
		}
		assignments, err := env.readAssignments(ctx, reader, other)
		if err != nil {
			return nil, err
		}
		dependencies = append(dependencies, dependency{other, assignments})
	}
	return dependencies, nil
}

// DependenciesOf returns an object for each entry of spec.dependsOn. Each has only its namespace and its name.
func DependenciesOf(hubWork Work) (others []Work) {
	for _, reference := range hubWork.WorkSpec().DependsOn {
		var other Work = &v1alpha1.ClusterWork{}
		if cmp.Or(reference.Kind, kube.KindOf(hubWork)) == resources.KindWork {
			other = &v1alpha1.Work{}
			other.SetNamespace(hubWork.GetNamespace())
		}
		other.SetName(reference.Name)
		others = append(others, other)
	}
	return others
}

// checkForCycle follows the dependencies of the last Work on the path, and stalls if one leads back to the first.
// A ClusterWork can't depend on a Work, so a cycle has only one kind.
func checkForCycle(ctx context.Context, reader client.Reader, path []Work, visited sets.Set[string]) error {
	for _, next := range DependenciesOf(path[len(path)-1]) {
		if isClusterWork(next) != isClusterWork(path[0]) || visited.Has(next.GetName()) {
			continue
		}
		longer := append(slices.Clone(path), next)
		if next.GetName() == path[0].GetName() {
			var names []string
			for _, step := range longer {
				names = append(names, step.GetName())
			}
			return pipeline.Stall("DependencyCycle", "spec.dependsOn forms a cycle (%s): remove one of these dependencies",
				strings.Join(names, " -> "))
		}
		visited.Insert(next.GetName())
		if _, err := kube.Find(ctx, reader, client.ObjectKeyFromObject(next), next); err != nil {
			return err
		}
		if err := checkForCycle(ctx, reader, longer, visited); err != nil {
			return err
		}
	}
	return nil
}

// obstacle says why a member can't be given a new bundle yet.
type obstacle struct {
	message string
	// agentOutdated is set if the obstacle stays until the member's agent is upgraded.
	agentOutdated bool
}

// obstacleFor returns nil if the current version of each dependency is healthy on the member.
func (d Dependencies) obstacleFor(m *member) *obstacle {
	for _, dependency := range d {
		name := kube.Describe(dependency.hubWork)
		assignment, record := dependency.assignments.of(m), m.recordOf(DeliveryName(dependency.hubWork))
		// If both Works were edited together, this one must not go by the health of the other's earlier version.
		isCurrent := bytes.Equal(dependency.assignments.specVersion, SpecVersion(dependency.hubWork)) &&
			assignment.isApplied(record) && assignment.Version == dependency.assignments.rollout.Version &&
			assignment.Version == dependency.hubWork.WorkStatus().Version
		switch selection := SelectionOf(dependency.hubWork, m.cluster, m.namespaceLabels, false); {
		case selection == Unselected, selection == Removed:
			return &obstacle{message: fmt.Sprintf("waiting for %s, which doesn't select this member", name)}
		case isCurrent && record.IsHealthy():
		case isCurrent && !record.HealthChecked, assignment.isWithheld(record):
			return &obstacle{message: fmt.Sprintf("the agent is too old to say whether %s is healthy", name), agentOutdated: true}
		default:
			return &obstacle{message: fmt.Sprintf("waiting for %s to be healthy", name)}
		}
	}
	return nil
}
