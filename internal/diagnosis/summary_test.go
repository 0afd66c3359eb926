package diagnosis

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline/secrets"
)

type tenantObject = *v1alpha1.TenantControlPlane

var now = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func inDays(days time.Duration) *metav1.Time {
	return &metav1.Time{Time: now.Add(days * 24 * time.Hour)}
}

func condition(kind string, status metav1.ConditionStatus, reason, message string) metav1.Condition {
	return metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message}
}

func TestTheVerdictSaysWhetherToActAndWhetherTheAPIIsServed(t *testing.T) {
	var (
		ready    = condition(v1alpha1.ConditionReady, metav1.ConditionTrue, "", "")
		serving  = condition(v1alpha1.ConditionAvailable, metav1.ConditionTrue, "", "")
		sleeping = condition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "Sleeping", "")
		down     = condition(v1alpha1.ConditionAvailable, metav1.ConditionFalse, "NoPodReady", "no API server is ready")
		stalled  = condition(v1alpha1.ConditionStalled, metav1.ConditionTrue, "", "")
		changing = condition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, "", "")
		failing  = condition(v1alpha1.ConditionBackupFailing, metav1.ConditionTrue, "", "the bucket is full")
	)
	with := func(conditions ...metav1.Condition) func(tenantObject) {
		return func(t tenantObject) { t.Status.Conditions = conditions }
	}
	for verdict, change := range map[string]func(tenantObject){
		"is healthy. Its API is being served.":                               with(ready, serving),
		"is healthy. It sleeps, so its API is not being served.":             with(ready, sleeping),
		"is ready, but needs attention. Its API is being served.":            with(ready, serving, failing),
		"is ready, and a change is under way.":                               with(ready, changing),
		"is stalled, and a person must act. Its API is being served.":        with(stalled, serving),
		"is not ready. Its API is not being served: no API server is ready.": with(changing, down),
		"is waiting for the operator, so this status may be out of date.":    func(t tenantObject) { t.Generation++ },
		"is being deleted.": func(t tenantObject) { t.DeletionTimestamp = inDays(0) },
		"is paused, so this status may be out of date.": func(t tenantObject) {
			t.Annotations = map[string]string{v1alpha1.AnnotationPaused: "true"}
		},
	} {
		tenant := healthyTenant()
		change(tenant)
		NewWithT(t).Expect(Summarize(tenant, now).Verdict).To(Equal("Tenant team/demo " + verdict))
	}
}

func TestASummaryHasEachCauseOnceAndTheMostUrgentFirst(t *testing.T) {
	tenant := healthyTenant()
	tenant.Status.Resources = []v1alpha1.ResourceStatus{
		{Name: "service", State: v1alpha1.StateWaiting, Message: "no address"},
		{Name: "ingress", State: v1alpha1.StateStalled, Message: "the hostname is taken"},
		{Name: "gateway", State: v1alpha1.StateStalled, Message: "the hostname is taken"},
		{Name: "ca-rotation", State: v1alpha1.StateHeld, Message: "two nodes have the old CA"},
	}
	tenant.Status.Conditions = []metav1.Condition{
		condition(v1alpha1.ConditionRotating, metav1.ConditionTrue, "", "Secret demo-ca is at Issue: two nodes have the old CA"),
	}
	NewWithT(t).Expect(Summarize(tenant, now).Problems).
		To(HaveExactElements(HaveField("Resource", "ingress"), HaveField("Resource", "service")))
}

func TestAConditionIsTheCauseIfNoHandlerHasOne(t *testing.T) {
	tenant := healthyTenant()
	tenant.Status.Conditions = []metav1.Condition{condition(v1alpha1.ConditionReconciling, metav1.ConditionTrue, "InUse", "it waits")}
	NewWithT(t).Expect(Summarize(tenant, now).Problems).To(HaveExactElements(HaveField("Message", "it waits")))
}

