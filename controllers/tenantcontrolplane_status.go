package controllers

import (
	"cmp"
	"context"
	"net/netip"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	corev1 "k8s.io/api/core/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/tenant/config"
	"tenon.dev/tenon/internal/resources/tenant/controlplane"
	"tenon.dev/tenon/internal/resources/tenant/quota"
	"tenon.dev/tenon/internal/resources/tenant/rotation"
	"tenon.dev/tenon/internal/resources/tenantdata"
)

// tenantNotices are the conditions that a tenant has only while a handler raises them.
var tenantNotices = map[string]string{
	v1alpha1.ConditionRotating:      corev1.EventTypeNormal,
	v1alpha1.ConditionUpdatePending: corev1.EventTypeNormal,
	v1alpha1.ConditionEarlierCA:     corev1.EventTypeNormal,
	v1alpha1.ConditionSourceKept:    corev1.EventTypeNormal,
	v1alpha1.ConditionTakingOver:    corev1.EventTypeNormal,
	v1alpha1.ConditionBackupFailing: corev1.EventTypeWarning,
	v1alpha1.ConditionRootExpiring:  corev1.EventTypeWarning,
	v1alpha1.ConditionStorageFull:   corev1.EventTypeWarning,
}

// summarize fills in a tenant's status. It looks at the pods itself, because a tenant may well be serving
// while the handler of its Deployment is blocked.
func (t *tenantHandlers) summarize(ctx context.Context, pass *pipeline.Pass[tenant]) error {
	pods, err := controlplane.Observe(ctx, pass)
	if err != nil {
		return err
	}
	status := &pass.Owner.Status
	status.Replicas = pods.Replicas()
	status.Selector = labels.Set(pass.LabelsOf(resources.ResourceDeployment)).String()
	status.Version = cmp.Or(pods.Version(), status.Version)
	if endpoint, err := t.Endpoint.Get(); err == nil {
		status.ControlPlaneEndpoint = endpoint.Public.String()
		status.AdvertisedEndpoint = advertisedEndpoint(endpoint.Direct, t.advertised).String()
	}
	nameKubeconfigs(pass)
	earlierData := status.Data
	if placement, err := t.Placement.Get(); err == nil {
		status.Data = placement.Status()
	}
	shares, _ := t.shares.Get() // Without them, status keeps the last size and quota.
	quota.Report(pass, shares, earlierData)
	status.Data.RelayImage = t.hub.AgentImage
	if last, _ := t.lastBackup.Get(); last != nil {
		status.LastBackup = last
	}
	if pods.UpdatePending() {
		pass.Notice(v1alpha1.ConditionUpdatePending, "OperatorChanged",
			"the operator would now run the pods differently: they change with their next rollout, or `tenon rollout`")
	}
	if ca, err := t.CA.Get(); err == nil {
		status.BridgeNotAfter = rotation.ReportBridges(pass, ca)
	}

	switch {
	case pods.Serving():
		pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, "Serving", "the API is being served")
	case pass.Owner.Replicas() == 0:
		pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, v1alpha1.ReasonSleeping, "the tenant has zero replicas")
	default:
		pass.SetCondition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "NoPodReady", "no API server is ready")
	}
	status.WakeBy = wakeBy(pass.Owner)
	status.Phase = phaseOf(pass, pods)
	return nil
}

// observeProvisioning records how long a tenant took to become Ready for the first time.
func (o *Operator) observeProvisioning(pass *pipeline.Pass[tenant], before tenant) {
	if before.Status.Phase == v1alpha1.PhaseProvisioning && pass.Owner.Status.Phase == v1alpha1.PhaseReady {
		o.provisioning.Observe(pass.Now.Sub(pass.Owner.CreationTimestamp.Time).Seconds())
	}
}

// wakeBy counts from when the API was last served. A kubelet renews its certificate by 90% of the lifetime, so a tenth was left then.
func wakeBy(tenant tenant) *metav1.Time {
	served := meta.FindStatusCondition(tenant.Status.Conditions, v1alpha1.ConditionAvailable)
	if served.Reason != v1alpha1.ReasonSleeping || tenant.Status.Version == "" {
		return nil
	}
	return new(metav1.NewTime(served.LastTransitionTime.Add(tenant.NodeValidity() / 10)).Rfc3339Copy())
}

// advertisedEndpoint is the direct one, unless that is an address which the tenant's pods can't use.
func advertisedEndpoint(direct config.Address, advertised *pipeline.Handle[[]netip.Addr]) config.Address {
	addresses, err := advertised.Get()
	if _, notAnIP := netip.ParseAddr(direct.Host); err == nil && notAnIP == nil {
		direct.Host = addresses[0].String()
	}
	return direct
}

func nameKubeconfigs(pass *pipeline.Pass[tenant]) {
	status := &pass.Owner.Status
	for handler, kubeconfig := range map[string]*v1alpha1.KubeconfigStatus{
		v1alpha1.ResourceAdminKubeconfig:             &status.Kubeconfig.Admin,
		v1alpha1.ResourceControllerManagerKubeconfig: &status.Kubeconfig.ControllerManager,
		v1alpha1.ResourceSchedulerKubeconfig:         &status.Kubeconfig.Scheduler,
	} {
		if status.Resource(handler).State == v1alpha1.StateReady {
			kubeconfig.SecretName = pass.Key(handler).Name
		}
	}
}

func phaseOf(pass *pipeline.Pass[tenant], pods controlplane.Pods) v1alpha1.Phase {
	tenant := pass.Owner
	ready := meta.IsStatusConditionTrue(tenant.Status.Conditions, v1alpha1.ConditionReady)
	switch {
	case pass.Deleting():
		return v1alpha1.PhaseDeleting
	case tenant.Status.Data.Step != "" && tenant.Status.Data.Step != string(tenantdata.StepFailed):
		return v1alpha1.PhaseMigrating
	case ready && tenant.Replicas() == 0:
		return v1alpha1.PhaseSleeping
	case ready:
		return v1alpha1.PhaseReady
	case tenant.Status.Phase == "", tenant.Status.Phase == v1alpha1.PhaseProvisioning:
		return v1alpha1.PhaseProvisioning
	case pods.Upgrading():
		return v1alpha1.PhaseUpgrading
	}
	return v1alpha1.PhaseNotReady
}
