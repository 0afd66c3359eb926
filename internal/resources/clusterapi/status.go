package clusterapi

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/mod/semver"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	controlplanev1 "tenon.dev/tenon/api/controlplane/v1alpha1"
	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/pod"
	"tenon.dev/tenon/internal/utilities"
)

// Summarize fills in the part of status that Cluster API's contract prescribes.
// It looks at the tenant itself, because the tenant may well be serving while the control plane's handlers are blocked.
func Summarize(ctx context.Context, pass *pass) error {
	t, err := findTenant(ctx, pass)
	if err != nil {
		return err
	}
	status := &pass.Owner.Status
	*status = controlplanev1.TenonControlPlaneStatus{Report: status.Report, ExternalManagedControlPlane: true}
	status.Initialization.ControlPlaneInitialized = metav1.HasAnnotation(pass.Owner.ObjectMeta, controlplanev1.AnnotationInitialized)
	if t != nil {
		if err := countPods(ctx, pass, t); err != nil {
			return err
		}
	}
	setAvailable(pass, t)
	setActivities(pass)
	return nil
}

func countPods(ctx context.Context, pass *pass, t tenant) error {
	selector := labels.Set(utilities.HandlerLabels(resources.KindTenant, t.Name, resources.ResourceDeployment))
	pods, err := pod.ListWithLabels(ctx, pass, selector)
	if err != nil {
		return err
	}
	deployment := &appsv1.Deployment{}
	if _, err := pass.Find(ctx, client.ObjectKeyFromObject(t), deployment); err != nil {
		return err
	}
	template := deployment.Spec.Template.Annotations[v1alpha1.AnnotationTemplate]
	desiredVersion := v1alpha1.KubernetesSpec{Version: pass.Owner.Spec.Version}.Tag()

	status, podsByVersion := &pass.Owner.Status, map[string]int32{}
	status.Tenant, status.Selector = t.Name, selector.String()
	for _, replica := range pods {
		version := replica.Annotations[v1alpha1.AnnotationVersion]
		if !semver.IsValid(version) {
			continue
		}
		podsByVersion[version]++
		if replica.DeletionTimestamp != nil {
			continue
		}
		status.Replicas++
		if _, ready := pod.ReadySince(replica); ready {
			status.ReadyReplicas++
		}
		if version == desiredVersion && replica.Annotations[v1alpha1.AnnotationTemplate] == template {
			status.UpToDateReplicas++
		}
	}
	status.AvailableReplicas = status.ReadyReplicas
	reportVersions(status, t.Status.Version, podsByVersion)
	return nil
}

// reportVersions decides when Cluster API upgrades the Machines, which it does as soon as no older version is listed.
// So the version that last served stays in the list, even if its pods have stopped before the new ones are ready.
func reportVersions(status *controlplanev1.TenonControlPlaneStatus, lastServed string, podsByVersion map[string]int32) {
	if lastServed == "" {
		return
	}
	podsByVersion[lastServed] += 0
	for _, version := range slices.SortedFunc(maps.Keys(podsByVersion), semver.Compare) {
		status.Versions = append(status.Versions, controlplanev1.VersionCount{Version: version, Replicas: podsByVersion[version]})
	}
	status.Version = status.Versions[0].Version
}

// setAvailable sets the condition that Cluster API repeats on the Cluster. `clusterctl describe cluster` shows no other,
// so its message also tells of a stall.
func setAvailable(pass *pass, t tenant) {
	conditions := pass.Owner.Status.Conditions
	// The engine has just set this condition.
	explanation := *meta.FindStatusCondition(conditions, v1alpha1.ConditionReady)
	stalled := meta.FindStatusCondition(conditions, v1alpha1.ConditionStalled)
	var served *metav1.Condition
	if t != nil {
		served = meta.FindStatusCondition(t.Status.Conditions, v1alpha1.ConditionAvailable)
	}
	if served != nil && served.Status == metav1.ConditionTrue && pass.Owner.Status.Initialization.ControlPlaneInitialized {
		message := ptr.Deref(stalled, metav1.Condition{}).Message
		pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, clusterv1.AvailableReason, message)
		return
	}
	if explanation.Status == metav1.ConditionTrue && served != nil {
		explanation = *served
	}
	explanation = ptr.Deref(stalled, explanation)
	pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, explanation.Reason, explanation.Message)
}

// setActivities sets the conditions that Cluster API sums up over a Cluster's control plane and its MachineDeployments.
func setActivities(pass *pass) {
	status, desired := pass.Owner.Status, ptr.Deref(pass.Owner.Spec.Replicas, 0)
	outdated := status.Replicas - status.UpToDateReplicas
	scaling := fmt.Sprintf("the control plane has %d pods, and should have %d", status.Replicas, desired)
	for _, activity := range []struct {
		condition string
		underWay  bool
		message   string
	}{
		{clusterv1.RollingOutCondition, outdated > 0, fmt.Sprintf("%d of the control plane's pods are not up to date", outdated)},
		{clusterv1.ScalingUpCondition, status.Replicas < desired && !pass.Deleting(), scaling},
		// A rollout starts a new pod before it stops an old one, which is no change of scale.
		{clusterv1.ScalingDownCondition, status.Replicas > desired && (outdated == 0 || outdated > desired), scaling},
		{clusterv1.DeletingCondition, pass.Deleting(), "the control plane is being deleted"},
	} {
		if activity.underWay {
			pass.SetCondition(activity.condition, metav1.ConditionTrue, activity.condition, activity.message)
		} else {
			pass.SetCondition(activity.condition, metav1.ConditionFalse, "Not"+activity.condition, "")
		}
	}
}
