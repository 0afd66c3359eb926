package works

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/utilities"
)

// Selection says what a Work asks of one member cluster.
type Selection int

const (
	// Undecided means that the member keeps its last order, because the Work is paused or its selector is invalid.
	Undecided Selection = iota
	// Selected means that the member must apply the Work's manifests.
	Selected
	// Unselected means that the member gets no order, and keeps the objects that it has.
	// The cause may be a typing mistake in the selector or in the member's labels, so this alone never deletes anything.
	Unselected
	// Removed means that the member must delete or orphan the Work's objects, as spec.deletionPolicy says.
	Removed
)

// selectors are the parsed selectors of a Work.
type selectors struct{ namespaces, members labels.Selector }

func selectorsOf(hubWork Work) (parsed selectors, err error) {
	if parsed.members, err = metav1.LabelSelectorAsSelector(&hubWork.WorkSpec().ClusterSelector); err != nil {
		return parsed, fmt.Errorf("spec.clusterSelector is not a valid label selector: %w", err)
	}
	parsed.namespaces = labels.Everything()
	if clusterWork, is := hubWork.(*v1alpha1.ClusterWork); is {
		if parsed.namespaces, err = metav1.LabelSelectorAsSelector(&clusterWork.Spec.NamespaceSelector); err != nil {
			return parsed, fmt.Errorf("spec.namespaceSelector is not a valid label selector: %w", err)
		}
	}
	return parsed, nil
}

// selectorsChecksum is for a Work whose selectors are valid.
func selectorsChecksum(hubWork Work) string {
	parsed, _ := selectorsOf(hubWork)
	return shortChecksum(parsed.namespaces.String(), parsed.members.String())
}

// SelectionOf decides what a Work asks of a member cluster. The labels of the member's namespace matter only to a ClusterWork.
// The caller gets abandoned from IsAbandoned.
func SelectionOf(hubWork Work, member memberCluster, namespaceLabels labels.Set, abandoned bool) Selection {
	spec := hubWork.WorkSpec()
	selector, selectorErr := selectorsOf(hubWork)
	switch {
	case abandoned:
		return Unselected
	case hubWork.GetAnnotations()[v1alpha1.AnnotationPaused] == "true":
		return Undecided
	case hubWork.GetDeletionTimestamp() != nil:
		return Removed
	case selectorErr != nil:
		return Undecided
	case selector.namespaces.Matches(namespaceLabels) && selector.members.Matches(labels.Set(member.Labels)):
		return Selected
	case spec.DeletionPolicy == v1alpha1.RemovalOrphan, slices.Contains(spec.RemoveFrom, MemberName(hubWork, member)):
		return Removed
	}
	return Unselected
}

// MemberName returns a member's name as a Work's spec and status have it.
func MemberName(hubWork Work, member memberCluster) string {
	if isClusterWork(hubWork) {
		return client.ObjectKeyFromObject(member).String()
	}
	return member.Name
}

// IsAbandoned reports whether a Work is being deleted together with its namespace or its CRD.
// Whoever deletes one of those is changing the hub, and has not asked to delete anything on a member cluster.
func IsAbandoned[O pipeline.Owner](ctx context.Context, pass *pipeline.Pass[O], hubWork Work) (bool, error) {
	if hubWork.GetDeletionTimestamp() == nil {
		return false, nil
	}
	if !isClusterWork(hubWork) {
		namespace := &corev1.Namespace{}
		found, err := pass.Find(ctx, client.ObjectKey{Name: hubWork.GetNamespace()}, namespace)
		if err != nil {
			return false, err
		}
		if !found || namespace.DeletionTimestamp != nil {
			return true, nil
		}
	}
	return resources.DeletedWithCRD(ctx, pass, hubWork)
}

// NeedsHealth reports whether a Work can only be delivered to members that report health.
func NeedsHealth(hubWork Work) bool {
	return hubWork.WorkSpec().Rollout != nil || len(hubWork.WorkSpec().DependsOn) > 0
}

// SelectionChecksum covers all that a member's handlers read from a Work itself. It leaves out the manifests, which they get
// through their assignments.
func SelectionChecksum(hubWork Work) string {
	spec := hubWork.WorkSpec()
	selector, err := selectorsOf(hubWork)
	paused := hubWork.GetAnnotations()[v1alpha1.AnnotationPaused]
	return utilities.Checksum(fmt.Sprintln(hubWork.GetUID(), hubWork.GetDeletionTimestamp() != nil, paused,
		selector.namespaces, selector.members, err, spec.DeletionPolicy, spec.RemoveFrom, NeedsHealth(hubWork)))
}
