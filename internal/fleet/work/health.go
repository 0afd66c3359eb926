package work

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"tenon.dev/tenon/internal/fleet"
)

// SettlingTime is how long a member must stay healthy before a rollout goes on. A pod that crashes may be ready for a moment first.
const SettlingTime = 10 * time.Second

// problemOf says why kstatus doesn't judge an applied object to be current. It returns nil for a healthy object.
func (e *execution) problemOf(object *desiredObject, applied *unstructured.Unstructured) *Failure {
	verdict, err := status.Compute(applied)
	if err != nil {
		verdict = &status.Result{Status: status.UnknownStatus, Message: "its status can't be read: " + err.Error()}
	}
	if verdict.Status == status.CurrentStatus {
		return nil
	}
	problem := &Failure{Object: e.describe(object.objectID), Message: verdict.Message, Final: verdict.Status == status.FailedStatus}
	// The conditions of a custom resource may quote its spec.
	mayQuoteSecret := object.confidential && !fleet.Scheme().IsGroupRegistered(object.Group)
	if mayQuoteSecret || problem.Message == "" {
		problem.Message = "its status is " + verdict.Status.String()
	}
	return problem
}
