package addons

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"tenon.dev/tenon/api/v1alpha1"
	"tenon.dev/tenon/internal/pipeline"
)

const resourceWritePermissions = "write-permissions"

// These lists, in CEL, name the clients whose writes are never blocked: the operator, the control plane,
// the nodes (including those that are joining), and the ServiceAccounts of kube-system.
const (
	exemptUsers  = `['tenon', 'system:apiserver', 'system:kube-controller-manager', 'system:kube-scheduler']`
	exemptGroups = `['system:nodes', 'system:bootstrappers', 'system:serviceaccounts:kube-system']`
)

// networkAPIGroups are the API groups in which network plugins record the addresses of pods. A plugin may run in any namespace,
// so no ServiceAccount is blocked from writing to these groups, or to Nodes, which the plugins also update.
const networkAPIGroups = `['crd.projectcalico.org', 'projectcalico.org', 'cilium.io', 'crd.antrea.io']`

// WritePermissions returns the handler that blocks the kinds of write that spec.writePermissions lists.
// It uses a ValidatingAdmissionPolicy because that, unlike a webhook, works while the operator is down.
func WritePermissions(api *pipeline.Handle[API]) Handler {
	return optionalAddon(resourceWritePermissions, api, func(pass *pass) (desiredState, error) {
		validations := writeValidations(pass.Owner.Spec.WritePermissions)
		return presentIf(len(validations) > 0, writePolicy(validations)), nil
	})
}

// writePolicy returns the ValidatingAdmissionPolicy and its binding.
func writePolicy(validations []admissionv1.Validation) objects {
	return denyingPolicy("write-permissions.tenon.dev", admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{
			ResourceRules: []admissionv1.NamedRuleWithOperations{writesTo("*", "*/*")},
			// A controller that uses leader election exits if it can't renew its Lease.
			ExcludeResourceRules: []admissionv1.NamedRuleWithOperations{writesTo("coordination.k8s.io", "leases")},
		},
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "not-the-cluster-itself",
			Expression: fmt.Sprintf("!(request.userInfo.username in %s) && "+
				"!request.userInfo.?groups.orValue([]).exists(g, g in %s)", exemptUsers, exemptGroups),
		}, {
			Name: "not-a-network-plugin",
			Expression: fmt.Sprintf("!request.userInfo.username.startsWith('system:serviceaccount:') || "+
				"!(request.resource.resource == 'nodes' || request.resource.group in %s)", networkAPIGroups),
		}},
		// An eviction arrives as a CREATE, but it deletes a pod.
		Variables: []admissionv1.Variable{{
			Name:       "verb",
			Expression: "request.?subResource.orValue('') == 'eviction' ? 'DELETE' : request.operation",
		}},
		Validations: validations,
	})
}

// denyingPolicy returns a ValidatingAdmissionPolicy, and the binding that enforces it.
func denyingPolicy(name string, spec admissionv1.ValidatingAdmissionPolicySpec) objects {
	metadata := metav1.ObjectMeta{Name: name}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: metadata, Spec: spec}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: metadata, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName:        metadata.Name,
		ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	return objects{policy, binding}
}

func writesTo(group, resource string) admissionv1.NamedRuleWithOperations {
	return admissionv1.NamedRuleWithOperations{RuleWithOperations: admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: []string{resource}},
	}}
}

// writeValidations returns one validation for each verb that is blocked.
func writeValidations(permissions v1alpha1.WritePermissions) (validations []admissionv1.Validation) {
	blockIf := func(blocked bool, verb admissionv1.OperationType, field string) {
		if !blocked {
			return
		}
		validations = append(validations, admissionv1.Validation{
			Expression: fmt.Sprintf("variables.verb != '%s'", verb),
			Message: fmt.Sprintf("%s is blocked in this cluster, by its control plane's writePermissions.%s",
				strings.ToLower(string(verb)), field),
			Reason: new(metav1.StatusReasonForbidden),
		})
	}
	blockIf(permissions.BlockCreation, admissionv1.Create, "blockCreation")
	blockIf(permissions.BlockUpdate, admissionv1.Update, "blockUpdate")
	blockIf(permissions.BlockDeletion, admissionv1.Delete, "blockDeletion")
	return validations
}
