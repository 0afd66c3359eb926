package works

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub"
)

// Fleet is every member that a Work could select, and what the Work has assigned to them so far.
type Fleet struct {
	// members are sorted by name.
	members     []*member
	assignments *Assignments
}

// member is a member cluster as one Work sees it.
type member struct {
	cluster memberCluster
	// name is the member's name in the Work's spec and status.
	name      string
	selection Selection
	// namespaceLabels are those of the member's namespace on the hub. They are read only if a ClusterWork needs them.
	namespaceLabels labels.Set
	// record is nil if the member has never been sent the Work, or has finished removing it.
	record *DeliveryRecord
	// encodedRecords has the member's records of all Works.
	encodedRecords map[string]string
}

// Members returns the handler that reads the member clusters, their delivery records and their assignments.
func Members[W Work](env Environment) pipeline.Resource[W, Fleet] {
	return &pipeline.Lookup[W, Fleet]{
		Base: pipeline.Named("members"),
		Read: func(ctx context.Context, pass *pipeline.Pass[W]) (Fleet, error) {
			return env.readFleet(ctx, pass, pass.Owner)
		},
	}
}

func (env Environment) readFleet(ctx context.Context, reader client.Reader, hubWork Work) (fleet Fleet, err error) {
	if _, err := selectorsOf(hubWork); err != nil {
		return fleet, pipeline.Stall("Invalid", "%v", err)
	}
	if fleet.members, err = listMembers(ctx, reader, hubWork); err != nil {
		return fleet, err
	}
	fleet.assignments, err = env.readAssignments(ctx, reader, hubWork)
	return fleet, err
}

// matched returns the members that are to have the Work.
func (f Fleet) matched() []*member {
	return slices.DeleteFunc(slices.Clone(f.members), func(m *member) bool { return !m.isMatched() })
}

// listMembers returns the members in a Work's namespace. A ClusterWork has no namespace, and so gets all members.
func listMembers(ctx context.Context, reader client.Reader, hubWork Work) (members []*member, _ error) {
	clusters, err := hub.ListMembers(ctx, reader, hubWork.GetNamespace(), client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	records, err := recordsByMember(ctx, reader, hubWork.GetNamespace())
	if err != nil {
		return nil, err
	}
	var namespaces corev1.NamespaceList
	if isClusterWork(hubWork) || slices.ContainsFunc(DependenciesOf(hubWork), isClusterWork) {
		if err := reader.List(ctx, &namespaces, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("listing Namespaces: %w", err)
		}
	}
	namespaceLabels := map[string]labels.Set{}
	for i := range namespaces.Items {
		namespaceLabels[namespaces.Items[i].Name] = namespaces.Items[i].Labels
	}
	deliveryName := DeliveryName(hubWork)
	for i := range clusters {
		cluster := &clusters[i]
		m := &member{
			cluster:         cluster,
			name:            MemberName(hubWork, cluster),
			selection:       SelectionOf(hubWork, cluster, namespaceLabels[cluster.Namespace], false),
			namespaceLabels: namespaceLabels[cluster.Namespace],
			encodedRecords:  records[client.ObjectKeyFromObject(cluster)],
		}
		m.record = m.recordOf(deliveryName)
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b *member) int { return cmp.Compare(a.name, b.name) })
	return members, nil
}

func recordsByMember(ctx context.Context, reader client.Reader, namespace string) (map[client.ObjectKey]map[string]string, error) {
	var configMaps corev1.ConfigMapList
	selector := client.MatchingLabels{v1alpha1.LabelKind: resources.KindMember, v1alpha1.LabelResource: ResourceDeliveryRecords}
	if err := reader.List(ctx, &configMaps, client.InNamespace(namespace), selector, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the ConfigMaps with the members' delivery records: %w", err)
	}
	records := map[client.ObjectKey]map[string]string{}
	for i := range configMaps.Items {
		// The ConfigMap's own namespace and name count. With labels, a user could speak for another namespace's member.
		configMap := &configMaps.Items[i]
		if name, named := strings.CutSuffix(configMap.Name, "-"+ResourceDeliveryRecords); named {
			records[client.ObjectKey{Namespace: configMap.Namespace, Name: name}] = configMap.Data
		}
	}
	return records, nil
}

// recordOf returns the member's record of any Work, or nil if it has none.
func (m *member) recordOf(deliveryName string) *DeliveryRecord {
	encoded, found := m.encodedRecords[deliveryName]
	if !found {
		return nil
	}
	return parseDeliveryRecord(encoded)
}

func (m *member) isMatched() bool { return m.selection == Selected && m.cluster.IsAccepted() }

func (m *member) ready() metav1.Condition {
	if ready := meta.FindStatusCondition(m.cluster.Status.Conditions, v1alpha1.ConditionReady); ready != nil {
		return *ready
	}
	return metav1.Condition{}
}

func (m *member) isAsleep() bool { return m.ready().Reason == v1alpha1.ReasonTenantSleeping }

// isSuspended reports whether the hub has been told not to write to the member.
func (m *member) isSuspended() bool {
	imported := m.cluster.Spec.Imported
	return m.cluster.Annotations[v1alpha1.AnnotationPaused] == "true" || imported != nil && imported.DryRun
}

// isOnline reports whether the hub can deliver to the member now.
func (m *member) isOnline() bool { return m.ready().Status == metav1.ConditionTrue && !m.isSuspended() }
