package controllers

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/fleet"
	"tenon.dev/tenon/internal/pipeline"
	"tenon.dev/tenon/internal/pipeline/secrets"
	"tenon.dev/tenon/internal/resources"
	"tenon.dev/tenon/internal/resources/hub/members"
)

// memberSummary turns what a member's handlers found into the fields and the conditions of its status.
type memberSummary struct {
	tenant         *pipeline.Handle[tenant]
	access         *pipeline.Handle[members.Access]
	kubeconfig     *pipeline.Handle[secrets.Secret]
	agentNamespace *pipeline.Handle[members.AgentNamespace]
	agent          *pipeline.Handle[members.AgentInstallation]
	heartbeat      *pipeline.Handle[pipeline.None]
}

func (s memberSummary) summarize(ctx context.Context, pass *pipeline.Pass[member]) error {
	if pass.Deleting() {
		return nil
	}
	m, status := pass.Owner, &pass.Owner.Status
	if t, err := s.tenant.Get(); err == nil {
		status.Tenant = t.Name
	}
	agentNamespace, _ := s.agentNamespace.Get()
	installed, _ := s.agent.Get()
	facts := agentNamespace.Report.Facts
	status.Plan = installed.Plan
	if access, err := s.access.Get(); err == nil {
		facts, status.Endpoint, status.Plan = access.Facts, access.Public.Server, access.Plan
	}
	if facts.Version != "" {
		status.ClusterID, status.Version, status.Nodes = facts.ClusterID, facts.Version, facts.Nodes
		status.ConfinedTo = facts.ConfinedTo
	}

	kubeconfig, err := resources.HandlerSecret(ctx, pass, resources.KindMember, client.ObjectKeyFromObject(m), v1alpha1.ResourceKubeconfig)
	if issued, err := s.kubeconfig.Get(); err == nil {
		kubeconfig.Name = issued.Name
	}
	if status.KubeconfigSecret = kubeconfig.Name; members.ImportedFromKubeconfigSecret(m) {
		status.KubeconfigSecret = m.Spec.Imported.SecretRef.Name
	}
	dryRun := m.Spec.Imported != nil && m.Spec.Imported.DryRun
	ready := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	hasCredential := kubeconfig.Name != "" || agentNamespace.Report.Credential != ""
	status.Provisioned = status.Provisioned || ready && !dryRun || hasCredential
	if ready && dryRun {
		pass.SetCondition(v1alpha1.ConditionReady, metav1.ConditionTrue, "DryRun", "nothing was written: status.plan says what would be")
	}
	s.diagnose(pass, agentNamespace)
	return err
}

// diagnose leaves a condition Unknown if an earlier check has failed and so hides it.
func (s memberSummary) diagnose(pass *pipeline.Pass[member], agentNamespace members.AgentNamespace) {
	m := pass.Owner
	var findings []fleet.Finding
	for _, row := range m.Status.Resources {
		if row.State != v1alpha1.StateReady {
			findings = append(findings, fleet.Finding{Reason: row.Reason, Message: row.Message})
		}
	}
	findings = append(findings, agentNamespace.Report.Findings...)
	failed := func(condition string) int {
		return slices.IndexFunc(findings, func(f fleet.Finding) bool { return fleet.ConditionOf(f.Reason) == condition })
	}

	_, unreachable := s.access.Get()
	if m.HasAgent() {
		_, unreachable = s.heartbeat.Get()
	}
	// If the cluster refuses a request as unauthorized, then all the earlier checks have passed.
	answered := unreachable == nil || failed(v1alpha1.ConditionAuthorized) >= 0
	known := map[string]bool{
		v1alpha1.ConditionJoined:          answered || m.Status.Provisioned,
		v1alpha1.ConditionConnected:       answered,
		v1alpha1.ConditionCredentialValid: answered,
		v1alpha1.ConditionAuthorized:      answered,
		v1alpha1.ConditionAgentAvailable:  answered,
	}
	for _, check := range fleet.Checks {
		switch i := failed(check.Condition); {
		case check.Condition == v1alpha1.ConditionAgentAvailable && !m.HasAgent():
			meta.RemoveStatusCondition(&m.Status.Conditions, check.Condition)
		case i >= 0:
			pass.SetCondition(check.Condition, metav1.ConditionFalse, findings[i].Reason, findings[i].Message)
		case known[check.Condition]:
			pass.SetCondition(check.Condition, metav1.ConditionTrue, check.Condition, check.Healthy)
		default:
			pass.SetCondition(check.Condition, metav1.ConditionUnknown, "NotChecked", "this can't be checked yet")
		}
	}
}