func TestTheFactsOfASummary(t *testing.T) {
	g, tenant := NewWithT(t), healthyTenant()
	tenant.Spec.Kubernetes.Version, tenant.Spec.Backup = "1.35.0", &v1alpha1.Backup{Schedule: "@daily"}
	tenant.Spec.ControlPlane.Deployment.Replicas = new(int32(2))
	status := &tenant.Status
	status.Phase, status.Version, status.ControlPlaneEndpoint, status.Replicas = v1alpha1.PhaseMigrating, "v1.34.3", "192.0.2.1:6443", 3
	status.Data, status.LastBackup = v1alpha1.DataStatus{DataStore: "old", Target: "new", Step: "Copying"}, inDays(-9)
	status.Conditions = []metav1.Condition{condition(v1alpha1.ConditionBackupFailing, metav1.ConditionTrue, "", "")}
	status.Resources = []v1alpha1.ResourceStatus{
		{Name: "datastore-health", State: v1alpha1.StateReady},
		{Name: "ca", NotAfter: inDays(3000), RotationStep: v1alpha1.StepIssue},
		{Name: "admin-kubeconfig", NotAfter: inDays(30)},
	}
	g.Expect(Summarize(tenant, now).Facts).To(Equal([]Fact{
		{"Phase", "Migrating"},
		{"Version", "v1.34.3 (the spec asks for v1.35.0)"},
		{"Address", "192.0.2.1:6443"},
		{"Pods", "3 (the spec asks for 2)"},
		{"DataStore", "old, available, migrating to new, at the step Copying"},
		{"Storage", "not measured yet"},
		{"Backups", `scheduled "@daily", failing, last succeeded 9d ago`},
		{"Rotation", "ca is at Issue"},
		{"Next expiry", "admin-kubeconfig expires in 30d"},
	}))

	status.BridgeNotAfter, status.WakeBy = inDays(-10), inDays(20)
	g.Expect(Summarize(tenant, now).Facts).To(ContainElements(
		Fact{"Next expiry", "the bridge certificate of an earlier CA expired 10d ago"},
		HaveField("Value", ContainSubstring("wake the tenant within 20d")),
	))
}

func TestASummaryShowsTheSizeAndTheQuota(t *testing.T) {
	g, tenant := NewWithT(t), healthyTenant()
	data := &tenant.Status.Data
	data.Size = new(resource.MustParse("1572900"))
	g.Expect(Summarize(tenant, now).Facts).To(ContainElement(Fact{"Storage", "1.5 MiB"}))
	data.Size, data.Quota = nil, new(resource.MustParse("2Mi"))
	g.Expect(Summarize(tenant, now).Facts).To(ContainElement(Fact{"Storage", "not measured yet, with a quota of 2 MiB"}))

	data.Size = new(resource.MustParse("2200Ki"))
	tenant.Status.Conditions = append(tenant.Status.Conditions,
		condition(v1alpha1.ConditionStorageFull, metav1.ConditionTrue, "QuotaReached", "delete objects"))
	g.Expect(Summarize(tenant, now)).To(And(
		HaveField("Verdict", ContainSubstring("needs attention")),
		HaveField("Problems", HaveExactElements(HaveField("Resource", v1alpha1.ConditionStorageFull))),
		HaveField("Facts", ContainElement(Fact{"Storage", "2.1 MiB of a quota of 2 MiB (107%), full: writes that add data are refused"})),
	))
}

func TestASummaryNamesNoDataStoreUntilASelectorHasOne(t *testing.T) {
	g, tenant := NewWithT(t), healthyTenant()
	tenant.Spec.DataStore = ""
	g.Expect(Summarize(tenant, now).Facts).To(ContainElement(Fact{"DataStore", "default"}))
	tenant.Spec.DataStoreSelector = &metav1.LabelSelector{}
	g.Expect(Summarize(tenant, now).Facts).To(ContainElement(Fact{"DataStore", "none chosen yet"}))
}

func TestNoReadyRowShowsAReasonThatReadsAsAFault(t *testing.T) {
	for _, reason := range (&secrets.Root[tenantObject, string]{}).RegenerationReasons() {
		report := v1alpha1.Report{Resources: []v1alpha1.ResourceStatus{{Name: "ca", State: v1alpha1.StateReady, Reason: reason}}}
		NewWithT(t).Expect(Rows(report, now)).To(HaveExactElements(HaveField("Detail", MatchRegexp(`^[a-z]`))), reason)
	}
}
