// Package diagnosis works out what is wrong with a tenant or a member cluster, and what the user can do about it.
package diagnosis

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/operations"
)

// Tenant is a tenant's status together with its problems. Users script against its JSON form, which `tenon status` prints.
type Tenant struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// DataStore is the one that holds the data. Until one does, it is the one that the spec names, if any.
	DataStore string `json:"dataStore"`
	// Problems is never nil, so that it is always a list in JSON.
	Problems []Problem `json:"problems"`

	v1alpha1.TenantControlPlaneStatus `json:",inline"`
}

// A Problem is something about a tenant that needs the user's attention.
type Problem struct {
	// Resource is the name of a handler, the type of a condition, or "operator".
	Resource string `json:"resource"`
	Reason   string `json:"reason"`
	Message  string `json:"message"`
	// NextStep is empty if there is no advice to add to the message.
	NextStep string `json:"nextStep"`
}

// reasonNotObserved means that the status describes an earlier spec.
const reasonNotObserved = "NotObserved"

// warningConditions are present in a tenant's status only while they need attention.
var warningConditions = []string{
	v1alpha1.ConditionPaused,
	v1alpha1.ConditionStorageFull,
	v1alpha1.ConditionUpdatePending,
	v1alpha1.ConditionRootExpiring,
	v1alpha1.ConditionEarlierCA,
	v1alpha1.ConditionBackupFailing,
	v1alpha1.ConditionSourceKept,
	v1alpha1.ConditionTakingOver,
}

// OfTenant diagnoses a tenant from its spec and its status alone.
func OfTenant(tenant *v1alpha1.TenantControlPlane) Tenant {
	problems := []Problem{}
	add := func(resource, reason, message string) {
		problems = append(problems, Problem{Resource: resource, Reason: reason, Message: message, NextStep: nextStep(tenant, reason)})
	}
	if tenant.Status.ObservedGeneration != tenant.Generation && !operations.IsPaused(tenant) {
		add("operator", reasonNotObserved, "the operator has not seen the latest spec")
	}
	for _, row := range tenant.Status.Resources {
		// A blocked handler is left out, because the handler that blocks it reports the cause.
		if row.Message != "" && row.State != v1alpha1.StateBlocked {
			add(row.Name, row.Reason, row.Message)
		}
	}
	// A deletion can wait for something that is no handler's.
	if waiting := operations.TrueCondition(tenant, v1alpha1.ConditionReconciling); waiting != nil && len(problems) == 0 {
		add(waiting.Type, waiting.Reason, waiting.Message)
	}
	for _, conditionType := range warningConditions {
		if condition := meta.FindStatusCondition(tenant.Status.Conditions, conditionType); condition != nil {
			add(conditionType, condition.Reason, condition.Message)
		}
	}
	return Tenant{
		Namespace:                tenant.Namespace,
		Name:                     tenant.Name,
		DataStore:                currentDataStore(tenant),
		Problems:                 problems,
		TenantControlPlaneStatus: tenant.Status,
	}
}

func currentDataStore(tenant *v1alpha1.TenantControlPlane) string {
	return cmp.Or(tenant.Status.Data.DataStore, tenant.NamedDataStore())
}

// nextStep returns the command to run for a reason, or an empty string if no command helps.
func nextStep(tenant *v1alpha1.TenantControlPlane, reason string) string {
	const operatorLogs = "kubectl -n tenon-system logs deployment/tenon"
	kubectl := "kubectl -n " + tenant.Namespace
	// During a migration, the DataStore at fault is more likely the target. Without a name, kubectl describes them all.
	dataStore := cmp.Or(tenant.NamedDataStore(), tenant.Status.Data.Target, tenant.Status.Data.DataStore)
	describeDataStore := strings.TrimSpace("kubectl describe datastore " + dataStore)
	switch reason {
	case reasonNotObserved:
		return operatorLogs
	case "RootMissing", "RootCorrupt":
		return "restore the Secret from a backup: " + kubectl + " apply -f FILE"
	case "ImageUnavailable":
		return fmt.Sprintf("correct spec.controlPlane.deployment.registrySettings or the version, "+
			"or mirror what `tenon images --version %s` lists", tenant.Spec.Kubernetes.Tag())
	case "ContainerCrashing":
		return "correct the flag, file or limit that the error is about: " + kubectl + " edit tcp " + tenant.Name
	case "LeaseNotHeld":
		return "remove what keeps the program from writing its Lease in the tenant, such as a webhook, and the tenant follows by itself"
	case "PodsRefused":
		return kubectl + " describe resourcequotas,limitranges,replicasets"
	case "Unschedulable", "ContainerInvalid", "PodNotReady", "PodStuck":
		return kubectl + " describe pods -l tenon.dev/name=" + tenant.Name
	case "DataStoreUnreachable":
		return "bring the database back, and the tenant follows by itself: " + describeDataStore
	case "DataStoreFull":
		return "make room, and the tenant follows by itself: " + describeDataStore
	case "DataStoreNotReady":
		return describeDataStore
	case "NoDataStoreMatches", "DataStoreClosed":
		return "kubectl get datastores --show-labels"
	case "ConfigInvalid", "CAInvalid":
		return "correct the ConfigMap or Secret, and the tenant follows by itself; `tenon plan -f FILE` checks your version first"
	case "FlagRefused", "NameTaken", "NodePortInvalid", "AddressMissing", "PatchInvalid", "SelectorInvalid", "Invalid":
		return "correct the spec: " + kubectl + " edit tcp " + tenant.Name
	case "LoadBalancerPending", "LoadBalancerMissing":
		return kubectl + " describe service " + tenant.Name
	case "Paused":
		return kubectl + " annotate tcp " + tenant.Name + " tenon.dev/paused-"
	case "OperatorChanged":
		return "tenon rollout -n " + tenant.Namespace + " " + tenant.Name
	case "Error":
		return "it is being retried; if it lasts: " + operatorLogs
	}
	return ""
}
